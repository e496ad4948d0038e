"""The audit of a table: how far its sources could bend a fit, and which rule would stop them."""

from .result import Audit
from .run import audit
from .verdict import Verdict

__all__ = ["Audit", "Verdict", "audit"]
