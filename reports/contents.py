"""What each kind of result has besides its printout: tables, figures, panels and a record."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial, singledispatch
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..audits import Audit
from ..scenarios import Evolution, Results, Tuning
from ..scenarios.studies import Findings
from ..scenarios.sweeps.printout import beside_axes, scales_of, shown_measures
from ..sim import (
    BayesNash,
    Card,
    Equilibria,
    Finding,
    ImprovementGraph,
    Influence,
    Manipulation,
    Played,
    Run,
    WorstCase,
)
from ..sim.analysis.examining.card import WORST
from ..sim.analysis.examining.worst_case import instance_text
from ..sim.results.profile import Profile
from ..support.figures import figure
from ..tables import Table
from .page import Panels
from .panels.agents import agents_of
from .panels.audit import audit_panels
from .panels.columns import long_table
from .panels.replay import replay
from .plots.audit import audit_figures
from .plots.equilibria import plot_equilibria
from .plots.evolution import plot_evolution
from .plots.fit import plot_fit
from .plots.graph import plot_improvement_graph
from .plots.influence import plot_influence
from .plots.learning import plot_shares
from .plots.play import phases_of, plot_gap, plot_orbit, plot_reports
from .plots.style import Figure, shown
from .plots.sweeps import plot_chart, plot_measure
from .plots.tuning import plot_tuning
from .plots.witness import plot_trade_off, plot_witness
from .record import evolution_record, run_record, sweep_record, tuning_record

if TYPE_CHECKING:
    import pandas as pd


class Contents(NamedTuple):
    """What is shown of a result. Whatever takes work is a function, called only if it is wanted.

    Attributes:
        name: The stem of its page and its JSON. By default, from the name of its class.
        figures: Its plots, by the stems of their files.
        tables: Its DataFrames, likewise.
        panels: The rest of its page.
        record: Its JSON. By default, its public fields and its printout.
        notes: What a reader of its page or its files must know of them.
        title: The line above its page's finding. By default, from its name.
    """

    name: str = ""
    figures: Mapping[str, Figure] = {}
    tables: Callable[[], Mapping[str, "pd.DataFrame"]] = dict
    panels: Callable[[], Panels] = Panels
    record: Callable[[], dict[str, Any]] | None = None
    notes: Sequence[str] = ()
    title: str = ""


@singledispatch
def contents_of(result: object) -> Contents:
    """A result with no entry below has a page and JSON all the same, from its printout."""
    return Contents()


@contents_of.register
def _bayes_nash(_: BayesNash) -> Contents:
    return Contents(title="Bayes–Nash equilibrium")


@contents_of.register
def _witness(witness: WorstCase | Manipulation) -> Contents:
    name = "worst-case" if isinstance(witness, WorstCase) else "lie"
    return Contents(name, {name: Figure(partial(plot_witness, witness))})


@contents_of.register
def _search_for_lies(found: Finding) -> Contents:
    return _witness(found.witness) if found.witness else Contents("lie")


@contents_of.register
def _graph(graph: ImprovementGraph) -> Contents:
    figures = {"graph": Figure(partial(plot_improvement_graph, graph))}
    facts = ("equilibria", "price_of_anarchy", "price_of_stability")
    return Contents("graph", figures, record=lambda: {key: getattr(graph, key) for key in facts})


@contents_of.register
def _equilibria(found: Equilibria) -> Contents:
    figures = {"equilibria": Figure(partial(plot_equilibria, found))}
    return Contents("equilibria", figures, lambda: {"outcomes": found.table}, record=found.to_dict)


@contents_of.register
def _influence(found: Influence) -> Contents:
    def tables() -> dict[str, "pd.DataFrame"]:
        quick = found.people.items is not None and found.game.mechanism.separable
        items = {"items": found.by_item} if quick else {}
        return {"influence": found.table, "lies": found.lies, **items}

    figures = {"influence": Figure(partial(plot_influence, found))}
    return Contents("influence", figures, tables, record=found.to_dict)


@contents_of.register
def _card(card: Card) -> Contents:
    lies = {
        "lie": (card.lie, "By one agent, while the rest tell the truth."),
        "pair": (card.pair_lie, "By a pair, of whom one gains and neither loses."),
    }
    figures = {
        name: Figure(partial(plot_witness, found.witness), caption)
        for name, (found, caption) in lies.items()
        if found.witness
    }
    if max(card.trade_off.get(card.name, [math.inf])) < math.inf:
        caption = "Lower and further left is better."
        figures["trade-off"] = Figure(partial(plot_trade_off, card), caption)
    drawn = set()  # an instance that is the worst in several ways is drawn once
    for key, case in card.worst.items():
        if case and (text := instance_text(case.game, case.people, case.reports)) not in drawn:
            drawn.add(text)
            outcome = case.outcome
            caption = (
                f"{WORST[key]}. {text} The {outcome.risk_words} is {figure(outcome.risk)}, against"
                f" {figure(round(outcome.optimal_risk or 0, 15))} for the best {outcome.benchmark}."
            )
            figures[key.replace(" ", "-")] = Figure(partial(plot_witness, case), caption)
    return Contents("rule", figures, record=card.to_dict)


@contents_of.register
def _audit(audit: Audit) -> Contents:
    def tables() -> dict[str, "pd.DataFrame"]:
        return {"agents": audit.agents} if audit.named else {}

    def panels() -> Panels:
        return Panels(**audit_panels(audit))

    return Contents("audit", audit_figures(audit), tables, panels, audit.as_dict)


@contents_of.register
def _evolution(found: Evolution) -> Contents:
    def tables() -> dict[str, "pd.DataFrame"]:
        return {name: getattr(found, name) for name in ("payoffs", "switches", "invasions", "runs")}

    figures = {"evolution": Figure(partial(plot_evolution, found))}
    return Contents("evolution", figures, tables, record=partial(evolution_record, found))


@contents_of.register
def _tuning(found: Tuning) -> Contents:
    keys = enumerate(found.best, 1)
    figures = {f"search-{k}": Figure(partial(plot_tuning, found, key)) for k, key in keys}
    tables = {"trials": found.trials, "fresh": found.fresh.runs}
    return Contents("tuning", figures, lambda: tables, record=partial(tuning_record, found))


@contents_of.register
def _study(found: Findings) -> Contents:
    figures = {name: Figure(partial(plot_chart, chart)) for name, chart in found.charts.items()}
    record = {
        "sweeps": {name: r.counts | {"computed": r.computed} for name, r in found.sweeps.items()},
        "tables": [f"{name}.csv" for name in found.tables],
        "figures": [f"{name}.png" for name in found.charts],
        "notes": found.notes,
    }
    return Contents("study", figures, lambda: found.tables, record=lambda: record)


#: The files of every saved run.
RUN_FILES = ("run.html", "run.json", "rows.csv", "agents.csv", "fit.png")
_GAP = (
    "The gap is the largest move that any strategic agent would still make if it had full"
    " influence, with its predictions following its reports one for one. For an agent with one"
    " row who lies for free, that is the distance from its prediction to the one it wants, as"
    " far as the bounds allow. It is 0 at an equilibrium."
)


@contents_of.register
def _run(
    run: Profile, table: Table | None = None, seed: int | None = None, loss_q: float | None = None
) -> Contents:
    """A run alone does not know its `table`, or the `seed` and `loss_q` of its scenario."""
    _ = run.certificate, run.average  # a printout starts no long work, but uses what is known
    played = run if isinstance(run, Played) else None
    phases = phases_of(played) if played else ()
    figures = {"fit": Figure(partial(plot_fit, run), "In the last phase." * (len(phases) > 1))}
    if played and played.moves:
        caption = "Each line is one reported number."
        figures["reports"] = Figure(partial(plot_reports, played), caption)
        figures["gap"] = Figure(partial(plot_gap, played), _GAP)
        if any(phase.cycle for phase in phases):
            caption = "Play returns to these states for ever."
            figures["orbit"] = Figure(partial(plot_orbit, played), caption)
        if any(phase.shares.nunique().max() > 1 for phase in phases):
            caption = "An imitator counts under the strategy that it took up."
            figures["shares"] = Figure(partial(plot_shares, played), caption)

    def tables() -> dict[str, "pd.DataFrame"]:
        of_play = {"trace": played.trace, "history": played.history} if played else {}
        return {"rows": _rows(run, table), "agents": run.agents, **of_play}

    def panels() -> Panels:
        return Panels(
            agents=agents_of(run), replay=replay(played) if played and played.moves else None
        )

    cut_short = not all(phase.trace_complete for phase in phases)
    notes = ["The trace holds only the first moves of this long run."] * cut_short
    record = partial(run_record, run, table, seed, loss_q)
    return Contents("run", figures, tables, panels, record, notes)


def _rows(result: Profile, table: Table | None) -> "pd.DataFrame":
    import pandas as pd

    people, (lo, hi) = result.people.split_points(), result.bounds
    columns = {
        "agent": people.names[people.owner],
        "label": people.y,
        "report": result.reports,
        "lo": lo,
        "hi": hi,
        "honest_prediction": result.honest.predictions,
        "prediction": result.outcome.predictions,
    }
    if people.sample_weight is not None:
        columns["weight"] = people.weight
    had_events = isinstance(result, Run) and len(result.phases) > 1  # which may renumber the rows
    if table and not had_events:
        columns["table_row"] = table.rows.repeat(result.people.dimensions or 1)
    rows = pd.DataFrame({name: np.ravel(column) for name, column in columns.items()})
    if width := result.people.dimensions:
        names = result.people.coordinates
        rows.insert(1, "coordinate", np.tile(names or range(width), len(result.people)))
        rows.index //= width
    return rows.rename_axis("row")


_MOST_PLOTS = 12
#: The headings of a sweep's counts of runs.
_ENDINGS = {
    "equilibrium": "At equilibrium",
    "cycle": "Cycled",
    "rest": "At rest",
    "budget": "Cut short",
    "error": "Failed",
    "done": "Done",
}
#: The heading and the meaning of each main measure of a game.
_MEANINGS = {
    "ratio": ("Ratio", "The error after play, over the least possible. At 1, nothing is lost."),
    "held_out_risk": ("Held-out risk", "The error after play, on rows that the rule did not fit."),
    "moves": ("Moves", "How many times an agent changed its reports."),
    "honest_loss": ("Honest agents' loss", "What the honest lose, against all-honest play."),
    "strategic_gain": (
        "Strategic agents' gain",
        "What the strategic gain, against all-honest play.",
    ),
}


@contents_of.register
def _sweep(results: Results) -> Contents:
    if not any(results.counts.values()):
        raise ValueError("this sweep has no finished runs to show")
    summary, games = results.summary, results._of_games
    if games:
        words = {beside_axes(name, results.axes): pair for name, pair in _MEANINGS.items()}
        words = {m: words[m] for m in words if f"{m}_low" in summary and summary[m].notna().any()}
    else:
        words = {name: (shown(name), "") for name in shown_measures(summary, results._rows.kind)}
    plotted = [name for name in words if results.axes and summary[name].fillna(0).any()]
    figures, notes = {}, []
    for k, measure in enumerate(plotted[:_MOST_PLOTS], 1):
        stem = re.sub(r"\W", "_", measure[:50], flags=re.ASCII).lower()
        stem += "" if stem and stem == measure else f"-{k}"
        figures[stem] = Figure(partial(plot_measure, results, measure), words[measure][1])
    if left := ", ".join(plotted[_MOST_PLOTS:]):
        notes.append(f"No plot of {left} was drawn: there is room for {_MOST_PLOTS}.")

    def tables() -> dict[str, "pd.DataFrame"]:
        return {"runs": results.runs, "summary": summary}

    def panels() -> Panels:
        names = {measure: name for measure, (name, _) in words.items()}
        return Panels(points=_points(results, names, scales_of(summary) if games else [""]))

    return Contents("sweep", figures, tables, panels, partial(sweep_record, results), notes)


def _points(results: Results, names: dict[str, str], scales: list[str]) -> dict[str, Any]:
    """A row for each grid point, with the measures that have `names`."""
    import pandas as pd

    summary = results.summary
    columns = {key: summary[key] for key in results.axes}
    headings = {"runs": "Runs"} | {s: _ENDINGS[s] for s, n in results.counts.items() if n}
    for measure, name in names.items():
        headings[measure] = name
        if summary[f"{measure}_low"].notna().any():
            headings |= {f"{measure}_low": f"{name}: low", f"{measure}_high": f"{name}: high"}
        if measure == "ratio" and "bound_low" in summary and summary["bound"].notna().any():
            headings["bound"] = "Proved bound"
    for key, heading in headings.items():
        columns[f"{heading} ({key})" if heading in columns else heading] = summary[key]
    scale = scales[0]
    if len({*scales}) > 1:
        columns["Scale of the row"] = pd.Series(scales)
        scale = "The rows are on different scales, which the last column names."
    means = "Each measure is the mean over the runs that did not fail, and low to high is its 95%"
    table = long_table(columns, np.arange(len(summary)), len(results.axes), digits=5)
    return table | {"key": f"{means} interval. {scale}"}
