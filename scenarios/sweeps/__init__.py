"""Sweeps that resume and scale out, their store, and their summaries."""

from .results import Results
from .sweep import sweep
from .workers import WorkerLost

__all__ = ["Results", "WorkerLost", "sweep"]
