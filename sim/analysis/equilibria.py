"""Which equilibrium: play from many starts, with the ends grouped by their outcome."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.population import People
from ...agents.strategy import is_honest, reaches_equilibrium
from ...games import NoFit, Regression, SolverError
from ...games.ballots.mean import UNIQUE_OUTCOME
from ...games.board import NoDirectMethod
from ...games.game import AnyGame
from ...games.saturating import SaturatingBoard
from ...support.arrays import MaybeNone
from ...support.checks import whole_number
from ...support.figures import counted, figure
from ...support.printout import Part, Printable, Printout, Table
from ...support.progress import Progress
from ..core.certificate import certificate_of
from ..core.match import Match
from ..core.outcome import resolved_risk, risk_of
from ..core.precision import typical_error
from ..direct import Solution, solve
from ..play.referee import Status
from ..play.schedulers import AnyScheduler, RoundRobin
from ..results.profile import Profile
from ..results.statistics import ERROR, STATUSES, share_interval
from ..simulator import Simulator
from .linear_equilibria import matrix_of
from .published import is_mean, is_monotone

if TYPE_CHECKING:
    import pandas as pd

MOST_STARTS = 1_000_000
#: Of more outcomes than this, a printout and a plot show the distribution.
MOST_LISTED = 8
#: Predictions count as alike within this many tolerances, since a small gap is not a distance.
_ALIKE = 100
_UNSETTLED = {
    Status.CYCLE: "cycled",
    Status.REST: "came to rest short of an equilibrium",
    Status.BUDGET: "had not settled when play was stopped",
    ERROR: "led to reports with no fit",
}


@dataclass(frozen=True, eq=False, repr=False)
class Equilibria(Printable):
    """The equilibria that `equilibria` found.

    Each is a `Run` or a `Solution`, with `reports`, `outcome` and `certificate`. A run from a
    random start keeps no trace: to watch it, give its `start` and `seed` to a `Simulator`.

    Attributes:
        found: An equilibrium for each outcome, from the least risk to the greatest.
        reached: How many of the random starts ended at each.
        counts: How many of them ended with each `Status`, or in an `error`. All 0 with no play.
        from_truth: Where play from the truth ends, which need not be an equilibrium.
        firm: Under a `monotone` rule, the firm equilibrium, if it can be solved for. Else None.
        unique: Whether the outcome is proved unique. If not, the search may have missed some.
    """

    found: tuple[Profile, ...]
    reached: tuple[int, ...]
    counts: dict[str, int]
    from_truth: Profile
    firm: Solution | MaybeNone
    unique: bool
    #: The place in `found` of the outcomes of `from_truth` and `firm`, by those names.
    _places: dict[str, int]

    @property
    def best(self) -> Profile | MaybeNone:
        """The equilibrium of least risk among those found, or None if none was."""
        return self.found[0] if self.found else None

    @property
    def worst(self) -> Profile | MaybeNone:
        """The equilibrium of greatest risk among those found, or None if none was."""
        return self.found[-1] if self.found else None

    @property
    def table(self) -> "pd.DataFrame":
        """A DataFrame with a row for each of `found`.

        It has the `ratio` and the `risk`, the `share` of all random starts that end there, with its
        95% interval from `share_low` to `share_high`, and whether the outcome is the `firm` one, or
        the one reached `from_truth`. With no play, the share is exactly 1.
        """
        import pandas as pd

        kinds = dict.fromkeys(("ratio", "risk", "share", "share_low", "share_high"), float)
        kinds |= dict.fromkeys(("firm", "from_truth"), bool)
        return pd.DataFrame(self._rows, columns=[*kinds]).astype(kinds)

    @property
    def _starts(self) -> int:
        return sum(self.counts.values())

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        rows, starts = [], self._starts
        for k, (end, count) in enumerate(zip(self.found, self.reached, strict=True)):
            shares = (count / starts, *share_interval(count, starts)) if starts else (1.0,) * 3
            rows.append(
                {"ratio": end.outcome.ratio, "risk": end.outcome.risk}
                | dict(zip(("share", "share_low", "share_high"), shares, strict=True))
                | {name: self._places.get(name) == k for name in ("firm", "from_truth")}
            )
        return rows

    def to_dict(self) -> dict[str, Any]:
        """`unique`, `counts`, and the rows of `table` as `outcomes`."""
        return {"unique": self.unique, "counts": self.counts, "outcomes": [*map(dict, self._rows)]}

    @property
    def headline(self) -> str:
        """The first line of the printout."""
        if self.unique:
            return "one equilibrium outcome, proved unique"
        outcomes = counted(len(self.found), "equilibrium outcome")
        return f"{outcomes} found from the truth and {counted(self._starts, 'random start')}"

    @property
    def notes(self) -> list[str]:
        """What a reader must know of the search, such as how many starts did not settle."""
        notes = [
            f"{count:,} of {counted(self._starts, 'start')} {words}"
            f" (95% interval {_interval_text(count, self._starts)})."
            for status, words in _UNSETTLED.items()
            if (count := self.counts[status])
        ]
        if self.from_truth.status is not Status.EQUILIBRIUM:
            notes.append(f"Play from the truth {_UNSETTLED[self.from_truth.status]}.")
        if any(end.searched for end in self.found):
            notes.append("An equilibrium here means that a search found no better report.")
        if (once := self.reached.count(1)) > MOST_LISTED:
            notes.append(f"{once:,} outcomes were each reached once, which suggests a continuum.")
        if not self.unique:
            known = ", and this rule is known to have many"
            many = known * self.from_truth.game.mechanism.many_equilibria
            notes.append(f"This is a search: there may be other equilibria{many}.")
        return notes

    def _finding(self) -> str:
        if not self.found:
            return "Play reached no equilibrium, from the truth or from any random start."
        truth, starts = self.from_truth, self._starts
        honest = figure(resolved_risk(truth._match, truth._honest_board, truth.honest))
        opening = "This game has one equilibrium outcome"
        if not self.unique:
            opening = f"A search found {counted(len(self.found), 'equilibrium outcome')}"
        risks = " to ".join(dict.fromkeys(_risk_text(self.found[k]) for k in (0, -1)))
        finding = (
            f"{opening}, with a {truth.honest.risk_words} of {risks}, against {honest}"
            " if all are honest."
        )
        unsettled = starts - sum(self.reached)
        return finding + f" {unsettled:,} of {starts:,} starts reached none." * bool(unsettled)

    def _printout(self) -> Printout:
        count, starts = len(self.found), self._starts
        names = {"best": 0, "worst": count - 1} if count > 1 else {}
        names |= {name.replace("_", " "): k for name, k in self._places.items()}
        common = [k for k in range(count) if self.reached[k] > max(1, starts / 20)]
        rows = [
            [
                figure(self._rows[k]["ratio"], 5),
                _risk_text(self.found[k]),
                f"{self._rows[k]['share']:.1%}",
                _interval_text(self.reached[k], starts) if starts else "",
                ", ".join(name for name, place in names.items() if place == k),
            ]
            for k in (range(count) if count <= MOST_LISTED else sorted({*names.values(), *common}))
        ]
        headings = [
            "ratio",
            self.from_truth.outcome.risk_words,
            "starts",
            "95% interval" * bool(starts),
            "",
        ]
        parts: list[Part] = [Table(headings, rows, right=(0, 1, 2))] * bool(rows)
        if count > MOST_LISTED:
            risks = np.repeat([row["risk"] for row in self._rows], self.reached)
            low, middle, high = map(figure, np.quantile(risks, [0.05, 0.5, 0.95]))
            spread = f"median {middle}, and nine in ten from {low} to {high}"
            parts.append(f"Of the starts that reached an equilibrium, the risk has {spread}.")
        parts += [*self.notes, f"Bounds: {self.from_truth.bounds_words.line}."]
        about = self.from_truth._match.about()
        return Printout(self.headline, parts, finding=self._finding(), about=about)

    def __repr__(self) -> str:
        return f"<Equilibria: {self.headline}>"


def _risk_text(end: Profile) -> str:
    return figure(resolved_risk(end._match, end._board, end.outcome))


def _interval_text(count: int, starts: int) -> str:
    return "{:.1%} to {:.1%}".format(*share_interval(count, starts))


def equilibria(
    game: AnyGame,
    people: People,
    starts: int = 200,
    seed: int = 0,
    *,
    scheduler: AnyScheduler = RoundRobin(),  # noqa: B008
    max_rounds: int | None = None,
) -> Equilibria:
    """Search for a game's equilibria, by play from the truth and from random starts.

    Ends whose predictions agree within 100 times the tolerance of play are one outcome. Nothing is
    played if it is proved both that the outcome is unique, and that play tends to it.

    Args:
        game: A `Game`, or a mechanism, for its default game. Reports must be bounded.
        people: The agents. Honest ones tell the truth from the start.
        starts: How many starts to draw, as `Simulator(start="random")` does.
        seed: Start k is played with the seed `seed` · 1,000,000 + k.
        scheduler: Who moves when. By default everyone in turn.
        max_rounds: The most rounds from each start, as for `Simulator.run`.

    Returns:
        The `Equilibria`.

    Example:
        >>> from bestreply import Game, Population, equilibria
        >>> from bestreply.games import LinearMap
        >>> game = Game(LinearMap([[0.8, -1], [-1.2, 1]]), bounds=(0, 1))
        >>> found = equilibria(game, Population([0, 0]), starts=20)
        >>> found.best.reports.tolist(), found.worst.reports.tolist()
        ([0.0, 0.0], [1.0, 1.0])
    """
    starts, seed = whole_number(starts, "starts", 1, MOST_STARTS), whole_number(seed, "seed", 0)
    if max_rounds is not None:
        whole_number(max_rounds, "max_rounds", 0)
    simulator = Simulator(game, people, scheduler, seed=seed)
    match = simulator._loop.match
    direct = _solved(match)
    unique = direct is not None and _is_unique(match, direct)
    firm = direct if is_monotone(match) else None
    named: dict[str, Profile] = {"firm": firm} if firm else {}
    counts = dict.fromkeys(STATUSES, 0)
    if direct and unique and type(scheduler) is RoundRobin and _converges(match):
        places = dict.fromkeys([*named, "from_truth"], 0)
        return Equilibria((direct,), (0,), counts, direct, firm, True, places)

    simulator._restarted(0)  # to refuse unbounded reports before any play
    truth = simulator.run(max_rounds)
    if truth.status is Status.EQUILIBRIUM:
        named["from_truth"] = truth
    ends = _Ends(np.inf if unique else _ALIKE * match.tolerance(truth._board))
    if direct and unique:
        ends.place(direct)
    places, reached = {name: ends.place(end) for name, end in named.items()}, Counter[int]()
    with Progress("starts", starts) as progress:
        for k in range(starts):
            try:
                run = simulator._restarted(seed * MOST_STARTS + k).run(max_rounds)
            except (NoFit, SolverError):
                counts[ERROR] += 1
                continue
            counts[run.status.value] += 1
            if run.status is Status.EQUILIBRIUM:
                reached[ends.place(run)] += 1
            progress.show(k + 1)
    order = sorted(range(len(ends.found)), key=lambda k: ends.found[k].outcome.risk)
    found, each = tuple(ends.found[k] for k in order), tuple(reached[k] for k in order)
    places = {name: order.index(k) for name, k in places.items()}
    return Equilibria(found, each, counts, truth, firm, unique, places)


class _Ends:
    """The first equilibrium found for each outcome."""

    def __init__(self, tolerance: float) -> None:
        self.found: list[Profile] = []
        self._tolerance, self._errors = tolerance, np.empty(0)

    def place(self, end: Profile) -> int:
        """The position of its outcome. Errors tell apart lotteries that have the same mean."""
        outcome = end.outcome
        error = typical_error(outcome.risk, outcome.q) if outcome.q else 0.0
        for k in np.flatnonzero(np.abs(self._errors - error) <= self._tolerance).tolist():
            apart = np.abs(self.found[k].outcome.predictions - outcome.predictions).max()
            if apart <= self._tolerance:
                return int(k)
        self.found.append(end)
        self._errors = np.append(self._errors, error)
        return len(self.found) - 1


def worse_end(match: Match, play: Callable[[], Profile], q: float | None) -> Profile:
    """The end to judge a rule by: the direct `Solution`, or with none, wherever `play` ends.

    Under a rule with many equilibria it takes both, and gives that of the greater risk at `q`.
    Play that reached no equilibrium does not count then, since early rounds overshoot.
    """
    if (direct := _solved(match)) is None:
        return play()
    if not (match.game.mechanism.many_equilibria and match.players.strategic.any()):
        return direct
    played = play()
    worse = risk_of(played._board, q) > (1 + 1e-9) * risk_of(direct._board, q)
    return played if worse and played.status is Status.EQUILIBRIUM else direct


def _solved(match: Match) -> Solution | None:
    """The certified direct solution, if the game has one."""
    with suppress(NoDirectMethod):
        reports = solve(match)
        if certificate := certificate_of(match, reports):
            return Solution(reports=reports, _match=match, _certificate=certificate)
    return None


def _is_unique(match: Match, direct: Solution) -> bool:
    """Whether a game that has a direct solution is proved to have no other outcome."""
    rule, board = match.game.mechanism, direct._board
    if not match.players.strategic.any():
        return True
    if match.setting.choices is not None:
        return False
    power, over, under = match.costs.table.terms[match.costs.table.kinds, :3].T
    fined = match.players.strategic & ~match.costs.single_peaked
    if (fined & ((power != 2) | (over != under))).any():
        return False  # a fine for lying may then match what lying gains, over a range of reports
    if match.setting.total:
        return any(g.name == UNIQUE_OUTCOME and g.applies for g in match.guarantees)
    if is_mean(rule) or matrix_of(match) is not None:  # a map is solved only if it is adequate
        return True
    if not isinstance(rule, Regression) or match.potential(board) is None:
        return False
    if not isinstance(board, SaturatingBoard):
        return board.linear is not None
    # A force that levels off lets fits tie, and a penalty may hold a prediction that nobody can
    # move alone. The shape of a user's loss is only known by trial.
    strict = rule.loss.code() is not None and board.below == -np.inf and board.above == np.inf
    return strict and board.may_stick(board.predictions()) is False


def _converges(match: Match) -> bool:
    """Whether a game with one outcome also has a potential, which every move in turn lowers."""
    if (matrix := matrix_of(match)) is not None and not np.array_equal(matrix, matrix.T):
        return False
    return all(is_honest(s) or reaches_equilibrium(s) for s in match.population.strategies.kinds)
