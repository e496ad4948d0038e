import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("BESTREPLY_DATA"):
        pytest.skip("BESTREPLY_DATA does not name the folder of public data sets")
    return Path(os.environ["BESTREPLY_DATA"])


@pytest.fixture(scope="session")
def coalition_by_cvxpy():
    """Solves for a coalition of the first agents, who hold the first rows, under z = `hat` · r.

    It gives their least total cost, and a function from everyone's reports to each member's cost.
    """
    import cvxpy as cp

    def solve(hat, y, owner, preferences, bounds, transfers):
        held = np.count_nonzero(owner < len(preferences))
        own, costs = cp.Variable(held, bounds=list(bounds)), []
        for member, preference in enumerate(preferences):
            power, over, under, fine, fine_power = preference.terms()
            rows = np.flatnonzero(owner == member)
            error = hat[rows] @ cp.hstack([own, y[held:]]) - y[rows]
            cost = over * cp.pos(error) ** power + under * cp.neg(error) ** power
            costs.append(cp.sum(cost + fine * cp.abs(own[rows] - y[rows]) ** fine_power))

        def costs_at(reports):
            own.value = reports[:held]
            return np.array([cost.value for cost in costs])

        rules = [] if transfers else [cp.hstack(costs) <= costs_at(y)]
        return cp.Problem(cp.Minimize(sum(costs)), rules).solve(cp.CLARABEL), costs_at

    return solve


def pytest_generate_tests(metafunc):
    """Run a test that takes `regression_case` once for each solved game."""
    if "regression_case" in metafunc.fixturenames:
        cases = json.loads((Path(__file__).parent / "cases" / "regression.json").read_text())
        metafunc.parametrize("regression_case", cases, ids=[case["name"] for case in cases])
