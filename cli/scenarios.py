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
from ..scenarios.files.values import Place, with_value
from ..scenarios.keys import nearest, spelling
from ..scenarios.studies import STUDIES, balkanski_zhu, hossain_shah, open_questions
from ..scenarios.sweeps.sweep import checked_jobs
from ..support.figures import counted
from ..support.folder import Folder
from ..support.printout import Printable
from .output import FAILED, OK, present, working

_RESUME = "The finished runs are stored. Run the same command again to go on."
_NOT_STORED = "Nothing was stored. With --out DIR, a sweep can resume."
#: The scenarios that `list` shows first, by heading. All others are the papers' examples.
_FIRST = {
    "Start with": (
        *("tug-of-war", "honest-vs-strategic", "does-lying-win", "mean-cycle", "meeting-point"),
        *("divide-a-fund", "stake-weighted-vote"),
    ),
    "Other rules and behaviours": (
        *("huber-threshold", "logistic-shares", "advice-error", "imitators", "three-behaviours"),
        "timed-events",
    ),
}


def list_all(args: Namespace) -> int:
    """Print each built-in scenario and study, with a line on what it shows."""
    scenarios = {n: tomllib.loads(text)["description"] for n, text in builtin_scenarios().items()}
    if args.json:
        print(as_json({"scenarios": scenarios, "studies": STUDIES}))
        return OK
    width = max(map(len, scenarios))
    groups = {title: {n: scenarios.pop(n) for n in names} for title, names in _FIRST.items()}
    groups["The papers' theorems and small examples"] = scenarios
    groups["Studies (bestreply study NAME)"] = STUDIES
    print("Scenarios (bestreply run NAME [KEY=VALUE ...], bestreply show NAME)")
    for title, group in groups.items():
        print(f"\n{title}:", *(f"  {n:<{width}}  {text}" for n, text in group.items()), sep="\n")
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


def _loaded(args: Namespace) -> Scenario:
    """The scenario that `run` or `replay` was given."""
    _refuse_study(args.scenario)
    if args.paper and args.out is None:
        raise ValueError("--paper writes files, so it needs --out DIR")
    return Scenario.load(args.scenario)


def run(args: Namespace) -> int:
    """Run a scenario: one game, a sweep or a contest of strategies."""
    checked_jobs(args.jobs, args.cluster)
    scenario = _changed(_loaded(args), _pairs(args.at), args.scenario)
    if scenario.evolution or scenario.is_sweep:
        return _run_many(scenario, args)
    if args.cluster is not None:
        raise ValueError("--cluster is for sweeps, and this scenario is a single run")
    return _run_one(scenario, {}, 0, args)


def replay(args: Namespace) -> int:
    """Run one row of a sweep."""
    if args.replication < 0:
        raise ValueError(f"--replication must be at least 0, not {args.replication}")
    scenario, pairs = _loaded(args), _pairs(args.at)
    at = {
        key: text for key, text in pairs.items() if key in scenario.axes or f"sweep.{key}" in pairs
    }
    changes = {key: text for key, text in pairs.items() if key not in at}
    return _run_one(_changed(scenario, changes, args.scenario), at, args.replication, args)


def _pairs(words: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for key, equals, text in (word.partition("=") for word in words):
        if not (key and equals):
            raise ValueError(f"a value is written KEY=VALUE, as game.p=3 is; not {key + text!r}")
        if spelling(key) in pairs:
            raise ValueError(f"{key} is given twice. To sweep it, write sweep.{key}=[1,2]")
        pairs[spelling(key)] = text
    return pairs


def _changed(scenario: Scenario, changes: Mapping[str, str], source: str) -> Scenario:
    """The scenario with new values for some keys. A key that is given one is no longer swept."""
    if not changes:
        return scenario
    told = ", ".join(f"{key}={text}" for key, text in changes.items())
    data = scenario.as_dict()
    data["description"] = f"{Path(source).stem}, with {told}"
    for key in sorted(changes):  # a table comes before the keys inside it
        table, _, inner = key.partition(".")
        if table not in (*data, "evolution"):
            raise ValueError(
                f"{key} must start with one of {', '.join(data)}, as game.p does."
                + nearest(table, data)
            )
        data["sweep"] = {axis: values for axis, values in data["sweep"].items() if axis != key}
        path = [table, inner] if table == "sweep" else key.split(".")
        data = with_value(data, path, _value(changes[key]), Place())
    for axis in data["sweep"]:
        for key in changes:
            if f"{key}.".startswith(f"{axis}."):
                raise ValueError(f"{key} would be ignored, since {axis} is swept")
    return Scenario(**data, folder=scenario._place.folder)


def _value(text: str) -> Any:
    """A value as a scenario file has it, but text needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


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
        written = [] if args.out is None else report.save(args.out, args.paper)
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
    written = report.save(out, args.paper)
    present(report, args, written, study=args.name, out=str(Path(out).expanduser()))
    return _exit_code(found.errors)


def _exit_code(errors: int) -> int:
    """Failure, with a word on it, if any run raised."""
    if errors:
        print(
            f"bestreply: {counted(errors, 'run')} failed. The column `error` says why.",
            file=sys.stderr,
        )
    return FAILED if errors else OK
