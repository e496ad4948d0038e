"""Rules that divide a whole among projects. The bounds that make points ballots are `Simplex`."""

from .phantoms import MovingPhantoms
from .rule import NormalizedMedian

__all__ = ["MovingPhantoms", "NormalizedMedian"]
