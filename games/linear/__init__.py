"""Exact play under any rule whose predictions are linear in the reports: z = Hr."""

from .agents import LinearAgents
from .board import LinearBoard
from .matrix import LinearMap

__all__ = ["LinearAgents", "LinearBoard", "LinearMap"]
