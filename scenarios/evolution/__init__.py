"""The game whose moves are strategies."""

from .estimates import Estimate
from .evolve import evolve, evolve_scenario
from .result import Evolution

__all__ = ["Estimate", "Evolution", "evolve", "evolve_scenario"]
