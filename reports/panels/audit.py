"""What an audit's page has besides its printout and its plots."""

from typing import Any

from ...audits import Audit
from ...audits.games import ACCURATE
from ...audits.rules import agent_names
from ...audits.words import allowed, base_of, error_in, error_words, wish
from ...games import LinearModel
from ...sim import Status
from ...support.arrays import ALL
from ...support.printout import Bullets, Part, Table
from ..plots.audit import feature_names
from ..plots.style import shown
from .agents import Harm, Subject, agent_table
from .columns import number
from .replay import replay

_HEADINGS = {
    "gain_alone": "Could gain alone",
    "gain": "Gain if all are strategic",
    "harm_alone": "Harm done alone",
    "honest_error": "Error if all are honest",
    "error": "Error if all are strategic",
    "rows": "Rows",
}
#: A picked agent's rows are known by their numbers, and by this many features.
_MOST_FEATURES = 6


def audit_panels(audit: Audit) -> dict[str, Any]:
    """The fields of its `Panels`. An anonymous audit has nothing of its agents or rows."""
    conditions = [
        f"{verdict.name}: {each.name}{'' if each.bound is None else f' ({number(each.bound)})'}"
        f" {'applies' if each.applies else 'does not apply'} here. Conditions: {each.conditions}."
        for verdict in audit.mechanisms.values()
        for each in verdict.guarantees
    ]
    meaning = " The error is how far predictions are from the true values, in their own units."
    return {
        "introduction": "An agent is a source of reports. This page shows what agents could do. It"
        " is no evidence that any has misreported." + meaning * (not audit.table.total),
        "folded": {
            "The guarantees and their conditions": [Bullets(conditions)] * bool(conditions),
            "How the fitted formula would change in the worst case": _coefficients(audit),
        },
        "agents": _agents(audit) if audit.named else None,
        "replay": _play(audit),
    }


def _agents(audit: Audit) -> dict[str, Any]:
    table, base, headings = audit.table, base_of(audit), dict(_HEADINGS)
    if not table.agent:
        del headings["rows"]
    if base.status != Status.EQUILIBRIUM:
        headings |= {"gain": "Gain, unsettled", "error": "Error, unsettled"}
    error, subject = error_words(audit), None
    if audit.result is not None:
        honest, rows = (
            error_in(audit, base, "honest_"),
            ALL if audit.sample is None else audit.sample,
        )
        harm = Harm("harm_alone", error, honest, "If it alone made its best report")
        caption = f"Its simulated reports, if all agents want {wish(audit)}."
        known = {} if table.total else {"Row": table.rows[rows]}
        known |= dict(zip(table.features[:_MOST_FEATURES], table.people.x[rows].T, strict=False))
        axes = table.label, feature_names(audit)
        subject = Subject(audit.result, harm, *axes, table.people.names, caption, known)
    gain = "a cut in that error" if audit.motive == ACCURATE else "a move the way that it wants"
    key = (
        f"{base.name}, if agents want {wish(audit)} and {allowed(audit)}. An agent's error is on"
        f" its own rows, and a gain is {gain}. Harm is a rise in the error on all rows. “Alone”"
        " means that all the others stay honest."
    )
    return agent_table(audit.agents, headings, ["gain_alone", "harm_alone", "gain"], subject, key)


def _play(audit: Audit) -> dict[str, Any] | None:
    table, run, base = audit.table, audit.play, base_of(audit)
    if not run or not run.moves:
        return None
    notes = [
        f"{base.name}. All agents take turns to make their best report. On the way, the error may"
        " pass the worst case above, which counts only where play ends.",
    ]
    if run is not audit.result and (run.status is not Status.EQUILIBRIUM or base.which_equilibrium):
        notes.append("The figures above were solved directly, and this play may end elsewhere.")
    return replay(run, table.label, feature_names(audit), agent_names(table, run.people), notes)


def _coefficients(audit: Audit) -> list[Part]:
    """The baseline's, fitted to the truth and to the reports."""
    worst, scaled = audit.worst_result, audit.rules[audit.baseline].scaled
    if worst is None or scaled or len(worst.people.y) < len(audit.table.rows):
        return []
    if not isinstance(bent := worst.model, LinearModel):
        return []
    honest = worst.fit_to(worst.people.y)
    rows = list(zip(audit.table.features, honest.weights, bent.weights, strict=False))
    rows += [("(constant)", honest.intercept, bent.intercept)] * audit.menu.intercept
    cells = [(shown(name, 120), number(a), number(b)) for name, a, b in rows]
    return [Table(["Weight of", "Fit to the truth", "Fit to the reports"], cells)]
