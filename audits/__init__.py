"""The audit of a table: how far its sources could bend a fit, and which rule would stop them."""

from .evidence import ByMotive, HeldOut, Verdict, WithLevels, Worst
from .result import Audit
from .run import audit

__all__ = ["Audit", "ByMotive", "HeldOut", "Verdict", "WithLevels", "Worst", "audit"]
