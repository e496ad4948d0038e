"""The result of an audit."""

from dataclasses import asdict, replace
from typing import Any

from ..sim.results.statistics import Row
from ..support.printout import Printable, Printout, printable
from . import words
from .evidence import Evidence


class Audit(Evidence, Printable):
    """What `audit(...)` found. Print it, show it in a notebook, or pass it to `write_audit_page`.

    Attributes:
        mechanisms: The `Verdict` on each rule, by keys such as "ols".
        baseline: The key of the rule that the findings describe: the first that has a fit.
        by_motive: A `ByMotive` for each of "accurate", "lower" and "higher". Ballots have only the
            first. It is empty if the baseline's game failed.
        with_levels: A `WithLevels`, if the audit was given no `features`, and agents hold two rows
            or more on average and have no level yet. Otherwise None.
        table: The `Table` that was read.
    """

    def headline(self) -> str:
        """The finding in a few sentences: the worst harm, who would do it, and the best rule."""
        return " ".join(words.headline(self))

    def findings(self) -> dict[str, str]:
        """A dict from each question, such as "Who could gain?", to its answer in plain words.

        An answer is empty if there is nothing to report.
        """
        return words.findings(self)

    def assumptions(self) -> list[str]:
        """What the findings rest on, as a list of sentences."""
        return words.assumptions(self)

    def anonymous(self) -> "Audit":
        """The same audit, to pass on: its printout, JSON and page hold no names and no rows.

        They keep the label's name, and the totals. The object itself still has its `table`.
        """

        def without_names(row: Row) -> Row:
            private = ("reason", "bounds", "leader", "figure", "honest", "who_up", "who_down")
            kept = {name: value for name, value in row.items() if name not in private}
            kept |= {"agents": ()} if "who" in row else {}
            return kept | ({"error": "its solver failed"} if "error" in row else {})

        games, reach = (tuple(map(without_names, rows)) for rows in (self._games, self._influence))
        unplayed: Any = dict.fromkeys(("result", "play", "worst_result"))
        return replace(self, named=False, _games=games, _influence=reach, **unplayed)

    def as_dict(self) -> dict[str, Any]:
        """All but the tables of agents and games, as plain Python values. `--json` prints this."""
        table = self.table
        return {
            "rows": len(table.rows),
            "agents": len(table.people),
            "label": table.label,
            "features": table.features if self.named else (),
            "left_out": table.left_out,
            "left_out_by_column": dict(table.left_out_by_column) if self.named else {},
            "baseline": self.baseline,
            "bounds": self.mechanisms[self.baseline].bounds,
            "r_squared": self.r_squared,
            "motive": self.motive,
            "worst": self.worst and asdict(self.worst),
            "advised": words.advised(self),
            "outliers": self.outliers,
            "influence": self._influence,
            "by_motive": {key: asdict(found) for key, found in self.by_motive.items()},
            "with_levels": self.with_levels and asdict(self.with_levels),
            "headline": self.headline(),
            "findings": self.findings(),
            "mechanisms": {key: asdict(verdict) for key, verdict in self.mechanisms.items()},
            "by_share": self.curve("share"),
            "by_lie": self.curve("max_lie"),
            "assumptions": self.assumptions(),
        }

    def _measures(self) -> dict[str, object]:
        """What a sweep records of it."""
        names = "baseline", "mechanisms", "worst", "by_motive", "with_levels"
        return {name: getattr(self, name) for name in names}

    def _printout(self) -> Printout:
        return words.printout(self)

    def __repr__(self) -> str:
        return printable(f"<Audit: {self.headline()}>")
