"""A primal-dual interior-point method for the equilibrium program, of which LAD is a case.

    minimise   Σ (|above + u|^p + |below + v|^p) / p  +  cᵀ·curvature·c / 2  −  drive·c
    subject to t − q·c = u − v,   u, v ≥ 0.

The multiplier of a row's constraint is the force with which it pulls on the fit. As in Portnoy and
Koenker's Frisch–Newton method for LAD, each iteration is one weighted least-squares problem.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..arrays import Array

_SIDES = np.array([[1.0], [-1.0]])
_MAX_STEPS = 80


def force(residual: Array, p: float) -> Array:
    """ψ(e) = sign(e) · |e|^(p−1): the pull of a residual on an ℓp fit."""
    return np.copysign(np.abs(residual) ** (p - 1), residual)


def residual(pull: Array, p: float) -> Array:
    """ψ⁻¹: the residual that pulls with a given force."""
    return np.copysign(np.abs(pull) ** (1 / (p - 1)), pull)


def stiffness(residual: Array, p: float) -> Array:
    """ψ′, kept finite at zero."""
    return (p - 1) * np.maximum(np.abs(residual), 1e-14) ** (p - 2)


class Program(NamedTuple):
    """The program's data. `room` is (above, below) = (hi − t, t − lo), and 0 for an honest row."""

    p: float
    q: Array
    peaks: Array
    room: Array
    curvature: Array
    drive: Array


class Solution(NamedTuple):
    """Coordinates, each row's force, and how far that is from the most that the row could exert."""

    c: Array
    forces: Array
    slack: Array


def solve(program: Program, c: Array, gap: float, copies: Array | None = None) -> Solution | None:
    """Follow the central path from near `c` until the mean complementarity is `gap`, or give up.

    Row i counts `copies[i]` times. The steps are Mehrotra's predictor and corrector.
    """
    p, q, peaks, room, curvature, drive = program
    counted = q.T if copies is None else q.T * copies
    miss = peaks - q @ c
    spread = float(np.abs(miss).mean()) + 1e-6
    split = np.maximum(_SIDES * miss, 0) + spread / max(p - 1, 1)  # u and v
    most = np.ones_like(split) if p == 1 else force(room + split, p)
    typical = float(np.abs(most).mean())
    slack = np.abs(most) + 0.1 * typical * (p > 1)
    forces = np.zeros(len(peaks))
    with np.errstate(all="ignore"):
        for _ in range(_MAX_STEPS):
            product = split * slack
            mean = product.mean()
            excess = most - _SIDES * forces  # what the slack should be
            unmet = peaks - q @ c - split[0] + split[1]
            unbalanced = counted @ forces + drive - curvature @ c
            if not mean < 1e12 * typical:
                return None

            give = split / (slack if p == 1 else slack + split * stiffness(room + split, p))
            # The small term caps the weight of rows at their peak, and keeps the system regular.
            weights = 1 / (give[0] + give[1] + 1e-11 / typical)
            normal = (counted * weights) @ q + curvature
            normal.flat[:: len(c) + 1] *= 1 + 1e-14
            factor, failed = lapack.dpotrf(normal)
            if failed:
                return None

            aim: Array | float = 0.0  # the products sought, over the split
            for corrector in (False, True):
                drift = give * (aim - excess)
                pulled = weights * (unmet - drift[0] + drift[1])
                d_c = lapack.dpotrs(factor, unbalanced + counted @ pulled)[0]
                d_forces = pulled - weights * (q @ d_c)
                d_split = drift + give * (_SIDES * d_forces)
                shrink = d_split / split
                d_slack = aim - slack * (1 + shrink)
                limit = -min(shrink.min(), (d_slack / slack).min())
                if not corrector:
                    length = 1 / max(limit, 1.0)
                    reached = np.vdot(split + length * d_split, slack + length * d_slack)
                    centring = max((reached / product.size / mean) ** 3, 1e-6)
                    aim = centring * mean / split - shrink * d_slack * (
                        1 if length > 0.1 else length
                    )
            length = 1 / max(limit / 0.9995, 1.0) if p == 1 else 1 / max(limit / 0.995, 1.0)
            if p > 2:  # the forces grow too fast for their tangents to be trusted far
                size = np.abs(room + split)
                length = min(
                    length, 2 / (p - 2) / max((d_split / (size + 0.3 * size.max())).max(), 1e-9)
                )
            c, forces = c + length * d_c, forces + length * d_forces
            split, slack = split + length * d_split, slack + length * d_slack
            if p > 1:
                most = force(room + split, p)
                typical = float(np.abs(forces).mean()) + 1e-3 * typical
            if mean <= gap * typical and length > 0.5 and d_c @ d_c <= 1e-2 * gap * len(peaks):
                return Solution(c, forces, slack.min(axis=0) / typical)
    return None
