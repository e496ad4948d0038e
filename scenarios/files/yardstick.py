"""One loss and one least risk for all the mechanisms of a sweep.

Each mechanism has a loss and a benchmark of its own, so their own ratios cannot be compared.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...games import Simplex
from ...games.ranked.item_values import EACH_ITEM
from ...sim.core.match import Match
from ...sim.core.outcome import risk_name, yardstick
from ..sweeps.rows import agents_loss
from .plan import Plan

_LINEAR, _CONSTANT = "linear fit", "constant"


class _Own(NamedTuple):
    """How a grid point would be scored if it stood alone."""

    risk_name: str
    benchmark: str | None
    agents_loss: str
    has_features: bool
    by_deviance: bool
    has_items: bool
    points: bool
    total: float | None


def on_one_yardstick(plans: Sequence[Plan], seed: int, need_ratio: bool) -> list[Plan]:
    """The plans, with what they leave open of their scoring filled in alike.

    The risk is the one that they share, or else squared error, or mean distance for points. The
    benchmark is the one that they share, or the best linear fit if any of them uses features, or
    the best constant. With `need_ratio`, mechanisms that have no benchmark get one even if all are
    so. If some rules divide a total, so do all that have no bounds.
    """
    owns = [_own(plan, seed) for plan in plans]
    if total := next((own.total for own in owns if own and own.total), None):
        plans = [_dividing(plan, total) for plan in plans]
        owns = [o if o and o.total else _own(p, seed) for p, o in zip(plans, owns, strict=True)]
    known = [(plan, own) for plan, own in zip(plans, owns, strict=True) if own]
    benchmarks = {own.benchmark for plan, own in known if plan.game.benchmark is None}
    benchmark = None
    if len(benchmarks) > 1 or (need_ratio and benchmarks == {None}):
        used = any(own.has_features and not _ignores_features(own) for _, own in known)
        benchmark = "linear" if used else "constant"

    def needs_benchmark(plan: Plan, own: _Own) -> bool:
        constant = EACH_ITEM if own.has_items else _CONSTANT
        wanted = _LINEAR if benchmark == "linear" and own.has_features else constant
        return benchmark is not None and plan.game.benchmark is None and own.benchmark != wanted

    # A deviance is that of one family of models, so it cannot go with another benchmark.
    risks = {
        risk_name(2) if own.by_deviance and needs_benchmark(plan, own) else own.risk_name
        for plan, own in known
        if plan.game.q is None
    }
    losses_differ = len({own.agents_loss for _, own in known}) > 1

    def scored(plan: Plan, own: _Own) -> Plan:
        if needs_benchmark(plan, own):
            plan = replace(plan, game=replace(plan.game, benchmark=benchmark))
        shared = 1.0 if own.points else 2.0
        if (
            len(risks) > 1
            and plan.game.q is None
            and own.risk_name != risk_name(shared, own.points)
        ):
            plan = replace(plan, game=replace(plan.game, q=shared))
        q = plan.game.q if plan.game.q and plan.game.q < math.inf else shared
        scale = risk_name(q, own.points, 1 if own.total else 2)
        return replace(plan, loss_q=q) if losses_differ and own.agents_loss != scale else plan

    return [scored(plan, own) if own else plan for plan, own in zip(plans, owns, strict=True)]


def _own(plan: Plan, seed: int) -> _Own | None:
    game, people, _ = plan.rehearse(plan.seed(seed, 0))
    try:
        match = Match(game, people)
        risk, benchmark, *_ = yardstick(match.game, match.setting, None)
    except Exception:  # its runs will say why, each in its own row
        return None
    benchmark = benchmark and benchmark.removeprefix("generalised ")  # its risk tells it apart
    items, loss = people.items is not None, agents_loss(game, people)
    features, points = not items and people.x.shape[1] > 0, bool(people.dimensions)
    return _Own(
        risk, benchmark, loss, features, game.mechanism.q is None, items, points, game.total
    )


def _dividing(plan: Plan, total: float) -> Plan:
    if plan.game.bounds or plan.game.choices:
        return plan
    return replace(plan, game=replace(plan.game, bounds=Simplex(total)))


def _ignores_features(own: _Own) -> bool:
    return (own.benchmark or "").startswith(_CONSTANT)
