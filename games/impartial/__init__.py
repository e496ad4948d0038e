"""Rules that predict each agent's rows from the other agents' reports."""

from .mechanism import Impartial
from .model import ImpartialModel

__all__ = ["Impartial", "ImpartialModel"]
