"""The rules that suit a table."""

import math
import time
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from ...agents import Population
from ...games import (
    CFA,
    ERM,
    LFA,
    RCA,
    Game,
    GeneralizedMedian,
    Huber,
    Impartial,
    Logistic,
    LpRegression,
    Mechanism,
    NoFit,
    ProjectAndFit,
    RandomDictator,
    Regression,
    Ridge,
    SolverError,
    TrimmedMean,
)
from ...games.adapters import BlackBox
from ...sim.core.match import Match
from ...support.arrays import Array
from ...support.figures import capitalised
from ...tables import Table
from . import budgets
from .allowed_reports import AllowedReports

#: The ridge penalty for each row, on features scaled to a spread of 1.
RIDGE = 0.01
#: Huber's usual threshold, in standard deviations of the errors.
_HUBER = 1.345
#: A normal distribution's standard deviation over its median absolute deviation.
_PER_MEDIAN = 1.4826
#: A random dictator is scored on every agent's predictions for every row.
_MOST_LOTTERY_CELLS = 20_000_000
#: The most work for a logistic fit without each agent in turn.
_MOST_REFITS = 0.5
#: An agent who marks an item twice takes so many times as long, and all such may hold so many rows.
_REPEATING_SLOWNESS, _MOST_REPEATING = 50, 20_000


class Method(Enum):
    """How an agent's best response is found."""

    EXACT = auto()
    #: By steps along the fit's derivative, to a local optimum.
    DESCENT = auto()
    SEARCH = auto()


@dataclass(frozen=True, eq=False)
class Candidate:
    """A game to assess. `graded` says that a lie can be of any size."""

    key: str
    #: Its name in a table, and inside a sentence.
    name: str
    prose: str
    game: Game
    people: Population
    method: Method = Method.EXACT
    graded: bool = True
    #: How many times as long its fits and turns take as is usual.
    slowness: float = 1.0
    #: Whether each feature of `people` is the table's, divided by its spread.
    scaled: bool = False

    @property
    def fit_work(self) -> float:
        """The work of one fit."""
        return self.slowness * budgets.fit_work(*self.people.x.shape)


def is_yes_no(y: Array) -> bool:
    """Whether the labels are 0 and 1, and both occur."""
    return bool(y.min() == 0 and y.max() == 1 and np.isin(y, (0, 1)).all())


def gamma_for(choice: bool, given: float | None) -> float:
    """The γ given, or the default for a `choice` between 0 and 1, or for a line."""
    return (0.5 if choice else 1.0) if given is None else given


def candidates_for(
    table: Table, limits: AllowedReports, intercept: bool, advice: float | None, gamma: float | None
) -> list[Candidate]:
    """The rules to compare, starting with the usual one for such a table."""
    people, width = table.people, len(table.features)
    if gamma is not None and advice is None:
        raise ValueError("`gamma` says how little the advice is trusted, so it needs `advice`")
    if not intercept and not width:
        raise ValueError("a fit with no intercept needs at least one feature")
    simple = not table.item and width == (0 if intercept else 1)
    if advice is not None and not simple:
        raise ValueError(
            "`advice` is for a constant or a yes-or-no choice (with `features` empty),"
            " or for a slope (one feature and no intercept)"
        )
    if table.item and not table.agent:
        raise ValueError("`item` needs `agent`: the column that says who gave each label")
    rules = _Rules(people, limits, intercept)
    if table.item:
        return rules.labelings() if np.isin(people.y, (0, 1)).all() else rules.panel()
    if not width and is_yes_no(people.y):
        return [*rules.choices(advice, gamma_for(True, gamma)), rules.least_squares()]
    return [
        *(rules.logistic() if is_yes_no(people.y) else ()),
        *rules.regressions(),
        *(rules.lines(advice, gamma_for(False, gamma)) if simple else ()),
        rules.impartial(),
    ]


def own_candidate(given: Any, people: Population, limits: AllowedReports) -> Candidate:
    """The user's own mechanism. One that is known only by calling it is timed."""
    mechanism = Game(given).mechanism
    classes = isinstance(mechanism, BlackBox) and is_yes_no(people.y)  # a classifier needs them
    game = limits.game(mechanism, people.y, (0, 1) if classes else None)
    names = f"Your rule, {mechanism!r}", f"your rule ({mechanism!r})"
    own = Candidate("own", *names, game, people, Method.SEARCH)
    own = replace(own, graded=mechanism.choices is None and not is_yes_no(people.y))
    try:
        match = Match(game, people)
        board, player = match.board(people.y), int(people.sizes.argmax())
        rows, terms = match.players.rows(player), match.costs.terms(player)
        if isinstance(mechanism, BlackBox):
            start = time.process_time()
            board.refit(people.y)
            slowness = max((time.process_time() - start) / own.fit_work, 1.0)
            return replace(own, slowness=4.0 ** round(math.log(slowness, 4)))
        assert terms is not None
        if (match.all_basic and board.direction is not None) or board.best_response(rows, terms):
            return replace(own, method=Method.EXACT)
        hint = board.hint(rows, terms)
        return replace(own, method=Method.DESCENT) if hint and hint.local_optimum else own
    except (NoFit, SolverError):  # the assessment meets it again, and reports it
        return own


def _titled(prose: str) -> str:
    return capitalised(prose.removeprefix("the "))


@dataclass(frozen=True)
class _Rules:
    people: Population
    limits: AllowedReports
    intercept: bool

    def _rule(
        self, key: str, prose: str, mechanism: Mechanism, several_rows: Method = Method.EXACT
    ) -> Candidate:
        people = self.people
        method = Method.EXACT if len(people) == len(people.y) else several_rows
        game = self.limits.game(mechanism, people.y)
        return Candidate(key, _titled(prose), prose, game, people, method, not is_yes_no(people.y))

    def _power(self, p: float, penalty: Ridge | None = None) -> LpRegression:
        return LpRegression(p, penalty, self.intercept)

    def _scaled(self, candidate: Candidate) -> Candidate:
        """`candidate` on features with a spread of 1."""
        people, x = self.people, self.people.x
        spread = x.std(axis=0) if self.intercept else np.sqrt(np.mean(x**2, axis=0))
        flat = spread <= 1e-12 * np.abs(x).max(axis=0)
        scaled = Population(people.y, x / np.where(flat, np.inf, spread), people.owner)
        return replace(candidate, people=scaled, scaled=True)

    def least_squares(self) -> Candidate:
        return self._rule("ols", "least squares", self._power(2))

    def regressions(self) -> list[Candidate]:
        people, rules = self.people, [self.least_squares()]
        if people.x.shape[1]:
            ridge = self._power(2, Ridge(RIDGE * len(people.y)))
            rules.append(self._scaled(self._rule("ridge", "ridge", ridge)))
        misses = np.abs(people.y - self._power(2).fit(people.x, people.y).predict(people.x))
        typical = _PER_MEDIAN * np.median(misses)
        spread = typical if typical > 1e-6 * misses.max() else misses.max() or 1.0
        huber = Regression(Huber(float(_HUBER * spread)), None, self.intercept)
        return [
            *rules,
            *(self._rule(f"p{p}", f"power {p}", self._power(p), Method.DESCENT) for p in (1.5, 3)),
            replace(self._rule("huber", "Huber's rule", huber, Method.DESCENT), name="Huber"),
            self._rule("lad", "least absolute deviations", self._power(1), Method.SEARCH),
        ]

    def logistic(self) -> list[Candidate]:
        plain, ridge = (
            Regression(Logistic(), penalty, self.intercept)
            for penalty in (None, Ridge(RIDGE * len(self.people.y)))
        )
        return [
            self._rule("logistic", "logistic regression", plain, Method.DESCENT),
            self._scaled(self._rule("logistic_ridge", "logistic ridge", ridge, Method.DESCENT)),
        ]

    def impartial(self) -> Candidate:
        """Least squares without each agent takes one fit in all, but a logistic fit one each."""
        people = self.people
        refits = len(people) * budgets.fit_work(*people.x.shape)
        if is_yes_no(people.y) and refits <= _MOST_REFITS:
            inner = Regression(Logistic(), None, self.intercept)
            return self._rule("impartial", "the impartial logistic fit", Impartial(inner))
        return self._rule("impartial", "impartial least squares", Impartial(self._power(2)))

    def lines(self, advice: float | None, gamma: float) -> list[Candidate]:
        """Rules for a constant or a slope. With no advice, CFA and LFA are project-and-fit."""
        slope = bool(self.people.x.shape[1])
        over, kind = ("slopes", LFA) if slope else ("constants", CFA)
        advised = ProjectAndFit(over) if advice is None else kind(gamma, advice)
        return [
            self._rule(
                "erm", "the pooled median slope" if slope else "the pooled median", ERM(over)
            ),
            self._rule(kind.__name__.lower(), f"the median of agents ({kind.__name__})", advised),
        ]

    def choices(self, advice: float | None, gamma: float) -> list[Candidate]:
        """Rules that choose 0 or 1 for all rows. At γ = 1, RCA ignores its advice."""
        lottery = RCA(1, 0) if advice is None else RCA(gamma, advice)
        vote = ProjectAndFit("classes") if advice is None else CFA(gamma, advice, values=(0, 1))
        return [
            self._choice("erm", "the majority of rows", ERM("classes")),
            self._choice("cfa", "the majority of agents (CFA)", vote),
            self._choice("rca", "the lottery (RCA)", lottery),
        ]

    def _choice(self, key: str, prose: str, mechanism: Mechanism) -> Candidate:
        game = self.limits.game(mechanism, self.people.y, (0, 1))
        return Candidate(key, _titled(prose), prose, game, self.people, graded=False)

    def labelings(self) -> list[Candidate]:
        """Rules that label each shared item 0 or 1."""
        rules = [self._choice("erm", "the majority on each item", ERM("labelings"))]
        if len(self.people) * len(self.people.y) <= _MOST_LOTTERY_CELLS:
            dictator = RandomDictator("labelings")
            rules.append(self._choice("random_dictator", "the random dictator", dictator))
        return rules

    def panel(self) -> list[Candidate]:
        """Rules that give each shared item a number."""
        people = self.people
        pairs = people.owner * len(people.y) + people.x[:, 0].astype(np.intp)
        marked, times = np.unique(pairs, return_counts=True)
        repeating = int(people.sizes[np.unique(marked[times > 1] // len(people.y))].sum())
        if repeating > _MOST_REPEATING:
            raise ValueError(
                f"agents who mark an item more than once hold {repeating:,} rows, and the limit is"
                f" {_MOST_REPEATING:,}. Keep one mark, or their mean, for each agent and item."
            )
        slowness = 1 + _REPEATING_SLOWNESS * repeating / len(people.y)
        rules = [
            self._rule("mean", "the mean of each item", TrimmedMean(0)),
            *(self._rule(f"trim{k}", f"the mean trimmed by {k}", TrimmedMean(k)) for k in (1, 2)),
            self._rule("median", "the median of each item", GeneralizedMedian()),
        ]
        return [replace(candidate, slowness=slowness) for candidate in rules]
