"""Why a rule could not be played."""

from ...games import NoFit
from ...tables import Table
from ...tables.cells import quoted_list
from ..computed.assessment import Assessment
from ..computed.candidates import Candidate
from ..computed.evidence import agent_names


def why_no_fit(table: Table, candidate: Candidate, found: Assessment) -> str:
    """Why a rule has no fit, by the table's own names."""
    error = found.no_fit
    assert isinstance(error, NoFit)
    rows = list(error.rows)
    if found.arena:
        return "strategic play leads to reports that have no fit"
    if candidate.key == "logistic":
        return "the features separate Yes from No in some rows, so no fit exists"
    if candidate.key == "impartial" and not rows:
        return "it needs at least two agents"
    if candidate.key == "impartial":
        name = agent_names(table).item(table.people.owner[rows[0]])
        who = repr(name) if table.agent else f"row {name}"
        if not error.columns:
            return f"no fit exists without {who}"
        columns = quoted_list([table.features[k] for k in error.columns], 3)
        return f"it predicts {who} from the other agents, who show nothing of {columns}"
    if candidate.key.startswith("trim") and table.people.items is not None:
        item = table.people.items.item(int(table.people.x[rows[0], 0]))
        return f"trimming would leave item {item!r} with no label"
    return str(error)
