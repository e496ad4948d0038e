"""Hossain and Shah's two housing tables, with the rows and bounds that they used."""

import os
from typing import NamedTuple

import numpy as np

from ...agents import Population
from ...games.game import Bounds
from ...tables import read_table

_CALIFORNIA_FEATURES = (
    *("longitude", "latitude", "housing_median_age", "total_rooms"),
    *("total_bedrooms", "population", "households", "median_income"),
)


class Houses(NamedTuple):
    """A row for each agent, the paper's bounds with their name, and notes on the reading."""

    people: Population
    bounds: Bounds
    bounds_name: str
    notes: list[str]


def read_california(path: str | os.PathLike[str]) -> Houses:
    """The first 2,000 complete districts near the bay (Pace and Barry 1997; Géron's version)."""
    table = read_table(path, "median_house_value", _CALIFORNIA_FEATURES, agent="ocean_proximity")
    every = table.people
    rows = np.flatnonzero(every.names[every.owner] == "NEAR BAY")[:2000]
    if not len(rows):
        raise ValueError(f"{path} has no complete row whose ocean_proximity is NEAR BAY")
    note = (
        f"California: the first {len(rows):,} NEAR BAY rows,"
        f" after leaving out the table's {table.left_out:,} rows with blanks."
    )
    return Houses(Population(every.y[rows], every.x[rows]), (0, 2e6), "[0, 2,000,000]", [note])


def read_taipei(path: str | os.PathLike[str]) -> Houses:
    """All sales, on the features X1 to X6 (Yeh 2018). A label above 100 is its own upper bound."""
    table = read_table(path, "Y house price of unit area")
    if len(table.features) != 6:
        raise ValueError(f"{path} must have the six features X1 to X6, not {list(table.features)}")
    bounds = (0, np.maximum(table.people.y, 100))
    return Houses(table.people, bounds, "[0, 100]", [f"Taipei: {' '.join(table.notes())}"])
