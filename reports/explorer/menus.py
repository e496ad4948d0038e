"""What the explorer offers, under the names shown. Rules are written as in a scenario file."""

from typing import Any

from ...agents import BestResponse, Damped, Hedge, Honest, TruthBiased
from ...sim import LargestGapFirst, RandomOrder, RoundRobin, Simultaneous

#: The rules for each kind of drawing. Advice that is None starts in the middle of its slider.
RULES: dict[str, dict[str, dict[str, Any]]] = {
    "number": {
        "Mean, or any ℓp fit": {"kind": "lp", "p": 2},
        "Median": {"kind": "generalized-median"},
        "Trimmed mean": {"kind": "trimmed-mean", "trim": 0.2},
        "Constant with advice (CFA)": {"kind": "cfa", "gamma": 1, "advice": None},
    },
    "line": {
        "Least squares, or any ℓp fit": {"kind": "lp", "p": 2},
        "Least absolute deviations": {"kind": "lad"},
        "Resistant line": {"kind": "resistant-line"},
        "Slope with advice (LFA)": {"kind": "lfa", "gamma": 1, "advice": None},
    },
    "plane": {
        "Mean point": {"kind": "mean-point", "trim": 0.0},
        "Coordinate median": {"kind": "coordinate-median"},
        "Geometric median": {"kind": "geometric-median"},
    },
    "ballots": {
        "Mean ballot": {"kind": "mean-point"},
        "Independent markets": {"kind": "moving-phantoms", "phantoms": "markets"},
        "Utilitarian": {"kind": "moving-phantoms", "phantoms": "utilitarian"},
        "Normalised median": {"kind": "normalized-median"},
    },
}
#: The title of each setting's slider, and its least value, greatest value and step.
SETTINGS = {
    "p": ("Exponent p", 1, 5, 0.1),
    "l2": ("Ridge penalty", 0, 5, 0.05),
    "trim": ("Share trimmed at each end", 0, 0.45, 0.05),
    "gamma": ("γ (less trusts the advice more)", 0.05, 2, 0.05),
    "advice": ("Advice", 0, 1, 0.01),  # as a share of the window
}
STRATEGIES = {
    "Honest": Honest(),
    "Best response": BestResponse(),
    "Half steps": Damped(),
    "Lies only if it pays": TruthBiased(),
    "Learns by Hedge": Hedge(),
}
SCHEDULERS = {
    "In turn": RoundRobin(),
    "In random order": RandomOrder(),
    "All at once": Simultaneous(),
    "Largest gap first": LargestGapFirst(),
}
