"""The commands for scenarios and studies: `list`, `show`, `run`, `replay` and `study`."""

import sys
import tomllib
from argparse import Namespace
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ..reports.contents import RUN_FILES
from ..reports.record import as_json
from ..reports.save import Report
from ..scenarios import Scenario, evolve_scenario, sweep
from ..scenarios.files import builtin_scenarios
from ..scenarios.keys import nearest
from ..scenarios.studies import STUDIES, balkanski_zhu, hossain_shah, open_questions
from ..scenarios.sweeps.sweep import checked_jobs
from ..support.figures import counted
from ..support.folder import Folder
from ..support.printout import Printable
from .output import FAILED, OK, present, working

_RESUME = "The finished runs are stored. Run the same command again to go on."
_NOT_STORED = "Nothing was stored. With --out DIR, a sweep can resume."


def list_all(args: Namespace) -> int:
    """Print each built-in scenario and study, with a line on what it shows."""
    scenarios = {n: tomllib.loads(text)["description"] for n, text in builtin_scenarios().items()}
    if args.json:
        print(as_json({"scenarios": scenarios, "studies": STUDIES}))
        return OK
    width = max(map(len, scenarios))
    print("Scenarios (bestreply run NAME, bestreply show NAME):")
    print(*(f"  {name:<{width}}  {text}" for name, text in scenarios.items()), sep="\n")
    print("\nStudies (bestreply study NAME):")
    print(*(f"  {name:<{width}}  {text}" for name, text in STUDIES.items()), sep="\n")
    return OK


def show(args: Namespace) -> int:
    """Print a built-in scenario's file."""
    _refuse_study(args.name)
    if args.name not in (known := builtin_scenarios()):
        raise ValueError(
            f"no built-in scenario is called {args.name!r}.{nearest(args.name, known)}"
            " `bestreply list` shows them."
        )
    print(known[args.name], end="")
    return OK


def _refuse_study(name: str) -> None:
    """Point to the right command for a study's name."""
    if name in STUDIES:
        raise ValueError(f"{name} is a study of many scenarios. Run: bestreply study {name}")


def run(args: Namespace) -> int:
    """Run a scenario: one game, a sweep or a contest of strategies."""
    _refuse_study(args.scenario)
    checked_jobs(args.jobs, args.cluster)
    scenario = Scenario.load(args.scenario)
    if scenario.evolution or scenario.is_sweep:
        return _run_many(scenario, args)
    if args.cluster is not None:
        raise ValueError("--cluster is for sweeps, and this scenario is a single run")
    return _run_one(scenario, {}, 0, args)


def replay(args: Namespace) -> int:
    """Run one row of a sweep."""
    _refuse_study(args.scenario)
    if odd := [pair for pair in args.at if "=" not in pair]:
        raise ValueError(f"a swept value is written KEY=VALUE, as game.p=3 is; not {odd[0]!r}")
    if args.replication < 0:
        raise ValueError(f"--replication must be at least 0, not {args.replication}")
    at = dict(pair.split("=", 1) for pair in args.at)
    return _run_one(Scenario.load(args.scenario), at, args.replication, args)


def _run_one(scenario: Scenario, at: Mapping[str, str], replication: int, args: Namespace) -> int:
    plan = scenario.plan(at)
    if args.out is not None:
        Folder(args.out, "saved run", RUN_FILES)  # which refuses before the run, not after it
    with working("To see play so far, set max_rounds or max_seconds under [play], and run again."):
        result = scenario.run(at, replication)
    seed, notes = plan.seed(scenario.seed, replication), plan.table.notes() if plan.table else []
    _deliver(scenario, result, notes, args, table=plan.table, seed=seed, loss_q=plan.loss_q)
    return OK


def _run_many(scenario: Scenario, args: Namespace) -> int:
    compute = evolve_scenario if scenario.evolution else sweep
    with working(_NOT_STORED if args.out is None else _RESUME):
        found = compute(scenario, out=args.out, jobs=args.jobs, cluster=args.cluster)
    notes = dict.fromkeys(note for table in scenario.tables for note in table.notes())
    _deliver(scenario, found, [*notes], args)
    return _exit_code(found.counts["error"])


def _deliver(
    scenario: Scenario, result: Printable, notes: list[str], args: Namespace, **origin: Any
) -> None:
    report = Report(result, scenario.description or Path(args.scenario).stem, notes, **origin)
    with redirect_stdout(sys.stderr):  # drawing may call solvers
        written = [] if args.out is None else report.save(args.out)
    if scenario.description and not args.json:
        print(scenario.description)
    present(report, args, written)


def study(args: Namespace) -> int:
    """Run a study, or resume it, and write its tables, figures and page."""
    if args.name not in STUDIES:
        raise ValueError(
            f"no study is called {args.name!r}.{nearest(args.name, STUDIES)}"
            f" There are: {', '.join(STUDIES)}."
        )
    out = args.name + "-quick" * args.quick if args.out is None else args.out
    housing = args.california, args.taipei
    workers = {"jobs": args.jobs, "cluster": args.cluster}
    with working(_RESUME):
        if args.name == "hossain-shah":
            found = hossain_shah(out, args.quick, *housing, **workers)
        elif any(housing):
            raise ValueError("--california and --taipei are for the study hossain-shah")
        else:
            compute = balkanski_zhu if args.name == "balkanski-zhu" else open_questions
            found = compute(out, args.quick, **workers)
    report = Report(found, STUDIES[args.name])
    present(report, args, report.save(out), study=args.name, out=str(Path(out).expanduser()))
    return _exit_code(found.errors)


def _exit_code(errors: int) -> int:
    """Failure, with a word on it, if any run raised."""
    if errors:
        print(
            f"bestreply: {counted(errors, 'run')} failed. The column `error` says why.",
            file=sys.stderr,
        )
    return FAILED if errors else OK
