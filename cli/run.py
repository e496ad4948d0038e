"""`bestreply run` and `bestreply replay`."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from ..reports.record import as_json, run_record
from ..reports.save import RUN_FILES, SWEEP_FILES, write_run_files, write_sweep_files
from ..scenarios import Scenario, sweep
from ..scenarios.sweeps.folder import Folder
from ..scenarios.sweeps.sweep import checked_jobs
from ..scenarios.sweeps.work import single_run
from .catalogue import refuse_study
from .evolution import run_evolution
from .failures import exit_code
from .main import OK
from .output import how_to_resume, working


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


def _title(scenario: Scenario, args: Namespace) -> str:
    return scenario.description or Path(args.scenario).stem


def _run_one(scenario: Scenario, at: Mapping[str, str], replication: int, args: Namespace) -> int:
    plan = scenario.plan(at)
    seed = plan.seed(scenario.seed, replication)
    folder = None if args.out is None else Folder(args.out, RUN_FILES)
    if folder:
        folder.check(launch := single_run(scenario, plan, seed))
    with working("To see play so far, set max_rounds or max_seconds under [play], and run again."):
        result = scenario.run(at, replication)
        record = run_record(result, (), plan.table, seed, plan.play.q, plan.loss_q)
        if folder:
            folder.claim(launch)  # only now: a run that fails or is broken off leaves it free
            write_run_files(result, folder, _title(scenario, args), record, plan.table)
    if args.json:
        print(as_json(record))
    else:
        written = [f"Wrote tables, plots and {folder.path / 'run.html'}."] if folder else []
        print(*filter(None, [scenario.description]), result, *record["notes"], *written, sep="\n")
    return OK


def _run_sweep(scenario: Scenario, args: Namespace) -> int:
    notes = list(dict.fromkeys(note for table in scenario.tables for note in table.notes()))
    stored = args.out is not None
    with working(how_to_resume(stored)):
        folder = Folder(args.out, SWEEP_FILES) if stored else None
        results = sweep(scenario, out=args.out, jobs=args.jobs, cluster=args.cluster)
        runs = sum(results.counts.values())
        if folder:
            notes += write_sweep_files(results, folder, _title(scenario, args), notes)
            reused = runs - results.computed
            notes += [f"{reused:,} runs were already in the store."] * bool(reused)
            notes.append(f"Wrote {folder.path / 'runs.csv'} and its summary.")
            notes.append(f"Its page is {folder.path / 'sweep.html'}.")
    if args.json:
        record: dict[str, object] = {
            "runs": runs,
            "computed": results.computed,
            "counts": results.counts,
        }
        record["notes"] = [*results.notes, *notes]
        summary = results.summary.to_dict("records")
        print(as_json(record | {"axes": results.axes, "summary": summary}))
    else:
        print(*filter(None, [scenario.description]), results, *notes, sep="\n")
    return exit_code(results.counts["error"])
