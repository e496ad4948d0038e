"""`bestreply list` and `bestreply show`."""

import tomllib
from argparse import Namespace

from ..reports.record import as_json
from ..scenarios.files import builtin_scenarios
from ..scenarios.files.values import nearest
from ..scenarios.studies import STUDIES
from .main import OK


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
    refuse_study(args.name)
    if args.name not in (known := builtin_scenarios()):
        raise ValueError(
            f"no built-in scenario is called {args.name!r}.{nearest(args.name, known)}"
            " `bestreply list` shows them."
        )
    print(known[args.name], end="")
    return OK


def refuse_study(name: str) -> None:
    """Point to the right command for a study's name."""
    if name in STUDIES:
        raise ValueError(f"{name} is a study of many scenarios. Run: bestreply study {name}")
