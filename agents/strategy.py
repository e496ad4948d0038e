"""The strategy seam: what an agent sees on its turn, and the two strategies of the papers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from ..support.claims import Guarded, claimed, keeps


class View(Protocol):
    """What a strategy is called with: all that one agent sees on its turn.

    Values are floats for an agent with one row, and arrays for an agent with several.
    """

    @property
    def name(self) -> Hashable:
        """The agent's name, which is its entry in `owner`, or its row number."""

    @property
    def strategy(self) -> "AnyStrategy":
        """The agent's strategy."""

    @property
    def x(self) -> Any:
        """Its features."""

    @property
    def label(self) -> Any:
        """Its true label."""

    @property
    def weight(self) -> Any:
        """How much its report counts."""

    @property
    def peak(self) -> Any:
        """The prediction it would like best."""

    @property
    def bounds(self) -> tuple[Any, Any]:
        """The least and the greatest report it may make."""

    @property
    def scale(self) -> float:
        """The range of all true labels."""

    @property
    def dimensions(self) -> int | None:
        """How many coordinates a point has, if agents hold points."""

    @property
    def total(self) -> float | None:
        """What its report must add up to, if reports are ballots."""

    @property
    def report(self) -> Any:
        """Its standing report."""

    @property
    def prediction(self) -> Any:
        """Its (expected) prediction, as last seen."""

    @property
    def memory(self) -> dict[Any, Any]:
        """Its own notes, kept from turn to turn."""

    @property
    def rng(self) -> np.random.Generator:
        """The run's random generator."""

    def rng_if(self, matters: Callable[[], bool]) -> np.random.Generator:
        """`rng`, for a draw that may have no effect on the report or the memory.

        Play goes on for as long as strategies draw. A draw that does not matter lets it end.

        Args:
            matters: A function of no arguments that says whether this draw can have an effect.
        """

    def what_if(self, report: Any) -> Any:
        """Its prediction if it alone changed its report.

        Args:
            report: The report to try.
        """

    def cost(self, report: Any = None) -> float:
        """Its expected cost.

        Args:
            report: A report to try while the others keep theirs. By default its standing one.
        """

    def options(self, levels: int) -> Any:
        """Reports to choose among, on a first axis: the game's choices, if it has any.

        Args:
            levels: Otherwise, how many evenly spaced reports to give, from bound to bound. An open
                end counts as one range of the labels from the agent's own. For ballots, the truth
                and then `levels` − 1 even steps from there to each corner.
        """

    def costs(self, options: Any) -> Any:
        """For each option and each row: its cost if that row alone changed to that report.

        A ballot changes as a whole, so every row has the same.

        Args:
            options: Reports on a first axis, as `options` gives them.
        """

    def recall(self, key: Hashable, count: int) -> Any:
        """The numbers that it keeps for each row, on a first axis. At first they are 0.

        Unlike `memory`, these serve an elementwise strategy too.

        Args:
            key: A name for them.
            count: How many each row has.
        """

    def remember(self, key: Hashable, notes: Any) -> None:
        """Keep numbers for `recall`.

        Args:
            key: A name for them.
            notes: The numbers, in the shape that `recall` gives.
        """

    def best_response(self, only_if: Any = True) -> Any:
        """Its best report: the standing one if that is as good, within the run's tolerance.

        Args:
            only_if: A test, for each row or for all. Unless it is true on some row, the standing
                report is returned, and nothing is solved.
        """

    def allowed(self, report: Any) -> Any:
        """The allowed report that is nearest to another.

        Args:
            report: Any report.
        """

    def peer(self, name: Hashable) -> "View | None":
        """Another agent's view, or None if it is not in the game.

        Args:
            name: That agent's name.
        """


class Strategy(
    Guarded,
    claims=dict.fromkeys(
        ("strategic", "deterministic", "converges", "elementwise", "defers_to"), ("__call__",)
    ),
):
    """The base of strategies. A plain function of the `View` is a strategy too.

    Its `__call__(view)` returns the agent's next report. Many agents share one strategy, so it
    keeps no state of its own: that goes in `view.memory`.
    """

    #: Whether its agents count in a certificate.
    strategic: bool = True
    #: Whether the report depends on the view and its memory alone. Needed for `cycle` and `rest`.
    deterministic: bool = False
    #: Whether it moves towards its best response, never past it, until it is there. Only then may
    #: `equilibrium` stand in for its play.
    converges: bool = False
    #: Whether one call can serve many agents who move at once. Every value of the view, costs too,
    #: then has an entry for each of their rows, and there is no `name`, `memory` or `peer`. It may
    #: draw one array from `rng`, of the report's shape.
    elementwise: bool = False
    #: Whether all agents that hold this strategy are one player, whose view spans all their rows.
    joint: bool = False
    #: Whether a joint player minimises its pooled cost even if a member loses.
    transfers: bool = False

    def __call__(self, view: View) -> Any:
        """The agent's next report."""
        raise NotImplementedError

    def defers_to(self, memory: Mapping[Any, Any]) -> "AnyStrategy | None":
        """The strategy whose report this one passes on unchanged, if any. For wrappers.

        Args:
            memory: The agent's memory.
        """
        return None


AnyStrategy: TypeAlias = Callable[[View], Any]


def declared(strategy: AnyStrategy, name: str) -> Any:
    """What a strategy says of itself, or the safe default."""
    if name in Strategy._claims:
        return claimed(strategy, name, Strategy)
    return getattr(strategy, name, vars(Strategy)[name])


def rule_in_use(strategy: AnyStrategy, memory: Mapping[Any, Any]) -> AnyStrategy:
    """The strategy that really makes the reports of an agent with this memory."""
    seen = [strategy]
    while (inner := declared(seen[-1], "defers_to")(memory)) is not None:
        if any(inner is earlier for earlier in seen):
            break
        seen.append(inner)
    return seen[-1]


def strategy_name(strategy: AnyStrategy) -> str:
    """The name of a strategy's group in tables and printouts."""
    text = repr(strategy)
    short = type(strategy).__name__ if " at 0x" in text else text.removesuffix("()")
    return getattr(strategy, "__name__", short)


@dataclass(frozen=True)
class Honest(Strategy):
    """Reports the true label. Certificates do not count it."""

    strategic = False
    deterministic = elementwise = True

    def __call__(self, view: View) -> Any:
        return view.label


@dataclass(frozen=True)
class BestResponse(Strategy):
    """Makes the report that serves it best, given everyone else's. It is the default."""

    deterministic = elementwise = True

    def __call__(self, view: View) -> Any:
        return view.best_response()


def is_honest(strategy: AnyStrategy) -> bool:
    """Whether it plays by `Honest`'s rule, so that the loop need not ask it."""
    return keeps(strategy, Honest, "__call__")


def is_best_responder(strategy: AnyStrategy) -> bool:
    """Whether it plays by `BestResponse`'s rule, so that a kernel can take its turns."""
    return keeps(strategy, BestResponse, "__call__")


def reaches_equilibrium(strategy: AnyStrategy) -> bool:
    """Whether its play ends where that of best responders does."""
    return is_best_responder(strategy) or bool(declared(strategy, "converges"))


def conduct(strategy: AnyStrategy, alone: bool) -> str:
    """What its agents do, as a verb for one of them or for several."""
    ending = "s" * alone
    if strategy == BestResponse():
        return f"best-respond{ending}"
    return f"play{ending} {strategy_name(strategy)}"
