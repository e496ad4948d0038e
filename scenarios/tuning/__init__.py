"""The search for a scenario's best settings."""

from .result import Tuning
from .tune import tune

__all__ = ["Tuning", "tune"]
