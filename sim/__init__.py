"""The event loop, schedulers, events, certificates, and the search for manipulations."""

from .analysis.bayes.solve import BayesNash, bayes_nash
from .analysis.examining.card import Card
from .analysis.examining.examine import examine
from .analysis.examining.manipulation import Finding, Manipulation, find_manipulation
from .analysis.examining.worst_case import WorstCase, worst_case
from .analysis.graph import ImprovementGraph, improvement_graph
from .analysis.linear_equilibria import LinearEquilibria, linear_equilibria
from .analysis.stability import Stability, stability
from .certificate import Certificate, Witness, certify
from .cycles import Cycle
from .direct import NoDirectMethod, Solution, equilibrium
from .events import ChangeAdvice, ChangeGame, Join, Leave, ShiftLabels, Stage, Switch
from .outcome import Outcome, evaluate
from .progress import show_progress
from .replay import Replay
from .run import Phase, Played, Run
from .schedulers import (
    Delayed,
    GivenOrder,
    LargestGapFirst,
    PoissonClocks,
    RandomOrder,
    RandomSubsets,
    Round,
    RoundRobin,
    Scheduler,
    Simultaneous,
    Turns,
)
from .simulator import Change, Move, RoundEnd, Simulator
from .stopping import Status

__all__ = [
    "BayesNash",
    "Card",
    "Certificate",
    "Change",
    "ChangeAdvice",
    "ChangeGame",
    "Cycle",
    "Delayed",
    "Finding",
    "GivenOrder",
    "ImprovementGraph",
    "Join",
    "LargestGapFirst",
    "Leave",
    "LinearEquilibria",
    "Manipulation",
    "Move",
    "NoDirectMethod",
    "Outcome",
    "Phase",
    "Played",
    "PoissonClocks",
    "RandomOrder",
    "RandomSubsets",
    "Replay",
    "Round",
    "RoundEnd",
    "RoundRobin",
    "Run",
    "Scheduler",
    "ShiftLabels",
    "Simulator",
    "Simultaneous",
    "Solution",
    "Stability",
    "Stage",
    "Status",
    "Switch",
    "Turns",
    "Witness",
    "WorstCase",
    "bayes_nash",
    "certify",
    "equilibrium",
    "evaluate",
    "examine",
    "find_manipulation",
    "improvement_graph",
    "linear_equilibria",
    "show_progress",
    "stability",
    "worst_case",
]
