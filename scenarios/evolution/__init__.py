"""The game whose moves are strategies."""

from .estimates import Estimate
from .result import Evolution

__all__ = ["Estimate", "Evolution"]
