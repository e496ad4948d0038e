"""Five questions that Hossain and Shah leave open, each answered by one sweep."""

import os
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...agents import FictitiousPlay, GradientPlay, Hedge, Honest, Population, Prior
from ...games import Game, Huber, LpRegression, Regression
from ...sim import Simulator, Simultaneous, Status, bayes_nash, equilibrium, evaluate
from ...sim.results.statistics import Row
from ...support.arrays import Array
from ..populations.generators import synthetic
from .findings import Bench, Chart, Findings, Study, curves

if TYPE_CHECKING:
    import pandas as pd

GAME = Game(LpRegression(), (0, 1))
LEARNERS = {"Hedge": Hedge(), "FictitiousPlay": FictitiousPlay(), "GradientPlay": GradientPlay()}
#: A private label is one of this many, whose spread around the line is about `NOISE`.
TYPES, NOISE = 9, 0.15
#: The draws of all types that are solved under full information, for each prior.
PROFILES = 5
_STUDY = Study(
    "open-questions",
    "the effects of private labels, sampling, fees, learning and Huber's threshold",
    "least squares, and Huber's loss",
    "synthetic agents who best-respond or learn",
    "[0, 1]",
)
_SOLVED = {"status": Status.EQUILIBRIUM.value}
_RATIO = "squared error ÷ the least possible"


class Extent(NamedTuple):
    """The values along a question's axis, and the replications at each."""

    values: tuple[float, ...]
    replications: int


FULL = {
    "information": Extent((5, 10, 20, 50, 100, 300, 1000), 200),
    "sample": Extent((30, 100, 300, 1000, 3000, 10_000), 100),
    "fee": Extent((5, 10, 20, 50, 100, 300, 1000), 400),
    "learners": Extent((10, 30, 100, 300, 1000), 30),
    "huber": Extent((0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1.0), 200),
}
QUICK = {
    "information": Extent((5, 20, 100, 1000), 20),
    "sample": Extent((30, 300, 3000), 20),
    "fee": Extent((5, 20, 100, 1000), 40),
    "learners": Extent((10, 30, 100), 8),
    "huber": Extent((0.003, 0.03, 0.1, 0.3, 1.0), 20),
}
#: The agents from whom samples are drawn, by `quick`.
CROWD = {False: 200_000, True: 20_000}


def _distance(one: Array, other: Array) -> float:
    return float(np.sqrt(np.mean((one - other) ** 2)))


def _information_row(seed: int, n: int) -> Row:
    """Expected risks over the expected least risk, with types private and with them known."""
    from scipy.special import ndtri

    people, rng = synthetic(n, 2, seed), np.random.default_rng([seed, 1])
    # Each agent has steps of its own. Shared ones would put many labels on one plane.
    steps = NOISE * ndtri((np.arange(TYPES) + rng.random((n, TYPES))) / TYPES)
    types = np.clip(evaluate(GAME, people).predictions[:, None] + steps, 0, 1)
    private = bayes_nash(GAME, Prior(types, x=people.x))
    assert private.ratio is not None
    assert private.optimal_risk is not None
    # The expected least risk is known exactly, so only the excess over it is sampled.
    excess = 0.0
    for drawn in rng.integers(TYPES, size=(PROFILES, n)):
        known = equilibrium(GAME, people.replace(y=types[np.arange(n), drawn]))
        excess += (known.outcome.risk - known.honest.risk) / PROFILES
    full = 1 + excess / private.optimal_risk
    return _SOLVED | {"private": private.ratio, "full": full, "difference": private.ratio - full}


@lru_cache(maxsize=1)
def _crowd(size: int) -> tuple[Population, Array]:
    people = synthetic(size, 5)
    return people, equilibrium(GAME, people).outcome.predictions


def _sample_row(size: int, seed: int, agents: int) -> Row:
    """How far a sample's own equilibrium, and its honest fit, lie from the crowd's equilibrium."""
    crowd, target = _crowd(size)
    sample = crowd.take(np.random.default_rng([seed, 1]).choice(size, agents, replace=False))
    models = {
        "miss": equilibrium(GAME, sample).model,
        "honest_miss": GAME.mechanism.fit(x=sample.x, y=sample.y),
    }
    return _SOLVED | {
        name: _distance(model.predict(crowd.x), target) for name, model in models.items()
    }


def _fee_row(seed: int, n: int) -> Row:
    """What a lone liar gains: in one round of honest play, that is its regret."""
    run = Simulator(GAME, synthetic(n, 2, seed).replace(strategy=Honest())).run(1)
    gains = run.regret
    return {
        "status": run.status.value,
        "fee": gains.mean(),
        "fee_for_all": gains.max(),
        "honest_cost": run.costs[0].mean(),
    }


def _learners_row(seed: int, learner: str, rounds: int) -> Row:
    """How far the learners' mean predictions, in the later half of play, are from equilibrium."""
    people = synthetic(20, 2, seed)
    solved = equilibrium(GAME, people)
    learners = people.replace(strategy=LEARNERS[learner])
    run = Simulator(GAME, learners, Simultaneous(), seed=seed).run(rounds, until_settled=False)
    return {
        "status": run.status.value,
        "distance": _distance(run.average.predictions, solved.outcome.predictions),
        "honest_distance": _distance(solved.honest.predictions, solved.outcome.predictions),
        "regret": run.regret.mean(),
        "ratio": run.average.ratio,
        "equilibrium_ratio": solved.outcome.ratio,
    }


def _huber_row(seed: int, threshold: float) -> Row:
    """Squared error over the least possible: under Huber's loss, and under its two limits."""
    people, game = synthetic(100, 5, seed), GAME.under(Regression(Huber(threshold)))
    return _SOLVED | {
        "ratio": equilibrium(game, people).ratio_at(2),
        "honest_ratio": evaluate(game, people, q=2).ratio,
        "lad_ratio": evaluate(GAME.under(LpRegression(1)), people, q=2).ratio,
        "least_squares_ratio": equilibrium(GAME, people).outcome.ratio,
    }


def open_questions(
    out: str | os.PathLike[str] | None = None,
    quick: bool = False,
    *,
    jobs: int = 1,
    cluster: Any = None,
) -> Findings:
    """Measure private information, samples of a crowd, fees, learners and Huber's threshold.

    Args:
        out: A folder for the tables and the runs, from which a second call resumes.
        quick: Whether to take fewer points and replications.
        jobs: How many processes share the runs.
        cluster: A Dask cluster, or its address, to run on.

    Returns:
        The study's `Findings`, with a table and a chart for each question.
    """
    extents = QUICK if quick else FULL
    bench = Bench(_STUDY, quick, [*extents], out, jobs, cluster)
    sweeps: dict[str, tuple[Any, dict[str, Any], str]] = {
        "information": (_information_row, {}, "n"),
        "sample": (partial(_sample_row, CROWD[quick]), {}, "agents"),
        "fee": (_fee_row, {}, "n"),
        "learners": (_learners_row, {"learner": [*LEARNERS]}, "rounds"),
        "huber": (_huber_row, {}, "threshold"),
    }
    tables = {}
    for name, (row, axes, axis) in sweeps.items():
        values, replications = extents[name]
        tables[name] = bench.function(name, row, axes | {axis: [*values]}, replications, quick)
    charts = _charts(tables, extents, CROWD[quick])
    notes = ["The learners play a set number of rounds, so most of their runs end on that budget."]
    return bench.findings(tables, charts, notes)


def _charts(
    tables: dict[str, "pd.DataFrame"], extents: dict[str, Extent], crowd: int
) -> dict[str, Chart]:
    def lines(name: str, x: str, columns: dict[str, str]) -> "pd.DataFrame":
        return curves({words: (tables[name], x, y) for y, words in columns.items()})

    def each(name: str, things: str = "populations") -> str:
        return f"Bounds [0, 1]. {extents[name].replications:,} {things} a point."

    by_learner = tables["learners"].groupby("learner", sort=False)
    return {
        "information": Chart(
            lines("information", "n", {"private": "labels are private", "full": "all are known"}),
            "The price of anarchy, with private and with full information",
            "agents, n",
            f"expected {_RATIO}",
            f"Least squares, d = 2, {TYPES} types an agent. {each('information', 'priors')}",
        ),
        "sample": Chart(
            lines("sample", "agents", {"miss": "its equilibrium", "honest_miss": "its honest fit"}),
            "How well a sample predicts a crowd's equilibrium",
            "agents in the sample",
            "miss (root mean square)",
            f"Least squares, d = 5, one crowd of {crowd:,}. {each('sample', 'samples')}",
        ),
        "fee": Chart(
            lines(
                "fee",
                "n",
                {
                    "fee": "deters the average agent",
                    "fee_for_all": "deters every agent",
                    "honest_cost": "an agent's cost if all are honest",
                },
            ),
            "The least fee on lying that keeps everyone honest",
            "agents, n",
            "squared error",
            f"Least squares, d = 2. {each('fee')}",
        ),
        "learners": Chart(
            curves({str(name): (part, "rounds", "distance") for name, part in by_learner}),
            "How near learners' predictions come to the equilibrium",
            "rounds played",
            "distance (root mean square)",
            f"Least squares, n = 20, d = 2, all move at once. {each('learners')}",
        ),
        "huber": Chart(
            lines(
                "huber",
                "threshold",
                {
                    "ratio": "Huber, at equilibrium",
                    "honest_ratio": "Huber, if all were honest",
                    "least_squares_ratio": "least squares, at equilibrium",
                    "lad_ratio": "LAD, under which nobody lies",
                },
            ),
            "Huber's threshold, between LAD and least squares",
            "threshold (labels' units)",
            _RATIO,
            f"n = 100, d = 5. {each('huber')}",
        ),
    }
