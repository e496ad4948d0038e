"""What an audit found: one table of games, and the records that are views of it."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..games import Guarantee
from ..sim import Run
from ..sim.results.profile import Profile
from ..sim.results.statistics import ERROR, STATUSES, Row, statistics
from ..support.arrays import Array, Indices
from ..support.figures import capitalised
from ..tables import Table
from ..tables.table import FrozenDict
from .games import ACCURATE, MOTIVES
from .rules import Limits, Menu, Rule, agent_names

if TYPE_CHECKING:
    import pandas as pd

View = TypeVar("View")
#: The measures of a curve, each with the least value that it can have.
_MEASURES = {"ratio": 0, "rmse": 0, "mae": 0, "honest_harm": -math.inf, "strategic_gain": -math.inf}


@dataclass(frozen=True)
class HeldOut:
    """A rule's errors on the held-out rows, after a second game on the other rows.

    Attributes:
        honest_rmse, honest_mae: The root mean squared and the mean absolute error, with everyone
            honest.
        rmse, mae: The same with everyone strategic. If play did not settle, they are those of its
            last state.
        status: How the second game ended, as in a `Verdict`.
    """

    status: str
    honest_rmse: float | None = None
    honest_mae: float | None = None
    rmse: float | None = None
    mae: float | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What an audit found for one rule, if agents have the audit's `motive`.

    Errors are against the true values, in the label's units. None means not known.

    Attributes:
        name: The rule's name in words, such as "Least squares".
        status: How the game with everyone strategic ended: "equilibrium", "cycle", "rest" or
            "budget", as for a run. It is "not_played" if the rule has no fit, and "error" if its
            solver failed.
        reason: Why the rule was not played.
        error: The failed solver's message.
        honest_rmse, honest_mae: The root mean squared and the mean absolute error, with everyone
            honest.
        rmse, mae: The same with everyone strategic. If play did not settle, they are its long-run
            averages.
        worst_rmse, worst_mae: The same in the worst case that a search found, with one, some or all
            agents strategic. The baseline and the advised rule are searched longest.
        worst_status: How the game of that worst case ended.
        ratio, honest_ratio: The mean loss with everyone strategic, or honest, over the least that
            this form of model can have.
        ratio_of: The loss in those ratios, such as "squared error".
        loss: The loss by which agents judge their own errors: "squared" or "absolute".
        best_gain: The most that one agent could gain, misreporting alone: the cut in its own error,
            or how far its mean prediction moves the way that it wants.
        agents_tried: How many agents were tried for `best_gain`.
        gain_is_lower_bound: Whether a larger gain may exist, because lies were searched for or not
            every agent was tried.
        strategyproof: Whether it is proved that no agent can gain alone on this table.
        guarantees: Each `Guarantee` of the rule, with its conditions and whether they are met.
        exact: False if best responses were searched for. The status "equilibrium" then means only
            that no better lie was found.
        rounds: The rounds played, or None if the equilibrium needed no play.
        which_equilibrium: Under a rule with many equilibria, every game is both played and solved
            for its firm one, and the worse counts. With everyone strategic that was "firm" or
            "play". It is "only_play" if no firm one could be solved, and None under other rules.
        simple_lies: Whether agents chose among seven simple lies, as a search would take too long.
        sampled_rows: If the strategic figures are estimated from play on a sample, its size.
        tied: Whether a tie rule chose the honest or the strategic fit among equally good ones.
        flat: Whether the honest fit predicts one value for everyone, despite features or items.
        bounds: The least and the greatest report allowed on any row.
        funded: On ballots, how many projects get a share with everyone strategic.
        held_out: A `HeldOut`, if the audit was given `holdout`.
    """

    name: str
    status: str
    loss: str = "squared"
    ratio_of: str | None = None
    rounds: int | None = None
    exact: bool | None = None
    which_equilibrium: str | None = None
    simple_lies: bool = False
    sampled_rows: int | None = None
    ratio: float | None = None
    rmse: float | None = None
    mae: float | None = None
    honest_ratio: float | None = None
    honest_rmse: float | None = None
    honest_mae: float | None = None
    worst_rmse: float | None = None
    worst_mae: float | None = None
    worst_status: str | None = None
    tied: bool = False
    flat: bool = False
    best_gain: float | None = None
    agents_tried: int = 0
    gain_is_lower_bound: bool = True
    bounds: tuple[float, float] | None = None
    strategyproof: bool = False
    guarantees: tuple[Guarantee, ...] = ()
    funded: int | None = None
    held_out: HeldOut | None = None
    reason: str | None = None
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Worst:
    """The largest error that a search found, and who caused it. A larger one may exist.

    Attributes:
        rmse, mae: The root mean squared and the mean absolute error, in the label's units.
        who: Whether "one", "some" or "all" of the agents were strategic.
        count: How many were.
        agents: The names of the first 100 of them, or with no agent column their rows.
        predicted_too: "low" or "high", if they are just the agents whose honest predictions are
            furthest that way. Otherwise None.
        mean_lie, largest_lie: The mean and the largest size of the lies on their rows.
        mean_move, largest_move: The mean and the largest change in a prediction.
        status: How their game ended. Unless it is "equilibrium", the errors are long-run averages.
        sampled_rows: If the game was played on a sample, its size.
        groups_tried: How many groups of agents the search tried.
        groups_failed: How many of those led to no fit, or to a solver's failure.
    """

    rmse: float
    mae: float
    who: str
    count: int
    agents: tuple[Hashable, ...]
    predicted_too: str | None
    status: str
    mean_lie: float
    largest_lie: float
    mean_move: float
    largest_move: float
    sampled_rows: int | None
    groups_tried: int
    groups_failed: int


@dataclass(frozen=True, kw_only=True)
class ByMotive:
    """The baseline's errors if all agents have one motive, and lies are limited.

    The limit is the audit's `max_lie`, or else a tenth of the labels' range, inside the bounds.
    Yes/No labels and ballots have no limit by default.

    Attributes:
        rmse, mae: The root mean squared and the mean absolute error, or None if there is no fit.
        shift: The change in the mean prediction.
        worst: The `Worst` found if only some agents need have the motive.
        status: How the game ended, as in a `Verdict`. It is "not_played" if the reports of all
            would leave no fit. Those of fewer may leave one, and `worst` is then among those.
        sampled_rows: If the figures are estimated from play on a sample, its size.
    """

    status: str
    rmse: float | None = None
    mae: float | None = None
    shift: float | None = None
    sampled_rows: int | None = None
    worst: Worst | None = None


@dataclass(frozen=True, kw_only=True)
class WithLevels:
    """The baseline's figures if each agent had its own level, and wanted accurate predictions.

    Attributes:
        r_squared: The share of the labels' variance that this model explains, with everyone honest.
        honest_rmse, rmse, worst_rmse, status, worst_status: As in a `Verdict`.
        sampled_rows: If all these figures are for a sample of the table, its size. A table is
            sampled past 60 agents or 20,000 rows.
        played_rows: If `rmse` and `worst_rmse` come from play on still fewer rows, their number.
    """

    status: str
    r_squared: float | None = None
    honest_rmse: float | None = None
    rmse: float | None = None
    worst_rmse: float | None = None
    sampled_rows: int | None = None
    played_rows: int | None = None
    worst_status: str | None = None


def _view(kind: type[View], cells: Row, **more: Any) -> View:
    names = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in (cells | more).items() if name in names})


def _frame(rows: Any) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evidence:
    """All that an audit found, without its words. `Audit` describes the public fields."""

    table: Table
    motive: str
    baseline: str
    #: The baseline's game with everyone strategic, the same game in moves, and its worst case.
    result: Profile | None = None
    play: Run | None = None
    worst_result: Profile | None = None
    #: The positions of the rows that `result` was played on, if it is for a sample.
    sample: Indices | None = None
    #: The least change in an error that the baseline's play can resolve.
    tolerance: float = 0.0
    menu: Menu
    rules: Mapping[str, Rule]
    #: The limits under which motives are compared.
    small: Limits
    held_rows: int
    #: The positions of the rows that make up most of the error, or set the bounds.
    far_rows: tuple[int, ...] = ()
    #: False once it has been made anonymous.
    named: bool = True
    _games: tuple[Row, ...]
    _influence: tuple[Row, ...]
    _by_agent: Mapping[str, Array] = field(default_factory=dict)

    def _rows(self, **place: object) -> list[Row]:
        place = {"mechanism": self.baseline, "motive": self.motive, "variant": "main"} | place
        return [row for row in self._games if place.items() <= row.items()]

    def cells(self, **place: object) -> Row:
        """A game with everyone strategic, with its honest and its worst case under prefixes.

        By default it is the baseline's main game, for the audit's motive.
        """
        prefixes = {"all": "", "honest": "honest_", "worst": "worst_"}
        return {
            prefix + name: value
            for group, prefix in prefixes.items()
            for row in self._rows(group=group, **place)
            for name, value in row.items()
        }

    def _worst(self, **place: object) -> Worst | None:
        return next((_view(Worst, row) for row in self._rows(group="worst", **place)), None)

    @cached_property
    def mechanisms(self) -> Mapping[str, Verdict]:
        verdicts = {}
        for key, rule in self.rules.items():
            name = "Huber" if key == "huber" else capitalised(rule.prose.removeprefix("the "))
            held = self.cells(mechanism=key, variant="held_out")
            held_out = _view(HeldOut, held) if held else None
            verdicts[key] = _view(Verdict, self.cells(mechanism=key), name=name, held_out=held_out)
        return FrozenDict(verdicts)

    @cached_property
    def by_motive(self) -> Mapping[str, ByMotive]:
        found = {}
        for row in self._games:
            if row["mechanism"] == self.baseline and row["group"] == "all" and self.worst:
                lead = row["variant"] == "main" and self.small is self.menu.limits
                if lead or row["variant"] == "motives":
                    worst = self._worst(motive=row["motive"], variant=row["variant"])
                    found[row["motive"]] = _view(ByMotive, row, worst=worst)
        return FrozenDict({motive: found[motive] for motive in MOTIVES if motive in found})

    @property
    def with_levels(self) -> WithLevels | None:
        if not (cells := self.cells(motive=ACCURATE, variant="levels")):
            return None
        played = cells.get("sampled_rows")
        return _view(WithLevels, cells, sampled_rows=cells["table_rows"], played_rows=played)

    @cached_property
    def worst(self) -> Worst | None:
        """The baseline's `Worst` case for the audit's `motive`, or None if its game failed."""
        return self._worst()

    @property
    def r_squared(self) -> float | None:
        """The share of the labels' variance that the baseline explains, with everyone honest."""
        return self.cells().get("r_squared")

    @property
    def outliers(self) -> Row | None:
        """The few `rows` that make up most of the error or set the bounds, as a dict, or None.

        It has their `count`, their `values`, their `share` of the squared error, and the baseline's
        `honest_rmse`, `rmse` and `worst_rmse` without them, and the same of `mae`.
        """
        if "worst_rmse" not in (without := self.cells(variant="without_outliers")):
            return None
        far, weight = list(self.far_rows), self.table.people.weight
        left = without["honest_rmse"] ** 2 * (1 - weight[far].sum() / weight.sum())
        share = 1 - left / self.cells()["honest_rmse"] ** 2
        limits = self.menu.limits
        if share <= 0.5 and (limits.bounds or limits.lie) and not limits.share:
            return None  # the labels' range plays no part
        shown = far if self.named else []
        names = [kind + error for error in ("rmse", "mae") for kind in ("honest_", "", "worst_")]
        return {
            "count": len(far),
            "rows": self.table.rows[shown].tolist(),
            "values": self.table.people.y[shown].tolist(),
            "share": float(share),
        } | {name: without.get(name) for name in names}

    @property
    def games(self) -> "pd.DataFrame":
        """A DataFrame of the games that the other figures come from, with a row for each.

        A game has a `mechanism`, a `motive`, and a strategic `group`: "honest" for none, "all",
        "worst" or "drawn". Its `variant` is "main", or else "motives", "limit", "levels",
        "held_out" or "without_outliers". The other columns are as in `Verdict` and `Worst`.
        """
        return _frame(self._games).drop(columns="guarantees", errors="ignore")

    @property
    def comparison(self) -> "pd.DataFrame":
        """A DataFrame with a row for each rule, and the plain fields of its `Verdict`."""
        rows = ({"mechanism": key} | vars(verdict) for key, verdict in self.mechanisms.items())
        return (
            _frame(rows).drop(columns=["guarantees", "held_out", "bounds"]).set_index("mechanism")
        )

    @property
    def influence(self) -> "pd.DataFrame":
        """A DataFrame of how far 1 to 3 `agents` can move one `figure`, as `influence` gives it.

        That is the item which one agent can move furthest, or else the row's prediction or the
        project's share that moves most in the worst case. A panel has every `mechanism`, with
        `mean_up` and `mean_down` over its items. Other tables have the baseline.
        """
        return _frame(self._influence)

    @property
    def agents(self) -> "pd.DataFrame":
        """A DataFrame with a row for each agent, under the baseline and the audit's `motive`.

        The index holds the agents' names, or with no agent column their rows. Errors are in the
        label's units, and a blank was not computed. The columns are:

        - `rows`: how many rows the agent holds.
        - `honest_error`, `error`: the error on its rows if all are honest, or all strategic.
        - `gain`: its gain if all are strategic, measured as `Verdict.best_gain` is.
        - `gain_alone`: its gain if it alone misreports.
        - `harm_alone`: the rise that this causes in the error on all rows.
        - `gain_alone_KEY`: its gain alone under each other rule, in that rule's `loss`.
        """
        import pandas as pd

        names = pd.Index(agent_names(self.table), tupleize_cols=False)
        columns = {"rows": self.table.people.sizes, **self._by_agent}
        index = names.rename("agent" if self.table.agent else "row")
        return pd.DataFrame(columns, index, copy=True)

    @property
    def by_share(self) -> "pd.DataFrame":
        """A DataFrame of the errors if only a `share` of the agents have the audit's `motive`.

        It has the form of a sweep's summary, which `plot_sweep` draws. A row sums up at most 20
        random draws of who is strategic under one `mechanism`. Beside `rmse`, `mae` and `ratio`, it
        has `honest_harm`, the rise in the honest agents' error, and `strategic_gain`, the cut in
        the others'. Rules that are strategyproof, too slow or unsettled have no rows.
        """
        return _frame(self.curve("share"))

    @property
    def by_lie(self) -> "pd.DataFrame":
        """Like `by_share`, with all strategic and a `max_lie` of 1% to 100% of the labels' range.

        The audit's own bounds and limit hold too.
        """
        return _frame(self.curve("max_lie"))

    def curve(self, along: str) -> list[Row]:
        """The rows of `by_share` or `by_lie`: counts by status, and each measure's statistics."""
        points: dict[tuple[str, float], list[Row]] = {}
        for row in (row for row in self._games if along in row):
            key = row["mechanism"]
            points.setdefault((key, 0.0), self._rows(mechanism=key, group="honest"))
            points.setdefault((key, row[along]), []).append(row)
        for key in {key for key, _ in points} if along == "share" else ():
            points[key, 1.0] = self._rows(mechanism=key, group="all")
        summary = []
        for key, at in sorted(points, key=lambda point: ([*self.rules].index(point[0]), point[1])):
            statuses = [game["status"] for game in points[key, at]]
            row = {"mechanism": key, along: at, "runs": len(statuses)}
            row |= {status: statuses.count(status) for status in STATUSES}
            for name, least in _MEASURES.items():
                values = [game[name] for game in points[key, at] if game["status"] != ERROR]
                row |= statistics(name, np.array(values, dtype=float), (least, math.inf))
            summary.append(row)
        return summary
