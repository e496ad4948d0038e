"""What an audit's page has besides its printout and its plots."""

from typing import Any

from ...audits import Audit
from ...audits.computed.evidence import agent_names
from ...audits.wording.comparison import comparison
from ...audits.wording.terms import ERROR_NAMES, error_in
from ...games import LinearModel
from ...sim import Status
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


def introduction(audit: Audit) -> str:
    """The page's terms, for a reader who has met none of them."""
    return (
        "An agent is a source of rows. A strategic one reports whatever serves it: it may want the"
        " predictions for its own rows to be accurate, lower or higher. The"
        f" {ERROR_NAMES[audit.mechanisms[audit.baseline].loss]} is how far predictions are from the"
        " true values, in the table's own units. This page shows what agents could do. It is no"
        " evidence that any has misreported."
    )


def agents(audit: Audit) -> dict[str, Any]:
    """The table of agents, under the baseline."""
    table, base, headings = audit.table, audit.mechanisms[audit.baseline], dict(_HEADINGS)
    if not table.agent:
        del headings["rows"]
    if base.status != Status.EQUILIBRIUM:
        headings |= {"gain": "Gain, unsettled", "error": "Error, unsettled"}
    error, subject = ERROR_NAMES[base.loss], None
    if audit.result is not None:
        honest = error_in(base, base.loss, "honest_")
        harm = Harm("harm_alone", error, honest, "If it alone made its best report")
        caption = "Its simulated reports, if all agents are strategic and want accuracy."
        names = table.people.names
        subject = Subject(audit.result, harm, table.label, feature_names(audit), names, caption)
    key = (
        f"{base.name}, if agents want accuracy. An agent's error is the {error} on its own rows. A"
        " gain is a cut in that error, and a negative gain is a loss. Harm is a rise in the error"
        " on all rows. “Alone” means that all the others stay honest."
    )
    return agent_table(audit.agents, headings, ["gain_alone", "harm_alone", "gain"], subject, key)


def play(audit: Audit) -> dict[str, Any] | None:
    """The replay of the baseline's game, if anyone moved."""
    import pandas as pd

    table, run, base = audit.table, audit.play, audit.mechanisms[audit.baseline]
    if not run or not run.moves:
        return None
    notes = [f"{base.name}. Agents who want accuracy take turns to make their best report."]
    if run is not audit.result and run.status is not Status.EQUILIBRIUM:
        notes.append("This play was stopped early.")
        notes.append("The figures above do not rest on it: they were solved directly.")
    if base.which_equilibrium == "firm":
        notes.append("This play may end at a milder equilibrium.")
        notes.append("The figures above are those of the firm one.")
    played = pd.Index(table.people.names).get_indexer(pd.Index(run.people.names))
    return replay(run, table.label, feature_names(audit), agent_names(table)[played], notes)


def small_print(audit: Audit) -> dict[str, list[Part]]:
    """What few readers need, by heading."""
    columns = "Rule", "Guarantee", "Game"
    rules = Table(columns, [[row[column] for column in columns] for row in comparison(audit)])
    conditions = [
        f"{verdict.name}: {each.name}{'' if each.bound is None else f' ({number(each.bound)})'}"
        f" {'applies' if each.applies else 'does not apply'} here. Conditions: {each.conditions}."
        for verdict in audit.mechanisms.values()
        for each in verdict.guarantees
    ]
    return {
        "The guarantees and their conditions": [rules, Bullets(conditions)],
        "How the fitted formula would change": _weights(audit),
    }


def _weights(audit: Audit) -> list[Part]:
    """The baseline's coefficients, fitted to the truth and to the reports."""
    if audit.result is None or audit.mechanisms[audit.baseline].sampled_rows:
        return []
    if audit.options.scaled or not isinstance(bent := audit.result.model, LinearModel):
        return []
    honest = audit.result.fit_to(audit.result.people.y)
    rows = list(zip(audit.table.features, honest.weights, bent.weights, strict=False))
    if honest.intercept or bent.intercept:
        rows.append(("(constant)", honest.intercept, bent.intercept))
    cells = [(shown(name, 120), number(a), number(b)) for name, a, b in rows]
    return [Table(["Weight of", "Fit to the truth", "Fit to the reports"], cells)] * bool(cells)
