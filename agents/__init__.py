"""Agents, populations, preferences and strategies."""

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
from .population import Agent, Population
from .preferences import Absolute, Asymmetric, Preference, Squared
from .strategy import BestResponse, Honest, Strategy, View

__all__ = [
    "Absolute",
    "Agent",
    "Asymmetric",
    "BestResponse",
    "Cautious",
    "Coalition",
    "Damped",
    "Exaggerate",
    "Honest",
    "Imitator",
    "Learner",
    "Noisy",
    "Population",
    "Preference",
    "Squared",
    "Strategy",
    "TruthBiased",
    "View",
]
