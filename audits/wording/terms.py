"""The words that an audit's sentences share."""

import numpy as np

from ...sim import Status
from ...sim.results.statistics import ERROR
from ...support.figures import bracketed, counted, error_name, figure, joined, quoted
from ..computed.evidence import Evidence
from ..computed.trial import FIRM, NOT_PLAYED
from ..computed.verdict import Verdict
from ..computed.worst import Worst

ERROR_NAMES = {"squared": error_name(2), "absolute": error_name(1)}
ERROR_FIELDS = {"squared": "rmse", "absolute": "mae"}


def baseline(audit: Evidence) -> Verdict:
    """The verdict on the rule that the findings describe."""
    return audit.mechanisms[audit.baseline]


def error_in(found: object, loss: str, prefix: str = "") -> float:
    """The `rmse` or `mae` of a result, whichever goes with `loss`. NaN where unknown."""
    value = getattr(found, prefix + ERROR_FIELDS[loss], None)
    return np.nan if value is None else float(value)


def errors(verdict: object, loss: str) -> tuple[float, float]:
    """The honest and the strategic error of a `Verdict` or `HeldOut`. NaN where unknown."""
    return error_in(verdict, loss, "honest_"), error_in(verdict, loss)


def equilibrium_name(verdict: Verdict) -> str:
    """What to call the equilibrium that a rule's strategic figures are of."""
    if verdict.which_equilibrium is None:
        return "equilibrium"
    return "firm equilibrium" if verdict.which_equilibrium == FIRM else "one of many equilibria"


def ending(verdict: Verdict) -> str:
    """How a rule's game ended."""
    rounds = counted(verdict.rounds or 0, "round")
    if verdict.status == Status.EQUILIBRIUM:
        found = equilibrium_name(verdict) if verdict.exact else "no improvement found by search"
        return found if verdict.rounds is None else f"{found} after {rounds}"
    return {
        "cycle": f"went round in a cycle after {rounds}",
        "rest": f"stopped short of an equilibrium after {rounds}",
        "budget": f"had not settled after {rounds}",
        NOT_PLAYED: "not played",
        ERROR: "failed",
    }[verdict.status]


def in_prose(audit: Evidence, verdict: Verdict) -> str:
    """A rule's name inside a sentence."""
    return audit.options.prose[verdict.name]


def agent_called(audit: Evidence, name: object) -> str:
    """An agent inside a sentence."""
    return f"agent {quoted(name)}" if audit.table.agent else f"the agent of row {name}"


def everyone(audit: Evidence) -> str:
    """All the agents, with their number."""
    agents = len(audit.table.people)
    return {1: "the one agent", 2: "both agents"}.get(agents, f"all {agents:,} agents")


def culprits(audit: Evidence, worst: Worst, by_side: bool = True) -> str:
    """Who was strategic in a worst case."""
    if worst.who == "all":
        return everyone(audit)
    if worst.who == "one":
        return f"{agent_called(audit, worst.agents[0])} alone"
    named = bool(audit.table.agent)
    names = [quoted(name) if named else str(name) for name in worst.agents[:4]]
    if worst.count <= 4:
        return f"{'agents' if named else 'the agents of rows'} {joined(names)}"
    some = f"{worst.count:,} of the {len(audit.table.people):,} agents"
    if by_side and worst.predicted_too:
        way = "under" if worst.predicted_too == "low" else "over"
        return f"{some} (those whom the honest fit most {way}estimates)"
    return f"{some} ({'' if named else 'rows '}{', '.join(names[:3])} and {worst.count - 3:,} more)"


def doubts(status: str | None, sampled_rows: int | None) -> list[str]:
    """What a figure from such a game is, unless it is an equilibrium's."""
    parts = ["averaged over unsettled play"] * (status in (Status.BUDGET, Status.CYCLE))
    parts += ["from play that stopped short of an equilibrium"] * (status == Status.REST)
    return [*parts, f"estimated from {sampled_rows:,} rows"] if sampled_rows else parts


def caveat(status: str | None, sampled_rows: int | None) -> str:
    """The same doubts, in brackets."""
    return bracketed(doubts(status, sampled_rows))


def worst_figure(worst: Worst, loss: str) -> str:
    """The error in a worst case, with its caveat."""
    return figure(error_in(worst, loss)) + caveat(worst.status, worst.sampled_rows)


def explained(r_squared: float) -> str:
    """R², with enough digits to tell it from 0 and from 1."""
    if 0.995 <= r_squared < 1:
        return f"{r_squared:.{int(np.ceil(-np.log10(1 - r_squared))) + 1}f}"
    return figure(round(r_squared, 8), 2 if r_squared >= 0.01 else 1)
