"""Whole audits, in seconds: of the public tables in BESTREPLY_DATA, and of a million rows."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import seconds, show

from bestreply.scenarios import audit, synthetic

TABLES = [
    ("grunfeld.csv", "invest", {"agent": "firm"}),
    ("taipei-real-estate.csv", "Y house price of unit area", {}),
    ("garment-teams.csv", "actual_productivity", {"agent": "team", "exclude": ["wip"]}),
    ("california-housing.csv", "median_house_value", {}),
    ("bluebirds.csv", "answer", {"agent": "worker", "item": "question"}),
    ("skating-marks.csv", "mark", {"agent": "judge", "item": "item"}),
    ("retro-funding-ballots.csv", None, {"agent": "voter", "ballot_columns": "*"}),
]


def printed(*arguments, **options):
    return str(audit(*arguments, **options))


if __name__ == "__main__":
    for name, label, options in TABLES:
        job = partial(printed, Path(os.environ["BESTREPLY_DATA"], name), label, **options)
        job()
        show(name, seconds(job), "s", at_most=30)
    people = synthetic(10**6, 5)
    table = pd.DataFrame(people.x, columns=[*"abcde"]).assign(y=people.y)
    for name, frame, agent in (
        ("one an agent", table, None),
        ("1,000 agents", table.assign(shop=np.arange(10**6) // 1000), "shop"),
    ):
        taken = seconds(partial(printed, frame, "y", agent=agent))
        show(f"1,000,000 rows, {name}", taken, "s", at_most=60)
