"""The result of an audit."""

from dataclasses import asdict
from typing import Any

from ..support.printout import Printable, Printout, printable
from .computed.evidence import Evidence
from .wording.assumptions import assumptions
from .wording.findings import findings
from .wording.headline import headline
from .wording.printout import printout


class Audit(Evidence, Printable):
    """What `audit(...)` found. Print it, show it in a notebook, or pass it to `write_audit_page`.

    Attributes:
        mechanisms: The `Verdict` on each rule, by keys such as "ols".
        baseline: The key of the rule that the findings describe: the first that has a fit.
        by_motive: A `ByMotive` for each of "accurate", "lower" and "higher". It is empty if the
            baseline's game failed.
        with_levels: A `WithLevels`, if the audit was given no `features`, and agents hold two rows
            or more on average and have no level yet. Otherwise None.
        table: The `Table` that was read.
    """

    def headline(self) -> str:
        """The finding in a few sentences: the worst harm found, and who would do it."""
        return headline(self)

    def findings(self) -> dict[str, str]:
        """A dict from each question, such as "Who could gain?", to its answer in plain words."""
        return findings(self)

    def assumptions(self) -> list[str]:
        """What the findings rest on, as a list of sentences."""
        return assumptions(self)

    def as_dict(self) -> dict[str, Any]:
        """All but the agents' table, as plain Python values. `--json` prints this."""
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

    def _printout(self) -> Printout:
        return printout(self)

    def __repr__(self) -> str:
        return printable(f"<Audit: {self.headline()}>")
