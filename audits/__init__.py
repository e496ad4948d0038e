"""The audit of a table: how far its sources could bend a fit, and which rule would stop them."""

from .computed.verdict import Verdict
from .result import Audit
from .run import audit

__all__ = ["Audit", "Verdict", "audit"]
