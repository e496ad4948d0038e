"""`bestreply run`, for a scenario with an `[evolution]` table."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

from ..reports.record import as_json
from ..reports.save import EVOLUTION_FILES, write_evolution_files
from ..scenarios import Evolution, Scenario, evolve_scenario
from ..scenarios.sweeps.folder import Folder
from .failures import exit_code
from .output import how_to_resume, working


def run_evolution(scenario: Scenario, args: Namespace) -> int:
    """Let the strategies compete, and print which win."""
    notes = []
    with working(how_to_resume(args.out is not None)):
        folder = None if args.out is None else Folder(args.out, EVOLUTION_FILES)
        found = evolve_scenario(scenario, out=args.out, jobs=args.jobs, cluster=args.cluster)
        if folder:
            notes = write_evolution_files(found, folder)
            reused = sum(found.counts.values()) - found.computed
            notes += [f"{reused:,} runs were already in the store."] * bool(reused)
            notes.append(f"Wrote {folder.path / 'payoffs.csv'} and the files beside it.")
    if args.json:
        print(as_json(_record(found) | {"notes": [*found.notes, *notes]}))
    else:
        print(*filter(None, [scenario.description]), found, *notes, sep="\n")
    return exit_code(found.counts["error"])


def _record(found: Evolution) -> dict[str, Any]:
    facts = ("agents", "fees", "strength", "cost_name", "listed", "exact", "every_mix")
    facts_of_runs = ("replications", "computed", "counts")
    record = {key: getattr(found, key) for key in (*facts, *facts_of_runs, "brackets")}
    record |= {"runs": sum(found.counts.values()), "least_fee": None}
    with suppress(ValueError):  # no strategy is honest
        record["least_fee"] = found.least_fee()._asdict()
    tables = ("payoffs", "stable", "undecided", "invasions")
    return record | {key: getattr(found, key).to_dict("records") for key in tables}
