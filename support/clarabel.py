"""The one way to solve a CVXPY problem. Import it on first use: CVXPY is slow to load."""

from typing import Any

import cvxpy as cp
import numpy as np


def solved(problem: Any, settings: dict[str, Any], once: bool = False) -> bool:
    """Solve `problem` afresh by Clarabel, and say whether it has an answer, however inaccurate.

    These are the steps of `problem.solve`, without its warning of inaccuracy. Callers judge that
    themselves, and Python cannot silence a warning in one thread alone. A problem that is solved
    only `once` is not compiled for other values of its parameters.
    """
    once = once or not problem.is_dpp()
    try:
        data, chain, inverse = problem.get_problem_data(
            cp.CLARABEL, ignore_dpp=once, solver_opts=settings
        )
    except cp.SolverError:
        return False
    with np.errstate(all="ignore"):
        solution = chain.invert(chain.solve_via_data(problem, data, solver_opts=settings), inverse)
        if solution.status != cp.SOLVER_ERROR:
            problem.unpack(solution)
    return solution.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)
