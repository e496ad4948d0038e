"""The results of Balkanski and Zhu, "Strategyproof Learning with Advice", measured."""

import os
from typing import TYPE_CHECKING, Any

from ...games import CFA, ERM, LFA, RCA, Mechanism
from ...sim.results.statistics import Row
from ..files import Scenario
from ..populations.sampling import learning_curve
from .findings import Bench, Chart, Findings, Study, curves

if TYPE_CHECKING:
    import pandas as pd

#: Replications a point, by `quick`: of random populations, and of samples.
REPLICATIONS = {False: (1000, 500), True: (50, 30)}
#: The size of the worst cases, whose ratios reach the bounds as it grows.
T = 20
_GAMMAS = [0.25, 0.4, 0.5, 0.75, 1.0, 1.5, 2.0]
_ERRORS = [0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0]
_SIZES = [5, 15, 51, 151, 501]
_POPULATIONS: dict[str, dict[str, Any]] = {
    "cfa": {"source": "grouped", "n": 10, "rows": 5},
    "lfa": {"source": "grouped", "n": 10, "rows": 5, "d": 1, "intercept": False},
    "rca": {"source": "classification", "n": 11, "items": 21, "ones": 0.8},
}
_STUDY = Study(
    "balkanski-zhu",
    "how near the rules with advice come to their proved bounds",
    "CFA, LFA and RCA",
    "worst-case families, random populations and samples, all of which report the truth",
    "none, but classes are 0 or 1",
)
_RATIO = "risk ÷ the least possible"
_GAMMA, _ERROR = "game.gamma", "game.advice.error"


def balkanski_zhu(
    out: str | os.PathLike[str] | None = None,
    quick: bool = False,
    *,
    jobs: int = 1,
    cluster: Any = None,
) -> Findings:
    """Measure how near Balkanski and Zhu's mechanisms with advice come to their proved bounds.

    Args:
        out: A folder for the tables and the runs, from which a second call resumes.
        quick: Whether to take fewer points and replications.
        jobs: How many processes share the runs.
        cluster: A Dask cluster, or its address, to run on.

    Returns:
        The study's `Findings`.
    """
    names = ["frontier", *(f"advice-{name}" for name in _POPULATIONS), "samples"]
    bench = Bench(_STUDY, quick, names, out, jobs, cluster)
    populations, samples = REPLICATIONS[quick]
    tables = {"frontier": _frontier(bench)}
    charts = {"frontier": _frontier_chart(tables["frontier"])}
    for name, people in _POPULATIONS.items():
        axes = {_GAMMA: [0.25, 1.0, 2.0], _ERROR: _ERRORS}
        if name == "rca":  # its advice is right or wrong, and any error above 0 is the wrong one
            axes = {_ERROR: [0.0, 1.0], _GAMMA: [g for g in _GAMMAS if g <= 1]}
        scenario = Scenario(people, {"mechanism": name}, sweep=axes, replications=populations)
        table = tables[f"advice-{name}"] = bench.scenario(f"advice-{name}", scenario, small=quick)
        charts[f"advice-{name}"] = _advice_chart(name, table, populations)
    axes_of_samples = {"mechanism": list(_LEARNERS), "m": _SIZES}
    tables["samples"] = bench.function("samples", _sample_row, axes_of_samples, samples)
    return bench.findings(tables, charts | _sample_charts(tables["samples"], samples))


def _frontier(bench: Bench) -> "pd.DataFrame":
    """For each mechanism and γ, the two proved bounds and what the worst cases reach."""
    import pandas as pd

    parts = []
    for name, rule in (("cfa", CFA), ("lfa", LFA), ("rca", RCA)):
        gammas = [gamma for gamma in _GAMMAS if gamma <= 1 or rule is not RCA]
        families = [f"{name}-consistency", f"{name}-robustness"]
        axes = {"population.source": families, "population.gamma": gammas}
        found = bench.scenario(f"worst-{name}", Scenario({"t": T}, sweep=axes), small=True)
        right, wrong = found[: len(gammas)], found[len(gammas) :]
        columns = {
            "mechanism": rule.__name__,
            "gamma": gammas,
            **{
                key: right[key].to_numpy() + wrong[key].to_numpy()
                for key in ("runs", "equilibrium", "error")
            },
            "consistency": [rule(gamma, 0).consistency for gamma in gammas],
            "robustness": [rule(gamma, 0).robustness for gamma in gammas],
            "worst_with_right_advice": right["ratio"].to_numpy(),
            "worst_with_wrong_advice": wrong["ratio"].to_numpy(),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _frontier_chart(table: "pd.DataFrame") -> Chart:
    lines = {}
    for rule, name in (("CFA", "CFA and LFA"), ("RCA", "RCA")):  # LFA's figures are CFA's
        part = table[table["mechanism"] == rule]
        lines[f"{name}: proved"] = (part, "consistency", "robustness")
        lines[f"{name}: reached"] = (part, "worst_with_right_advice", "worst_with_wrong_advice")
    return Chart(
        curves(lines),
        "Trusting advice more costs robustness",
        "consistency: worst ratio, optimal advice",
        "robustness: worst ratio, any advice",
        f"γ grows to the right. Reached: by the worst-case families at t = {T}.",
    )


def _advice_chart(name: str, table: "pd.DataFrame", populations: int) -> Chart:
    caption = f"{populations:,} random populations a point, reporting the truth."
    if name == "rca":
        named = {"right advice": table[_ERROR] == 0, "wrong advice": table[_ERROR] > 0}
        lines = {text: (table[rows], _GAMMA, "ratio") for text, rows in named.items()}
        return Chart(
            curves(lines, "bound"), "RCA with right and wrong advice", "γ", _RATIO, caption
        )
    lines = {f"γ = {gamma:g}": (part, _ERROR, "ratio") for gamma, part in table.groupby(_GAMMA)}
    title = f"{name.upper()} as its advice gets worse"
    return Chart(curves(lines, "bound"), title, "advice error", _RATIO, caption)


_LEARNERS: dict[str, Mechanism] = {
    "CFA, γ = 1, advice 0.4": CFA(1, 0.4),
    "LFA, γ = 1, advice 0.9": LFA(1, 0.9),
    "RCA, γ = 0.5, advice 1": RCA(0.5, 1),
    "pooled median": ERM(),
}


def _sample_row(seed: int, mechanism: str, m: int) -> Row:
    found = learning_curve(_LEARNERS[mechanism], sizes=[m], replications=1, seed=seed)
    return {key: found[key][0] for key in ("risk", "ratio", "gain", "epsilon", "risk_bound")}


def _sample_charts(table: "pd.DataFrame", samples: int) -> dict[str, Chart]:
    caption = f"Five agents with known distributions. {samples:,} truthful samples a point."
    shown = {
        "gain": ("What an agent could gain by lying", "largest fall in own true risk"),
        "ratio": ("Learning from samples", f"true {_RATIO}"),
    }
    parts = dict(iter(table.groupby("mechanism", sort=False)))
    return {
        f"samples-{measure}": Chart(
            curves({str(name): (part, "m", measure) for name, part in parts.items()}),
            *(title, "draws from each agent, m", y, caption),
        )
        for measure, (title, y) in shown.items()
    }
