"""The table of agents, and the rows that are drawn when a reader picks one."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...sim.results.profile import Profile
from ...support.arrays import Indices
from ..plots.style import Marks, shown
from .columns import long_table, packed, packed_texts
from .harm import harm_alone, resolved_error
from .scene import scene_of

if TYPE_CHECKING:
    import pandas as pd

#: A page holds at most this many agents and as many rows, and this many rows of one agent.
MOST_AGENTS, MOST_OWN_ROWS = 200_000, 1000
_HEADINGS = {
    "gain": "Gain",
    "harm": "Harm of its lies alone",
    "strategy": "Strategy",
    "rows": "Rows",
    "weight": "Weight",
    "mean_lie": "Mean distance from the truth",
    "honest_cost": "Cost if all are honest",
    "cost": "Cost here",
}


class Harm(NamedTuple):
    """The table's `column` of harms: rises from the `honest` value of an `error`, `if_` so."""

    column: str
    error: str
    honest: float
    if_: str


class Subject(NamedTuple):
    """The `result` in which a picked agent is drawn, its `harm`, and the names of the axes.

    `names` are those by which the result knows the table's agents, if not the table's own.
    `caption` goes under the drawing. `known` says which row each is, in columns by heading.
    """

    result: Profile
    harm: Harm
    label: str = "label"
    features: Sequence[str] = ()
    names: np.ndarray | None = None
    caption: str = ""
    known: Mapping[str, np.ndarray] = {}


def agents_of(run: Profile) -> dict[str, Any]:
    """The agents in a run's last state, without the digits that are only the tolerance of play."""
    agents, (honest, here) = run.agents, run.resolved_costs()
    gain = np.where(np.abs(honest - here) > run.cost_noise(), honest - here, 0.0)
    lies = agents["mean_lie"].where(agents["mean_lie"] > run.certificate.tolerance, 0.0)
    harms = harm_alone(run)
    agents = agents.assign(honest_cost=honest, cost=here, gain=gain, mean_lie=lies, harm=harms)
    alone = "If it kept these reports and all the others told the truth"
    harm = Harm("harm", *resolved_error(run, run.honest), alone)
    key = (
        "As they stood at the end. Costs are by each agent's own preference, and a negative gain is"
        f" a loss. An agent's harm is how much the {harm.error} would rise if it kept its reports"
        " and all the others told the truth. A dash was not computed."
    )
    headings = {name: text for name, text in _HEADINGS.items() if name in agents}
    return agent_table(agents, headings, ["gain"], Subject(run, harm), key)


def agent_table(
    agents: "pd.DataFrame",
    headings: dict[str, str],
    by: list[str],
    subject: Subject | None,
    key: str,
) -> dict[str, Any]:
    """The columns `headings`, sorted by `by[0]`. With a `subject`, an agent's rows can be shown.

    Past `MOST_AGENTS` it keeps the highest in each of `by`, and the lowest in the last.
    The `key` tells a reader what the columns mean.
    """
    kept = np.arange(len(agents))
    if len(agents) > MOST_AGENTS:
        ends = [*(-agents[column].to_numpy() for column in by), agents[by[-1]].to_numpy()]
        kept = np.unique(
            [np.argsort(end, kind="stable")[: MOST_AGENTS // len(ends)] for end in ends]
        )
        key += f" Only the {len(kept):,} most affected of the {len(agents):,} agents are here."
    order = kept[np.argsort(-agents[by[0]].to_numpy()[kept], kind="stable")]
    columns = {str(agents.index.name).title(): agents.index.to_series()}
    table = long_table(columns | {text: agents[name] for name, text in headings.items()}, order)
    drawn = None
    if subject:
        harm = subject.harm._asdict() | {"column": 1 + list(headings).index(subject.harm.column)}
        drawn = _rows_by_agent(subject, agents.index.to_numpy(), order) | {"harm": harm}
    return table | {"key": key, "drawn": drawn}


def _rows_by_agent(subject: Subject, called: np.ndarray, order: Indices) -> dict[str, Any]:
    """The result's scene, and the rows of each agent in `order`, one agent after another."""
    import pandas as pd

    result, people = subject.result, subject.result.people
    inside = called if subject.names is None else subject.names
    own, listed = (pd.Index(names, tupleize_cols=False) for names in (people.names, inside))
    position = listed.get_indexer(own)
    scene = scene_of(result, subject.label, subject.features, called[position])
    columns, known = scene.every_row(), dict(subject.known)
    if people.items is not None:
        known["Item"] = people.items[people.x[:, 0].astype(int)]
    if len(columns["x"]) > len(people.y):  # a row for each project
        people = people.split_points()
    rank = np.full(len(called), len(order))
    rank[order] = np.arange(len(order))
    ranks = rank[position[people.owner]]
    sizes = np.bincount(ranks, minlength=len(order) + 1)[:-1]
    rows = np.argsort(ranks, kind="stable")[: sizes.sum()]
    limits = np.arange(1, MOST_OWN_ROWS + 1)
    totals = np.cumsum(len(sizes) - np.searchsorted(np.sort(sizes), limits))
    most = max(int(np.count_nonzero(totals <= MOST_AGENTS)), 1)
    rows = rows[np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes) < most]
    areas = Marks(len(people.y), len(people.y), "rows", people.sample_weight).areas
    if areas is not None:
        columns["weight"] = people.weight
        if "owners" in scene.still:  # its marks are rows, and not means
            columns["radius"] = np.sqrt(areas)
    return {
        "scene": scene.still,
        "frame": scene.frame(result.reports, result.outcome.predictions),
        "notes": [subject.caption, *scene.notes],
        "sizes": packed(sizes),
        "most": most,
        "rows": {name: packed(column[rows]) for name, column in columns.items()},
        "known": [
            [shown(name), (packed if column.dtype.kind in "if" else packed_texts)(column[rows])]
            for name, column in known.items()
        ],
    }
