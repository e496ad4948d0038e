"""The ways to compute a regression. Each says what it supports, and the first that does is used."""

from functools import cache
from importlib import import_module
from itertools import starmap

from ..solver import Solver, Task

# By name, since some of these modules load Numba or CVXPY, which is slow.
_SOLVERS = (
    ("projection", "Projection"),
    ("smooth", "SmoothSolver"),
    ("kinked", "KinkedSolver"),
    ("conic_smooth", "ConicSmoothSolver"),
    ("conic_fit", "ConicFitSolver"),
)


def solver_for(task: Task) -> Solver:
    """The first solver that supports `task`. The last supports every one."""
    return next(kind for kind in starmap(_load, _SOLVERS) if kind.supports(task))(task)


@cache
def _load(module: str, name: str) -> type[Solver]:
    kind: type[Solver] = getattr(import_module(f"{__name__}.{module}"), name)
    return kind
