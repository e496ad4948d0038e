"""The force with which a residual pulls on an ℓp fit: the derivative of |e|^p / p."""

import numpy as np

from ..arrays import Values


def force(residual: Values, p: float) -> Values:
    """ψ(e) = sign(e) · |e|^(p−1)."""
    return np.copysign(np.abs(residual) ** (p - 1), residual)


def residual(pull: Values, p: float) -> Values:
    """ψ⁻¹: the residual that pulls with a given force. Numba can compile it for scalars."""
    return np.copysign(np.abs(pull) ** (1 / (p - 1)), pull)


def stiffness(residual: Values, p: float) -> Values:
    """ψ′, kept finite at zero."""
    return (p - 1) * np.maximum(np.abs(residual), 1e-14) ** (p - 2)
