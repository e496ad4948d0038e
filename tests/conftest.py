import json
import os
from pathlib import Path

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


def pytest_generate_tests(metafunc):
    """Run a test that takes `regression_case` once for each solved game."""
    if "regression_case" in metafunc.fixturenames:
        cases = json.loads((Path(__file__).parent / "cases" / "regression.json").read_text())
        metafunc.parametrize("regression_case", cases, ids=[case["name"] for case in cases])
