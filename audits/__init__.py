"""The audit of a table: how far its sources could bend a fit, and which rule would stop them."""

from .computed.held_out import HeldOut
from .computed.levels import WithLevels
from .computed.motives import ByMotive
from .computed.verdict import Verdict
from .computed.worst import Worst
from .result import Audit
from .run import audit

__all__ = ["Audit", "ByMotive", "HeldOut", "Verdict", "WithLevels", "Worst", "audit"]
