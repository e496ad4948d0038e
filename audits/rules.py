"""The rules that suit a table, and the reports that an audit allows under them."""

import math
import time
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np

from .. import games
from ..agents import Population
from ..games import Game, LpRegression, Mechanism, NoFit, Regression, SolverError, Within
from ..games.adapters import BlackBox
from ..games.linear.basis import basis
from ..sim.core.match import Match
from ..support.arrays import EPS, Array, Indices
from ..support.figures import counted
from ..tables import Table
from ..tables.cells import quoted_list

#: The ridge penalty for each row, on features scaled to a spread of 1.
RIDGE = 0.01
#: Huber's usual threshold in standard deviations, times a normal one over its median deviation.
_HUBER = 1.345 * 1.4826
#: The shares of a panel's marks to trim from each end, where they come to more than two marks.
_TRIMS = (0.1, 0.25, 0.4)
#: A random dictator is scored on every agent's predictions for every row.
_MOST_LOTTERY_CELLS = 20_000_000
#: The most work for a logistic fit without each agent in turn.
_MOST_REFITS = 0.5
#: An agent who marks an item twice takes so many times as long, and all such may hold so many rows.
_REPEATING_SLOWNESS, _MOST_REPEATING = 50, 20_000


@dataclass(frozen=True, eq=False)
class Limits:
    """`bounds` on each row, and the largest `lie`. With neither, the labels' range.

    A `share` of the labels' range narrows those further. Ballots have only their `total`.
    """

    bounds: tuple[Array, Array] | None = None
    lie: Within | None = None
    share: float | None = None
    total: float | None = None

    def outer(self, y: Array) -> tuple[Any, Any]:
        """The least and the greatest report, however large a lie may be."""
        return self.bounds or ((-np.inf, np.inf) if self.lie else (y.min(), y.max()))

    def lies(self, y: Array) -> list[Within]:
        """Each limit on the size of a lie."""
        room = (self.share or 0) * float(np.ptp(y))
        return [lie for lie in (self.lie, Within(amount=room) if room else None) if lie]


class Method(Enum):
    """How an agent's best response is found."""

    EXACT = auto()
    #: By steps along the fit's derivative, to a local optimum.
    DESCENT = auto()
    SEARCH = auto()


def fit_work(rows: int, width: int) -> float:
    """The work of one fit. Work is estimated, so that a slower machine gives the same answers.

    Its unit is roughly a second on one core.
    """
    return 3e-4 + 4e-9 * rows * (width + 5) ** 2


@dataclass(frozen=True, eq=False)
class Rule:
    """A mechanism to assess on some people. `prose` is its name inside a sentence."""

    key: str
    prose: str
    mechanism: Mechanism
    people: Population
    limits: Limits
    method: Method = Method.EXACT
    choices: tuple[int, int] | None = None
    #: How many times as long its fits and turns take as is usual.
    slowness: float = 1.0
    #: Whether each feature of `people` is the table's, divided by its spread.
    scaled: bool = False

    @cached_property
    def game(self) -> Game:
        """Its game, with the reports that every limit allows."""
        if self.limits.total:
            return Game(self.mechanism, games.Simplex(self.limits.total))
        y = self.people.y
        lo, hi = (np.clip(end, *self.mechanism.domain) for end in self.limits.outer(y))
        for least, most in (lie(y) for lie in self.limits.lies(y)):
            lo, hi = np.maximum(lo, least), np.minimum(hi, most)
        return Game(self.mechanism, (lo, hi), self.choices)

    @property
    def fit_work(self) -> float:
        """The work of one fit."""
        return self.slowness * fit_work(self.people.y.size, self.people.x.shape[1])

    def on_rows(self, rows: Indices) -> "Rule":
        """The same rule, as if the table had only these rows."""
        ends = self.limits.bounds
        limits = replace(self.limits, bounds=ends and (ends[0][rows], ends[1][rows]))
        return replace(self, people=self.people.take(rows), limits=limits)

    def on_features(self, x: Array) -> "Rule":
        """The same rule, with other features."""
        people = self.people
        owner = people.names[people.owner] if people.named else None
        return replace(self, people=Population(people.y, x, owner, weight=people.sample_weight))

    def narrowed(self, share: float) -> "Rule":
        """The same rule, where no lie is larger than this share of the labels' range either."""
        return replace(self, limits=replace(self.limits, share=min(share, self.limits.share or 1)))


def is_yes_no(y: Array) -> bool:
    """Whether the labels are 0 and 1, and both occur."""
    return bool(y.ndim == 1 and y.min() == 0 and y.max() == 1 and np.isin(y, (0, 1)).all())


def spread(values: Array, people: Population) -> Any:
    """The standard deviation by the rows' weights."""
    centred = values - np.average(values, 0, people.weight)
    return np.sqrt(np.average(centred**2, 0, people.weight))


def is_exact(y: Array, rmse: float) -> bool:
    """Whether a fit with this error meets labels that vary, but for rounding."""
    return bool(np.ptp(y) and rmse <= 1e-6 * y.std() + 16 * EPS * np.abs(y).max())


@dataclass(frozen=True)
class Menu:
    """Makes the rules for a `table`. Those that take `advice` trust it as `gamma` says."""

    table: Table
    limits: Limits
    intercept: bool
    advice: float | None
    gamma: float | None

    def rules(self) -> list[Rule]:
        """The rules to compare, starting with the usual one for such a table."""
        table, y, width = self.table, self.table.people.y, len(self.table.features)
        simple = not (table.item or table.total) and width == (0 if self.intercept else 1)
        if self.gamma is not None and self.advice is None:
            raise ValueError("`gamma` says how little the advice is trusted, so it needs `advice`")
        if not self.intercept and not width:
            raise ValueError("a fit with no intercept needs at least one feature")
        if self.advice is not None and not simple:
            raise ValueError(
                "`advice` is for a constant or a yes-or-no choice (with `features` empty),"
                " or for a slope (one feature and no intercept)"
            )
        if table.item and not table.agent:
            raise ValueError("`item` needs `agent`: the column that says who gave each label")
        if table.total:
            return self._ballots()
        if table.item:
            return self._labelings() if np.isin(y, (0, 1)).all() else self._panel()
        if not width and is_yes_no(y):
            return [*self._votes(), self._regressions()[0]]
        return [
            *(self._logistic() if is_yes_no(y) else ()),
            *self._regressions(),
            *(self._lines() if simple else ()),
            self._impartial(),
        ]

    def own(self, given: Any) -> Rule:
        """The user's own mechanism. One that is known only by calling it is timed."""
        mechanism, people = Game(given).mechanism, self.table.people
        own = Rule("own", f"your rule ({mechanism!r})", mechanism, people, self.limits)
        if isinstance(mechanism, BlackBox) and is_yes_no(people.y):  # a classifier needs classes
            own = replace(own, choices=(0, 1))
        try:
            match = Match(own.game, people)
            board, player = match.board(people.y), int(people.sizes.argmax())
            rows, terms = match.players.rows(player), match.costs.terms(player)
            if isinstance(mechanism, BlackBox):
                start = time.process_time()
                board.refit(match.setting.y)
                times = max((time.process_time() - start) / own.fit_work, 1.0)
                return replace(own, method=Method.SEARCH, slowness=4.0 ** round(math.log(times, 4)))
            assert terms is not None
            aims = (match.all_basic and board.direction is not None) or match.by_coordinate.all()
            if aims or board.best_response(rows, terms):
                return own
            hint = board.hint(rows, terms)
        except (NoFit, SolverError):  # the assessment meets it again, and reports it
            return own
        return replace(own, method=Method.DESCENT if hint and hint.local_optimum else Method.SEARCH)

    def _rule(self, key: str, prose: str, rule: Mechanism, method: Method = Method.EXACT) -> Rule:
        """`method` is for agents who hold several numbers."""
        people = self.table.people
        method = Method.EXACT if len(people) == people.y.size else method
        return Rule(key, prose, rule, people, self.limits, method)

    def _choice(self, key: str, prose: str, mechanism: Mechanism) -> Rule:
        return replace(self._rule(key, prose, mechanism), choices=(0, 1))

    def _power(self, p: float) -> LpRegression:
        return LpRegression(p, None, self.intercept)

    @property
    def _ridge(self) -> games.Ridge:
        return games.Ridge(RIDGE * float(self.table.people.weight.sum()))

    def _scaled(self, rule: Rule) -> Rule:
        """`rule` on features with a spread of 1."""
        people, x = rule.people, rule.people.x
        size = spread(x, people) if self.intercept else np.average(x**2, 0, people.weight) ** 0.5
        flat = size <= 1e-12 * np.abs(x).max(axis=0)
        return replace(rule.on_features(x / np.where(flat, np.inf, size)), scaled=True)

    @cached_property
    def huber_threshold(self) -> float:
        """From the median size of the honest least-squares errors."""
        people = self.table.people
        fit = self._power(2).fit(people.x, people.y, sample_weight=people.sample_weight)
        misses = np.abs(people.y - fit.predict(people.x))
        both = np.array([misses, -misses])
        low, high = np.quantile(both, 0.5, 1, weights=people.weight, method="inverted_cdf")
        typical, largest = (low - high) / 2, misses.max()
        return float(_HUBER * (typical if typical > 1e-6 * largest else largest or 1.0))

    def _regressions(self) -> list[Rule]:
        ridge = self._rule("ridge", "ridge", LpRegression(2, self._ridge, self.intercept))
        huber = Regression(games.Huber(self.huber_threshold), None, self.intercept)
        return [
            self._rule("ols", "least squares", self._power(2)),
            *([self._scaled(ridge)] if self.table.features else ()),
            *(self._rule(f"p{p}", f"power {p}", self._power(p), Method.DESCENT) for p in (1.5, 3)),
            self._rule("huber", "Huber's rule", huber, Method.DESCENT),
            self._rule("lad", "least absolute deviations", self._power(1), Method.SEARCH),
        ]

    def _logistic(self) -> list[Rule]:
        plain, ridge = (
            Regression(games.Logistic(), p, self.intercept) for p in (None, self._ridge)
        )
        return [
            self._rule("logistic", "logistic regression", plain, Method.DESCENT),
            self._scaled(self._rule("logistic_ridge", "logistic ridge", ridge, Method.DESCENT)),
        ]

    def _impartial(self) -> Rule:
        """Least squares without each agent takes one fit in all, but a logistic fit one each."""
        people = self.table.people
        if is_yes_no(people.y) and len(people) * fit_work(*people.x.shape) <= _MOST_REFITS:
            inner = Regression(games.Logistic(), None, self.intercept)
            return self._rule("impartial", "the impartial logistic fit", games.Impartial(inner))
        return self._rule("impartial", "impartial least squares", games.Impartial(self._power(2)))

    def _lines(self) -> list[Rule]:
        """Rules for a constant or a slope. With no advice, CFA and LFA are project-and-fit."""
        slope, gamma = bool(self.table.features), 1.0 if self.gamma is None else self.gamma
        over, kind = ("slopes", games.LFA) if slope else ("constants", games.CFA)
        advised = games.ProjectAndFit(over) if self.advice is None else kind(gamma, self.advice)
        return [
            self._rule("erm", "the pooled median" + " slope" * slope, games.ERM(over)),
            self._rule(kind.__name__.lower(), f"the median of agents ({kind.__name__})", advised),
        ]

    def _votes(self) -> list[Rule]:
        """Rules that choose 0 or 1 for all rows. At γ = 1, RCA ignores its advice."""
        vote: Mechanism = games.ProjectAndFit("classes")
        lottery, gamma = games.RCA(1, 0), 0.5 if self.gamma is None else self.gamma
        if self.advice is not None:
            vote = games.CFA(gamma, self.advice, values=(0, 1))
            lottery = games.RCA(gamma, self.advice)
        return [
            self._choice("erm", "the majority of rows", games.ERM("classes")),
            self._choice("cfa", "the majority of agents (CFA)", vote),
            self._choice("rca", "the lottery (RCA)", lottery),
        ]

    def _labelings(self) -> list[Rule]:
        """Rules that label each shared item 0 or 1."""
        people, dictator = self.table.people, games.RandomDictator("labelings")
        rules = [self._choice("erm", "the majority on each item", games.ERM("labelings"))]
        if len(people) * len(people.y) <= _MOST_LOTTERY_CELLS:
            rules.append(self._choice("random_dictator", "the random dictator", dictator))
        return rules

    def _panel(self) -> list[Rule]:
        """Rules that give each shared item a number. Weighted marks are trimmed only by shares."""
        people, item = self.table.people, self.table.people.x[:, 0].astype(np.intp)
        marked, times = np.unique(people.owner * len(item) + item, return_counts=True)
        repeating = int(people.sizes[np.unique(marked[times > 1] // len(item))].sum())
        if repeating > _MOST_REPEATING:
            raise ValueError(
                f"agents who mark an item more than once hold {repeating:,} rows, and the limit is"
                f" {_MOST_REPEATING:,}. Keep one mark, or their mean, for each agent and item."
            )
        trims: dict[str, float] = {"1": 1, "2": 2} if people.sample_weight is None else {}
        marks = np.median(np.bincount(item)) if trims else np.inf
        trims |= {f"{share:.0%}": share for share in _TRIMS if share * marks > 2.5}
        rules = [self._rule("mean", "the mean of each item", games.TrimmedMean(0))]
        for name, trim in trims.items():
            prose = f"the mean trimmed by {name}"
            rules.append(self._rule(f"trim{name}", prose, games.TrimmedMean(trim)))
        rules.append(self._rule("median", "the median of each item", games.GeneralizedMedian()))
        slowness = 1 + _REPEATING_SLOWNESS * repeating / len(item)
        return [replace(rule, slowness=slowness) for rule in rules]

    def _ballots(self) -> list[Rule]:
        median = games.NormalizedMedian()
        return [
            self._rule("mean", "the mean", games.MeanPoint()),
            self._rule("median", "the normalised median", median, Method.SEARCH),
            *(
                self._rule(name, f"the {name} rule", games.MovingPhantoms(name))
                for name in ("markets", "ladder", "utilitarian")
            ),
        ]


def check_model(table: Table, intercept: bool) -> None:
    """Refuse a table that the usual fit meets exactly, with the cause and the ways forward."""
    x, y = table.people.x, table.people.y
    if table.item and len(np.unique(x)) == len(y) > 1:
        raise ValueError(
            f"no value of {table.item!r} is on more than one row, so each item's value would be its"
            " one label. Name a column of shared items in `item`, or leave that option out."
        )
    if not table.features:
        return
    model = LpRegression(2, None, intercept).fit(x, y)
    if not is_exact(y, float(np.sqrt(np.mean((y - model.predict(x)) ** 2)))):
        return
    why = (
        "With no error to bend, an audit would find nothing, however easy a real model is to bend."
    )
    if basis(x, intercept).q.shape[1] == len(y):
        raise ValueError(
            f"{counted(x.shape[1], 'feature')} for {counted(len(y), 'row')} can fit any values of"
            f" {table.label!r} exactly. {why} Add rows, or name fewer in `features`: they are"
            f" {quoted_list(table.features, 20)}."
        )
    used = np.abs(model.weights) * x.std(axis=0) > 1e-4 * y.std()
    names = [name for name, needed in zip(table.features, used, strict=True) if needed]
    if np.allclose(x[:, used].sum(axis=1), y, 0, 1e-4 * y.std()):
        verb = "add up to" if names[1:] else "is a copy of"
    else:
        verb = "exactly determine" if names[1:] else "exactly determines"
    raise ValueError(
        f"{quoted_list(names, 20)} {verb} the label {table.label!r}. {why} Name in `features` only"
        " what is known before the label is reported, or put the rest in `exclude`."
    )


def agent_names(table: Table, part: Population | None = None) -> np.ndarray:
    """The name of each agent, or of a `part` of them. With no agent column, it is their row."""
    names = (table.people if part is None else part).names
    return names if table.agent else table.rows[names]


def why_no_fit(table: Table, key: str, error: NoFit) -> str:
    """Why the rule `key` has no fit to the truth, by the table's own names."""
    people, rows = table.people, list(error.rows)
    if key == "logistic":
        return "the features separate Yes from No in some rows, so no fit exists"
    if key == "impartial" and not rows:
        return "it needs at least two agents"
    if key == "impartial":
        name = agent_names(table).item(people.owner[rows[0]])
        who = repr(name) if table.agent else f"row {name}"
        if not error.columns:
            return f"no fit exists without {who}"
        columns = quoted_list([table.features[k] for k in error.columns], 3)
        return f"it predicts {who} from the other agents, who show nothing of {columns}"
    if key.startswith("trim") and people.items is not None:
        item = people.items.item(int(people.x[rows[0], 0]))
        return f"trimming would leave item {item!r} with no label"
    return "every project's median share is 0" if table.total and key == "median" else str(error)
