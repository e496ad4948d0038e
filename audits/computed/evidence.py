"""All that an audit found, as numbers and tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ...games.arrays import Array, frozen
from ...sim import Run
from ...sim.profile import Profile
from ...tables import Table
from ...tables.statistics import Row
from ...tables.table import ByColumn
from .trial import loss_power
from .verdict import Examination, Verdict

if TYPE_CHECKING:
    import pandas as pd


class Options(NamedTuple):
    """What the assumptions have to state."""

    #: The reports that the baseline allows, as a clause.
    allowed: str
    held_out: int
    seed: int
    intercept: bool
    advice: float | None
    gamma: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """The verdict on each rule, and the detail behind it.

    The first of `mechanisms` is the `baseline`: the usual rule for such a table, which the findings
    describe. `result` is its game with everyone strategic, and `play` the same game in moves.
    """

    table: Table
    mechanisms: Mapping[str, Verdict]
    result: Profile | None
    play: Run | None
    options: Options
    _gains: Mapping[str, Array] = field(repr=False)
    _by_share: tuple[Row, ...] = field(repr=False)
    _by_lie: tuple[Row, ...] = field(repr=False)

    @classmethod
    def of(
        cls, table: Table, examined: Mapping[str, Examination], play: Run | None, options: Options
    ) -> Self:
        """Gather the examinations of all rules."""
        pairs = list(examined.items())
        return cls(
            table,
            ByColumn({key: found.verdict for key, found in pairs}),
            pairs[0][1].result,
            play,
            options,
            {key: frozen(found.gains) for key, found in pairs},
            tuple({"mechanism": key} | row for key, found in pairs for row in found.by_share),
            tuple({"mechanism": key} | row for key, found in pairs for row in found.by_lie),
        )

    @property
    def baseline(self) -> str:
        """The key of the rule that the findings describe."""
        return next(iter(self.mechanisms))

    @property
    def comparison(self) -> "pd.DataFrame":
        """A row for each rule, with the plain fields of its `Verdict`."""
        import pandas as pd

        rows = [{"mechanism": key} | vars(verdict) for key, verdict in self.mechanisms.items()]
        nested = ["guarantees", "held_out", "bounds"]
        return pd.DataFrame(rows).drop(columns=nested).set_index("mechanism")

    @property
    def agents(self) -> "pd.DataFrame":
        """A row for each agent, in the label's units. Agents with no name go by their row.

        Under the baseline: its error when all are honest and when all are strategic, the `gain`
        between them (negative for a loss), and `gain_alone`, if it alone misreports. Then
        `gain_alone_KEY` for each other rule. A blank was not computed.
        """
        import pandas as pd

        table, people = self.table, self.table.people
        honest = here = np.full(len(people), np.nan)
        if self.result is not None:
            honest, here = (c ** (1 / loss_power(self.result.game)) for c in self.result.costs)
            unmoved = np.abs(honest - here) <= self.result.certificate.tolerance
            here = np.where(unmoved, honest, here)
        columns = {"rows": people.sizes, "honest_error": honest, "error": here}
        columns["gain"] = honest - here
        for key, gains in self._gains.items():
            columns["gain_alone" if key == self.baseline else f"gain_alone_{key}"] = gains
        names = pd.Index(people.names if table.agent else table.rows, tupleize_cols=False)
        return pd.DataFrame(columns, names.rename("agent" if table.agent else "row"), copy=True)

    @property
    def by_share(self) -> "pd.DataFrame":
        """A sweep's summary by `mechanism` and strategic `share`. `plot_sweep` draws it."""
        import pandas as pd

        return pd.DataFrame(list(self._by_share))

    @property
    def by_lie(self) -> "pd.DataFrame":
        """The same by `max_lie`, a share of the true value, with everyone strategic."""
        import pandas as pd

        return pd.DataFrame(list(self._by_lie))
