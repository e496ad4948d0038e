"""Strategies that learn from what each report would have cost them.

Each treats its rows one by one, so the same lines serve one agent and a crowd. Only a ballot is
chosen whole. Arrays have an option or a note on the first axis, and after it the shape of a report.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support.checks import require_number, whole_number
from .strategy import Strategy, View

#: A learner looks at every one of its options on each turn.
MAX_LEVELS = 10_000
#: Costs that differ by this share or less are equal, but for rounding.
_TIE = 1e-13
#: How far from its report an agent looks to find a slope, as a share of the labels' range.
_PROBE = 1e-5


def _pick(values: Any, position: Any) -> Any:
    """For each row, the entry of `values` at that row's `position`."""
    return values[position] if values.ndim == 1 else values[position, np.arange(values.shape[1])]


@dataclass(frozen=True)
class Hedge(Strategy):
    """Draws its report at random, favouring those that would have cost it least so far.

    An option whose costs add up to C has the weight exp(−η·C). With K options, η = 2·√(ln K / V),
    where V adds up the squared spread of the options' costs on each turn. So it needs no tuning,
    whatever the units of the labels and however little influence the agent has.

    Args:
        levels: How many evenly spaced reports it chooses among, from bound to bound. In a game
            with `choices` it chooses among those. For ballots, there are that many on the way from
            the truth to each corner. From 2 to 10,000.

    Example:
        >>> from bestreply import Game, LpRegression, Population, Simulator
        >>> from bestreply.agents import Hedge
        >>> from bestreply.sim import Simultaneous
        >>> people = Population([0.2, 0.9], strategy=Hedge(levels=3))
        >>> Simulator(Game(LpRegression(), (0, 1)), people, Simultaneous()).run(200).reports
        array([0., 1.])
    """

    levels: int = 11
    elementwise = True

    def __post_init__(self) -> None:
        whole_number(self.levels, "levels", 2, MAX_LEVELS)

    def __call__(self, view: View) -> Any:
        options = view.options(self.levels)
        notes = view.recall(self, len(options) + 2)
        totals = notes[2:]
        # On its first turn it sees only the start, which is no round of play.
        started, costs = notes[0], view.costs(options)
        least = costs.min(axis=0)
        costs -= least
        costs *= started
        totals += costs
        notes[1] += costs.max(axis=0) ** 2
        notes[0] = 1
        view.remember(self, notes)

        rate = 2 * np.sqrt(np.log(len(options))) / np.sqrt(np.where(notes[1] > 0, notes[1], 1))
        weights = np.exp((totals.min(axis=0) - totals) * rate).cumsum(axis=0)
        draw = view.rng.random(() if view.total else np.shape(view.report)) * weights[-1]
        return _pick(options, (weights[:-1] <= draw).sum(axis=0))


@dataclass(frozen=True)
class FictitiousPlay(Strategy):
    """Makes the report that would have cost it least over all that it has seen so far.

    That is a best response to the others' past reports, each turn counting equally. It adds up the
    costs of the truth and of `levels` reports, and looks between those by fitting a parabola. This
    is exact for a linear rule with squared costs, and for finite reports. Elsewhere, more levels
    bring it closer.

    Args:
        levels: How many evenly spaced reports it keeps totals for. In a game with `choices` it
            keeps them for those. For ballots, it chooses among the same reports as `Hedge`. From 4
            to 10,000.

    Example:
        >>> from bestreply import Game, LpRegression, Population, Simulator
        >>> from bestreply.agents import FictitiousPlay
        >>> from bestreply.sim import Simultaneous
        >>> people = Population([0.4, 0.5], strategy=FictitiousPlay())
        >>> run = Simulator(Game(LpRegression(), (0, 1)), people, Simultaneous()).run(2)
        >>> run.reports.round(6)  # the first has seen 0.5 and 0.6
        array([0.25, 0.65])
    """

    levels: int = 21
    deterministic = elementwise = True

    def __post_init__(self) -> None:
        whole_number(self.levels, "levels", 4, MAX_LEVELS)

    def __call__(self, view: View) -> Any:
        levels, report = view.options(self.levels), view.report
        options = np.concatenate([levels, [view.label]])
        totals = view.recall(self, len(options)) + view.costs(options)
        view.remember(self, totals)

        least = totals.min(axis=0)
        tied = totals <= least + _TIE * abs(least)
        away = abs(options - report).sum(axis=1)[:, None] if view.total else abs(options - report)
        best = _pick(options, np.where(tied, away, np.inf).argmin(axis=0))
        if len(levels) >= 4 and not view.total:
            between, total = _vertex(levels, totals[:-1])
            best = np.where((total < least) & (view.allowed(between) == between), between, best)
        return np.where(tied.all(axis=0), report, best)[()]


def _vertex(levels: Any, totals: Any) -> tuple[Any, Any]:
    """The lowest point of the parabola through the best level and its neighbours, and its total.

    The total is raised by as much as the parabola misses the next levels, so that it beats a
    report whose total is known only where the totals really are smooth.
    """
    middle = np.clip(totals.argmin(axis=0), 1, len(levels) - 2)
    before, here, after = (_pick(totals, middle + k) for k in (-1, 0, 1))
    slope, bend = (after - before) / 2, after - 2 * here + before
    offset = np.clip(-slope / np.where(bend > 0, bend, np.inf), -1, 1)
    misses = abs(np.diff(totals, 3, axis=0))
    miss = np.maximum(*(_pick(misses, np.clip(middle - k, 0, len(misses) - 1)) for k in (1, 2)))
    report = _pick(levels, middle) + offset * (levels[1] - levels[0])
    return report, here + offset * (slope + offset * bend / 2) + miss


@dataclass(frozen=True)
class GradientPlay(Strategy):
    """Moves its report downhill, by `rate` times the slope of its own cost.

    Under least squares with one row each, squared costs and free lies, any rate below 1 converges.
    One agent among n has a slope of the order 1/n, so a crowd needs a larger rate or more rounds.
    Too large a rate makes play swing. A game with `choices` is refused.

    Args:
        rate: The step for each unit of slope. Above 0.

    Example:
        >>> from bestreply import Game, LpRegression, Population, Simulator
        >>> from bestreply.agents import GradientPlay
        >>> from bestreply.sim import Simultaneous
        >>> people = Population([0.4, 0.5], strategy=GradientPlay(rate=1))
        >>> run = Simulator(Game(LpRegression(), (0, 1)), people, Simultaneous()).run(1)
        >>> run.reports.round(6)
        array([0.35, 0.55])
    """

    rate: float = 0.5
    deterministic = elementwise = True

    def __post_init__(self) -> None:
        require_number(self.rate, "rate", 0, open_=True)

    def __call__(self, view: View) -> Any:
        (lo, hi), report = view.bounds, view.report
        if view.total:  # slopes towards the corners differ from the gradient only by a constant
            rises = view.costs(report + _PROBE * (view.options(2)[1:] - report))[:, 0] - view.cost()
            slopes = np.resize(rises / (_PROBE * view.total), len(report))
            return view.allowed(report - self.rate * slopes)
        step = np.minimum(_PROBE * view.scale, (hi - lo) / 4)
        middle = np.clip(report, lo + step, hi - step)
        probes = np.clip([middle - step, middle, middle + step], lo, hi)
        if np.any(view.allowed(middle) != middle) or np.any(view.allowed(probes[2]) != probes[2]):
            raise ValueError(
                "GradientPlay needs continuous reports, but this game has choices:"
                " use Hedge or FictitiousPlay"
            )
        before, here, after = view.costs(probes)
        step = np.where(step > 0, step, np.inf)
        slope = (after - before) / 2 + (after - 2 * here + before) * (report - middle) / step
        return view.allowed(report - self.rate * slope / step)
