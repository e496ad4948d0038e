"""`bestreply run` and `bestreply replay`."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..scenarios import Scenario, sweep, write_table
from ..scenarios.files.plan import Plan
from ..scenarios.sweeps.folder import Folder
from ..scenarios.sweeps.rows import row_of
from ..scenarios.sweeps.sweep import TABLES, checked_jobs
from ..scenarios.sweeps.work import single_run
from ..sim import Phase, Run, Solution, evaluate
from .catalogue import refuse_study
from .evolution import run_evolution
from .failures import exit_code
from .figures import SWEEP_FIGURES, draw_sweep
from .main import OK
from .output import as_json, how_to_resume, working

_RUN_FILES = (
    "run.json",
    "run.html",
    "rows.csv",
    "agents.csv",
    "trace.csv",
    "history.csv",
    "fit.png",
    "reports.png",
    "gap.png",
    "orbit.png",
    "shares.png",
)


def run(args: Namespace) -> int:
    """Run a scenario: one game, or a sweep."""
    refuse_study(args.scenario)
    checked_jobs(args.jobs, args.cluster)
    scenario = Scenario.load(args.scenario)
    if scenario.evolution:
        return run_evolution(scenario, args)
    if scenario.is_sweep:
        return _run_sweep(scenario, args)
    if args.cluster is not None:
        raise ValueError("--cluster is for sweeps, and this scenario is a single run")
    return _run_one(scenario, {}, 0, args)


def replay(args: Namespace) -> int:
    """Run one row of a sweep."""
    refuse_study(args.scenario)
    if odd := [pair for pair in args.at if "=" not in pair]:
        raise ValueError(f"a swept value is written KEY=VALUE, as game.p=3 is; not {odd[0]!r}")
    if args.replication < 0:
        raise ValueError(f"--replication must be at least 0, not {args.replication}")
    at = dict(pair.split("=", 1) for pair in args.at)
    return _run_one(Scenario.load(args.scenario), at, args.replication, args)


def _run_one(scenario: Scenario, at: Mapping[str, str], replication: int, args: Namespace) -> int:
    plan = scenario.plan(at)
    seed = plan.seed(scenario.seed, replication)
    folder = None if args.out is None else Folder(args.out, _RUN_FILES)
    if folder:
        folder.check(launch := single_run(scenario, plan, seed))
    with working("To see play so far, set max_rounds or max_seconds under [play], and run again."):
        result = scenario.run(at, replication)
        row = row_of(result, plan.play.q, plan.loss_q)
        notes = plan.table.notes() if plan.table else []
        if row["q"] != result.outcome.q and row["ratio"] is not None:
            notes.append(f"At q = {row['q']:g}, the ratio is {row['ratio']:.5f}.")
        left_out = plan.table.left_out if plan.table else 0
        record = _record(result, row) | {"seed": seed, "left_out": left_out, "notes": notes}
        if folder:
            folder.claim(launch)  # only now: a run that fails or is broken off leaves it free
            with folder.drafts() as drafts:
                (drafts / "run.json").write_text(as_json(record) + "\n")
                title = scenario.description or Path(args.scenario).stem
                _write_run(result, plan, drafts, title, notes)
    if args.json:
        print(as_json(record))
    else:
        written = [f"Wrote tables, plots and {folder.path / 'run.html'}."] if folder else []
        print(*filter(None, [scenario.description]), result, *notes, *written, sep="\n")
    return OK


def _record(result: Run | Solution, row: dict[str, Any]) -> dict[str, Any]:
    record: dict[str, Any] = dict(
        row, mechanism=repr(result.game.mechanism), bounds_rule=row["bounds"]
    )
    ends = record.pop("bounds_lo"), record.pop("bounds_hi")
    record["bounds"] = None if row["bounds"] == "none" else ends
    record["certificate"] = str(result.certificate)
    if isinstance(result, Run):
        record["period"] = result.cycle.period if result.cycle else None
        record["phases"] = [_phase_record(phase, row["q"]) for phase in result.phases]
    return record


def _phase_record(phase: Phase, q: float | None) -> dict[str, Any]:
    outcome = phase.outcome if q is None else evaluate(phase.game, phase.people, phase.reports, q)
    facts = {key: getattr(phase, key) for key in ("cause", "began", "status", "rounds", "moves")}
    return facts | {key: getattr(outcome, key) for key in ("ratio", "risk_name", "benchmark")}


def _write_run(
    result: Run | Solution, plan: Plan, folder: Path, title: str, notes: list[str]
) -> None:
    import numpy as np
    import pandas as pd

    from ..reports import save_run_plots, write_run_page

    people, (lo, hi) = result.people.by_coordinate(), result.bounds
    rows = {
        "agent": people.names[people.owner],
        "label": people.y,
        "report": result.reports,
        "lo": lo,
        "hi": hi,
        "honest_prediction": result.honest.predictions,
        "prediction": result.outcome.predictions,
    }
    if plan.table and not plan.events:  # events may renumber the rows
        rows["table_row"] = plan.table.rows
    table = pd.DataFrame({name: np.ravel(column) for name, column in rows.items()})
    if width := result.people.dimensions:
        table.insert(1, "coordinate", table.index % width)
        table.index //= width
    write_table(table.rename_axis("row"), folder / "rows.csv")
    write_table(result.agents, folder / "agents.csv")
    if isinstance(result, Run):
        write_table(result.trace, folder / "trace.csv")
        write_table(result.history, folder / "history.csv")
        if not result.trace_complete:
            notes.append("The trace holds only the first moves of this long run.")
    save_run_plots(result, folder)
    write_run_page(result, folder / "run.html", title, notes)


def _run_sweep(scenario: Scenario, args: Namespace) -> int:
    notes = list(dict.fromkeys(note for table in scenario.tables for note in table.notes()))
    stored = args.out is not None
    with working(how_to_resume(stored)):
        folder = Folder(args.out, [*TABLES, *SWEEP_FIGURES]) if stored else None
        results = sweep(scenario, out=args.out, jobs=args.jobs, cluster=args.cluster)
        runs = sum(results.counts.values())
        if folder:
            with folder.drafts(SWEEP_FIGURES) as drafts:
                title = scenario.description or Path(args.scenario).stem
                notes += draw_sweep(results, drafts, title, notes)
            reused = runs - results.computed
            notes += [f"{reused:,} runs were already in the store."] * bool(reused)
            notes.append(f"Wrote {folder.path / 'runs.csv'} and its summary.")
            notes.append(f"Its page is {folder.path / 'sweep.html'}.")
    if args.json:
        record = {"runs": runs, "computed": results.computed, "counts": results.counts}
        summary = results.summary.to_dict("records")
        print(as_json(record | {"axes": results.axes, "summary": summary, "notes": notes}))
    else:
        print(*filter(None, [scenario.description]), results, *notes, sep="\n")
    return exit_code(results.counts["error"])
