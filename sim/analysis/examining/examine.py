"""Three questions about a rule: can it be manipulated, how bad can it get, how does it compare?"""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ....games import CoordinateMedian
from ....games.advice.replacing import takes_advice
from ....games.ballots.game import default_norm
from ....games.costs import default_power
from ....support.checks import whole_number
from ...core.outcome import risk_name, risk_words
from .card import Card
from .comparison import mean_ratios, rivals
from .instances import Instances, Shape, game_of
from .manipulation import lie_by
from .scoring import NoWorstCase, scored_instances
from .worst_case import WorstCase, search

#: An even and an odd number of agents to search, since rules often treat them differently.
_SEARCHED, _COMPARED = (4, 5), 7
#: A search for lies gets this many fits for each unit of the budget.
_FITS = 5


def examine(
    mechanism: Any,
    agents: int | None = None,
    rows: int = 1,
    features: int | None = None,
    dimensions: int | None = None,
    *,
    items: int = 0,
    max_weight: int = 1,
    q: float | None = None,
    benchmark: str | None = None,
    seed: int = 0,
    budget: int = 3000,
    populations: int = 20,
) -> Card:
    """Search a rule for profitable lies and worst cases, and compare it with the built-in rules.

    Labels and reports lie in [0, 1], unless a `Game` says otherwise. A rule with `advice`, as an
    attribute or as a function's parameter, is tried with optimal advice and with any. A lie or a
    ratio that is found is a counterexample. Finding none proves nothing.

    Args:
        mechanism: A `Game`, anything that `Game` takes, or a function of (x, y, advice). Labels are
            drawn within a game's fixed bounds, or among its choices.
        agents: The number of agents. By default searches try 4 and 5, and means are over 7.
        rows: How many rows each holds.
        features: How many features a row has. By default 1 for a built-in regression or an
            estimator, and otherwise 0.
        dimensions: If given, each agent holds a point with that many coordinates, as it does by
            default under a built-in rule for points. Ballots have 3 projects by default.
        items: Above 0, the agents form a panel, and each marks that many items.
        max_weight: Above 1, each row also has a weight: a whole number from 1 to this.
        q: The exponent of the risk, by default the game's. A deviance gives way to 2.
        benchmark: As for `worst_case`.
        seed: The seed of all searches and populations.
        budget: The work for each worst ratio, as for `worst_case`. Each search for lies gets 5
            times as many fits.
        populations: How many random populations the mean ratios are over.

    Returns:
        A `Card`. Print it, or draw it with `write_rule_page`.

    Raises:
        ValueError: The rule draws lots without returning a `Lottery`.

    Example:
        >>> from bestreply import examine
        >>> def midrange(x, y):
        ...     return (y.min() + y.max()) / 2
        >>> examine(midrange, agents=3, budget=30, populations=2).verdict
        'One agent can gain by lying.'
    """
    whole_number(seed, "seed", 0)
    whole_number(budget, "budget", 1)
    whole_number(populations, "populations", 2, 100_000)
    game = game_of(mechanism)
    rule = game.mechanism
    shape = Shape.suiting(game, 2, rows, features, dimensions, items, max_weight)
    if rule.q is None and not (benchmark or game.benchmark):
        # Other rules' fits may have no finite deviance.
        benchmark = "linear" if shape.features else "constant"
    advised = takes_advice(rule) and not (type(rule) is CoordinateMedian and not rule.confidence)

    def spaces(count: int) -> list[Instances]:
        sized, kinds = replace(shape, agents=count), ("optimal", "any") if advised else (None,)
        return [scored_instances(game, sized, advice, q, benchmark) for advice in kinds]

    if agents is None:  # with no more rows than weights, every fit is exact
        more = max(shape.features - 1, 0) * (rows == 1)
        sizes, compared = tuple(size + more for size in _SEARCHED), spaces(_COMPARED + 2 * more)
    else:
        sizes, compared = (whole_number(agents, "agents", 2),), spaces(agents)
    searched = [spaces(size) for size in sizes]
    with np.errstate(all="ignore"):  # a fit that is no number is still an error
        worst = _worst_cases(searched, seed, budget)
        known = [(case.game, case.people) for case in worst.values() if case]
        widest = [each[-1] for each in searched]
        trade_off = _trade_off(compared[0], searched, worst, seed, budget) if advised else {}
        pair_lie = lie_by(2, widest, known, _FITS * budget, seed)
        if witness := pair_lie.witness:  # one of the two may need no partner
            known.append((witness.game, witness.people))
        lie = lie_by(1, widest, known, _FITS * budget, seed)
        means = mean_ratios(compared, populations, seed)
    first, points = compared[0], bool(shape.dimensions)
    cost = risk_name(1 if points else default_power(rule.q), points, default_norm(game))
    cost = "Euclidean distance" if shape.ballots and cost == "distance" else cost
    return Card(
        first.name,
        lie,
        pair_lie,
        worst,
        trade_off,
        means,
        risk_words(first.yardstick.risk_name),
        first.yardstick.benchmark or "",
        cost,
        sizes,
        first.shape,
        populations,
        first,
    )


def _worst_cases(
    searched: Sequence[Sequence[Instances]], seed: int, budget: int
) -> dict[str, WorstCase | None]:
    """The worst case of each kind over all sizes. `searched` is by size and then by advice."""
    names = {
        None: ("truthful", "equilibrium"),
        "optimal": ("consistency", "consistency at equilibrium"),
        "any": ("robustness", "robustness at equilibrium"),
    }
    found: dict[str, list[WorstCase]] = {
        names[space.advice][strategic]: [] for strategic in (0, 1) for space in searched[0]
    }
    share = max(budget // len(searched), 1)
    for space in itertools.chain(*searched):
        truthful, strategic = (found[name] for name in names[space.advice])
        truthful.append(search(space, False, seed, share))
        with suppress(NoWorstCase):
            strategic.append(search(space, True, seed, share, truthful[-1:]))
    for truthful_name, strategic_name in (names[space.advice] for space in searched[0]):
        found[truthful_name] += [  # an equilibrium in which nobody lies is a truthful case too
            replace(case, certificate=None, tried=0, unsettled=0, failed=0, failure="")
            for case in found[strategic_name]
            if np.array_equal(case.reports, case.people.y)
        ]
    worst = {name: _worst_of(cases) for name, cases in found.items()}
    for narrow, wide in zip(names["optimal"], names["any"], strict=True):
        inner, outer = worst.get(narrow), worst.get(wide)
        if inner and (outer is None or inner.ratio > outer.ratio):  # optimal advice is advice too
            worst[wide] = replace(inner, advice="any")
    return worst


def _trade_off(
    own: Instances,
    searched: Sequence[Sequence[Instances]],
    worst: Mapping[str, WorstCase | None],
    seed: int,
    budget: int,
) -> dict[str, tuple[float, float]]:
    """Consistency and robustness by rule. A proved bound, for any size, would be no fair rival."""

    def both(cases: Mapping[str, WorstCase | None]) -> tuple[WorstCase, WorstCase]:
        optimal, any_ = cases["consistency"], cases["robustness"]
        assert optimal is not None
        assert any_ is not None
        return optimal, any_

    found = {own.name: both(worst)}
    game = found[own.name][0].game
    for rule in rivals(own, game, advised=True):
        if getattr(rule, "advice", None) is None or rule.choices != game.mechanism.choices:
            continue
        spaces = [
            [scored_instances(game.under(rule), s.shape, s.advice, own.q) for s in by_advice]
            for by_advice in searched
        ]
        first = spaces[0][0]
        if first.name not in found and first.yardstick.benchmark == own.yardstick.benchmark:
            found[first.name] = both(_worst_cases(spaces, seed, budget))
    return {name: (optimal.ratio, any_.ratio) for name, (optimal, any_) in found.items()}


def _worst_of(cases: Sequence[WorstCase]) -> WorstCase | None:
    """The worst of several searches, with the counts of them all."""
    if not cases:
        return None
    return replace(
        max(cases, key=lambda case: case.ratio),
        tried=sum(case.tried for case in cases),
        unsettled=sum(case.unsettled for case in cases),
        failed=sum(case.failed for case in cases),
        failure=next((case.failure for case in cases if case.failure), ""),
    )
