"""The event loop, schedulers, events, certificates, and the search for manipulations."""

from ..games.board import NoDirectMethod
from ..support.progress import show_progress
from .analysis.bayes.solve import BayesNash, bayes_nash
from .analysis.equilibria import Equilibria, equilibria
from .analysis.examining.card import Card
from .analysis.examining.examine import examine
from .analysis.examining.manipulation import Finding, Manipulation, find_manipulation
from .analysis.examining.worst_case import WorstCase, worst_case
from .analysis.graph import ImprovementGraph, improvement_graph
from .analysis.influence import Influence, influence
from .analysis.linear_equilibria import LinearEquilibria, linear_equilibria
from .analysis.stability import Stability, stability
from .core.certificate import Certificate, Witness, certify
from .core.outcome import Outcome, evaluate
from .direct import Solution, equilibrium
from .play.events import ChangeAdvice, ChangeGame, Join, Leave, ShiftLabels, Stage, Switch
from .play.referee import Cycle, Status
from .play.schedulers import (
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
from .results.replay import Replay
from .results.run import Phase, Played, Run
from .simulator import Change, Move, RoundEnd, Simulator

__all__ = [
    "BayesNash",
    "Card",
    "Certificate",
    "Change",
    "ChangeAdvice",
    "ChangeGame",
    "Cycle",
    "Delayed",
    "Equilibria",
    "Finding",
    "GivenOrder",
    "ImprovementGraph",
    "Influence",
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
    "equilibria",
    "equilibrium",
    "evaluate",
    "examine",
    "find_manipulation",
    "improvement_graph",
    "influence",
    "linear_equilibria",
    "show_progress",
    "stability",
    "worst_case",
]
