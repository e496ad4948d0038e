"""The experiments of Hossain and Shah, "The Effect of Strategic Noise in Linear Regression"."""

import os
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...agents import BestResponse, Honest, Population
from ...games import Game, LpRegression
from ...games.game import Bounds
from ...sim import GivenOrder, Simulator, equilibrium, evaluate
from ...sim.results.statistics import Row
from ...tables import read_table
from ..populations.generators import synthetic
from ..sweeps.rows import row_from
from .findings import Bench, Chart, Findings, Study, curves

if TYPE_CHECKING:
    import pandas as pd

#: The paper's agents stop this near their peaks, as a share of the bounds' width.
PAPER_TOL = 0.005
QS = (1.2, 1.7, 3.0, 5.0)
_RANGE = "labels' range"
_STUDY = Study(
    "hossain-shah",
    "how long play takes and what lying costs in regression",
    "ℓp regression, beside least absolute deviations",
    "synthetic agents, and any housing tables given, of whom some or all best-respond",
    "[0, 1]; for housing, the paper's bounds and the labels' range",
)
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


class Setup(NamedTuple):
    """One point of the synthetic experiments. The defaults are the paper's."""

    n: int = 100
    d: int = 5
    p: float = 2.0
    strategic: float = 1.0

    def __repr__(self) -> str:
        return " ".join(f"{key}={value:g}" for key, value in self._asdict().items())


FULL: dict[str, list[Any]] = {
    "n": [*range(10, 100, 10), *range(100, 1001, 100), 2000, 3000],
    "d": [*range(1, 20, 2), 25, *range(30, 91, 10)],
    "p": [*(k / 10 for k in range(11, 20)), *map(float, range(2, 11))],
    "strategic": [k / 10 for k in range(1, 11)],
}
QUICK: dict[str, list[Any]] = {
    "n": [10, 20, 50, 100, 300, 1000, 3000],
    "d": [1, 5, 15, 30, 50, 70, 90],
    "p": [1.1, 1.5, 2.0, 3.0, 5.0, 10.0],
    "strategic": [0.1, 0.2, 0.4, 0.7, 1.0],
}
#: Instances a point, by `quick`: synthetic populations, and draws of the strategic houses.
REPLICATIONS = {False: (1000, 100), True: (100, 10)}
_NAMES = {"n": "agents, n", "d": "features, d", "p": "exponent, p", "strategic": "strategic share"}


def _measure(game: Game, everyone: Population, share: float, seed: int, **play: Any) -> Row:
    """The moves of loosely stopped play, and the ratios of the exact equilibrium and of LAD."""
    people = everyone.mix({Honest(): 1 - share, BestResponse(): share}, seed)
    played = Simulator(game, people, trace_limit=0, **play).run()
    solved = equilibrium(game, people)
    return row_from(solved, in_words=False) | {
        "status": played.status.value,
        "rounds": played.rounds,
        "moves": played.moves,
        "played_ratio": played.outcome.ratio,
        "lad_ratio": evaluate(game.under(LpRegression(1)), people, q=2).ratio,
        **{f"ratio_q{q:g}": solved.ratio_at(q) for q in QS},
    }


def _synthetic_row(seed: int, setup: Setup) -> Row:
    game = Game(LpRegression(setup.p), (0, 1))
    return _measure(game, synthetic(setup.n, setup.d, seed), setup.strategic, seed, tol=PAPER_TOL)


def _housing_row(houses: Houses, seed: int, allowed: str, strategic: float) -> Row:
    game, tol = Game(LpRegression()), PAPER_TOL
    if allowed != _RANGE:
        game = Game(LpRegression(), houses.bounds)
        tol *= float(np.min(houses.bounds[1]) / np.ptp(houses.people.y))  # type: ignore[index]
    # In the files' own order, which keeps neighbours together, play takes more moves.
    order = np.random.default_rng([seed, 1]).permutation(len(houses.people)).tolist()
    return _measure(game, houses.people, strategic, seed, tol=tol, scheduler=GivenOrder(order))


def hossain_shah(
    out: str | os.PathLike[str] | None = None,
    quick: bool = False,
    california: str | os.PathLike[str] | None = None,
    taipei: str | os.PathLike[str] | None = None,
    *,
    jobs: int = 1,
    cluster: Any = None,
) -> Findings:
    """Repeat Hossain and Shah's experiments, which vary n, d, p, the strategic share and q.

    Args:
        out: A folder for the tables and the runs, from which a second call resumes.
        quick: Whether to take fewer points and replications.
        california: The path of the California housing table. Without it, that part is left out.
        taipei: The same for the Taipei table.
        jobs: How many processes share the runs.
        cluster: A Dask cluster, or its address, to run on.

    Returns:
        The study's `Findings`.
    """
    files = (("california", read_california, california), ("taipei", read_taipei, taipei))
    housing = {name: read(path) for name, read, path in files if path is not None}
    values, (instances, draws) = QUICK if quick else FULL, REPLICATIONS[quick]
    bench = Bench(_STUDY, quick, [*values, *housing], out, jobs, cluster)

    setups = {key: [Setup(**{key: value}) for value in values[key]] for key in values}
    distinct = list(dict.fromkeys(setup for varied in setups.values() for setup in varied))
    found = bench.function("synthetic", _synthetic_row, {"setup": distinct}, instances)
    tables: dict[str, pd.DataFrame] = {}
    charts: dict[str, Chart] = {}
    for key, varied in setups.items():
        table = found.iloc[[*map(distinct.index, varied)], 1:].reset_index(drop=True)
        table.insert(0, key, values[key])
        tables[key] = table
        charts |= _synthetic_charts(key, table, instances)

    for name, houses in housing.items():
        axes = {"allowed": [houses.bounds_name, _RANGE], "strategic": values["strategic"]}
        table = bench.function(name, partial(_housing_row, houses), axes, draws, small=quick)
        tables[name] = table
        charts[f"{name}-ratio"] = _housing_chart(name, houses, table, draws)
    return bench.findings(tables, charts, [n for houses in housing.values() for n in houses.notes])


def _synthetic_charts(key: str, table: "pd.DataFrame", instances: int) -> dict[str, Chart]:
    others = {k: v for k, v in Setup()._asdict().items() if k != key}
    fixed = ", ".join(f"{k} = {v:g}" for k, v in others.items())
    x, caption = _NAMES[key], f"{fixed}, bounds [0, 1]. {instances:,} instances a point."
    rule = "ℓp-regression" if key == "p" else "least squares"
    lines = {f"{rule}, exact equilibrium": "ratio", "LAD, under which nobody lies": "lad_ratio"}
    ratios = curves({name: (table, key, y) for name, y in lines.items()})
    moves = curves({f"round robin, tol = {PAPER_TOL}": (table, key, "moves")})
    charts = {
        f"{key}-ratio": Chart(
            ratios, "The price of anarchy", x, "squared error ÷ the least possible", caption
        ),
        f"{key}-moves": Chart(moves, "Best responses until play settles", x, "moves", caption),
    }
    if key == "p":
        columns = sorted({2.0: "ratio", **{q: f"ratio_q{q:g}" for q in QS}}.items())
        by_q = curves({f"q = {q:g}": (table, key, y) for q, y in columns})
        title, y = "The price of anarchy at each q", "loss at q ÷ the least possible"
        charts["q-ratio"] = Chart(by_q, title, x, y, caption)
    return charts


def _housing_chart(name: str, houses: Houses, table: "pd.DataFrame", draws: int) -> Chart:
    parts = dict(iter(table.groupby("allowed", sort=False)))
    lines = {
        f"bounds: {allowed!s}": (part, "strategic", "ratio") for allowed, part in parts.items()
    }
    lines["LAD"] = (parts[_RANGE], "strategic", "lad_ratio")
    return Chart(
        curves(lines),
        f"The price of anarchy of least squares on {name.title()} housing",
        _NAMES["strategic"],
        "squared error ÷ the least possible",
        f"{len(houses.people):,} agents. {draws} draws of the strategic ones a point.",
    )
