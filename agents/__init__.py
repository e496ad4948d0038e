"""Agents, populations, preferences and strategies."""

from .agent import Agent
from .behaviours import (
    Cautious,
    Coalition,
    Damped,
    Exaggerate,
    Imitator,
    Learner,
    Noisy,
    TruthBiased,
)
from .learners import FictitiousPlay, GradientPlay, Hedge
from .population import Population
from .preferences import Absolute, Asymmetric, Distance, Preference, Squared
from .prior import Prior
from .strategy import BestResponse, Honest, Strategy, View

__all__ = [
    "Absolute",
    "Agent",
    "Asymmetric",
    "BestResponse",
    "Cautious",
    "Coalition",
    "Damped",
    "Distance",
    "Exaggerate",
    "FictitiousPlay",
    "GradientPlay",
    "Hedge",
    "Honest",
    "Imitator",
    "Learner",
    "Noisy",
    "Population",
    "Preference",
    "Prior",
    "Squared",
    "Strategy",
    "TruthBiased",
    "View",
]
