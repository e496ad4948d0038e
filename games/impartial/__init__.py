"""Rules that predict each agent's rows from the other agents' reports."""

from .folds import ImpartialModel
from .mechanism import Impartial

__all__ = ["Impartial", "ImpartialModel"]
