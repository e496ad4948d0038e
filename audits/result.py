"""The result of an audit."""

from dataclasses import asdict
from typing import Any

from ..games.printout import printable
from .computed.evidence import Evidence
from .wording.assumptions import assumptions
from .wording.findings import findings
from .wording.headline import headline
from .wording.printout import printout


class Audit(Evidence):
    """What `audit` returns. `print` it, or pass it to `bestreply.reports.write_audit_page`."""

    def headline(self) -> str:
        """The finding in a few sentences: the worst harm found, and who would do it."""
        return headline(self)

    def findings(self) -> dict[str, str]:
        """The analyst's questions, each with its answer in plain words."""
        return findings(self)

    def assumptions(self) -> list[str]:
        """What the findings rest on."""
        return assumptions(self)

    def as_dict(self) -> dict[str, Any]:
        """All but the agents' table, as plain Python values."""
        table = self.table
        return {
            "rows": len(table.rows),
            "agents": len(table.people),
            "label": table.label,
            "features": table.features,
            "left_out": table.left_out,
            "left_out_by_column": dict(table.left_out_by_column),
            "baseline": self.baseline,
            "bounds": self.mechanisms[self.baseline].bounds,
            "r_squared": self.r_squared,
            "motive": self.options.motive,
            "worst": self.worst and asdict(self.worst),
            "by_motive": {key: asdict(found) for key, found in self.by_motive.items()},
            "with_levels": self.with_levels and asdict(self.with_levels),
            "headline": self.headline(),
            "findings": self.findings(),
            "mechanisms": {key: asdict(verdict) for key, verdict in self.mechanisms.items()},
            "by_share": self._by_share,
            "by_lie": self._by_lie,
            "assumptions": self.assumptions(),
        }

    def __str__(self) -> str:
        return printable(printout(self))

    def __repr__(self) -> str:
        return printable(f"<Audit: {self.headline()}>")
