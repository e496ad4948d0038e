"""Simulate learning from self-interested data sources.

The everyday names are here. All others are in the sub-packages `games`, `agents`, `sim`,
`scenarios` and `reports`. Each is loaded on first use.

Example:
    >>> from bestreply import Game, LpRegression, Population, Simulator
    >>> game = Game(LpRegression(p=2), bounds=(0, 1))
    >>> run = Simulator(game, Population([0.4, 0.5])).run()
    >>> print(run.status, run.reports.round(6))
    equilibrium [0. 1.]
"""

import importlib
import typing

if typing.TYPE_CHECKING:
    from . import agents, games, reports, scenarios, sim
    from .agents import Agent, BestResponse, Honest, Population, Strategy
    from .games import Game, LpRegression, Regression
    from .reports import explore, save_results
    from .scenarios import Scenario, audit, compare, evolve, read_table, sweep, synthetic, tune
    from .sim import (
        Simulator,
        bayes_nash,
        certify,
        equilibria,
        equilibrium,
        evaluate,
        examine,
        influence,
        stability,
        worst_case,
    )

    __version__: str

__all__ = [
    "Agent",
    "BestResponse",
    "Game",
    "Honest",
    "LpRegression",
    "Population",
    "Regression",
    "Scenario",
    "Simulator",
    "Strategy",
    "__version__",
    "agents",
    "audit",
    "bayes_nash",
    "certify",
    "compare",
    "equilibria",
    "equilibrium",
    "evaluate",
    "evolve",
    "examine",
    "explore",
    "games",
    "influence",
    "read_table",
    "reports",
    "save_results",
    "scenarios",
    "sim",
    "stability",
    "sweep",
    "synthetic",
    "tune",
    "worst_case",
]

# Each imports those before it, so looking for a name in this order loads nothing needless.
_SUBPACKAGES = ("games", "agents", "sim", "scenarios", "reports")

if not typing.TYPE_CHECKING:  # a type checker that saw `__getattr__` would accept any misspelling

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version(__name__)  # slow to load
        if name in __all__:
            for place in _SUBPACKAGES:
                subpackage = importlib.import_module(f".{place}", __name__)
                if name == place:
                    return subpackage
                if name in subpackage.__all__:
                    return getattr(subpackage, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
