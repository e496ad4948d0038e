"""All that an audit found, as numbers and tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...sim import Run
from ...sim.results.profile import Profile
from ...sim.results.statistics import Row
from ...support.arrays import Array
from ...tables import Table
from .levels import WithLevels
from .model_check import r_squared
from .motives import ACCURATE, ByMotive
from .verdict import Verdict
from .worst import Worst

if TYPE_CHECKING:
    import pandas as pd


class Options(NamedTuple):
    """What the findings and the assumptions have to state."""

    motive: str
    #: Each rule as it is called inside a sentence, by its `Verdict.name`.
    prose: Mapping[str, str]
    #: The reports that the baseline allows, as a clause.
    allowed: str
    #: The same where motives are compared.
    allowed_by_motive: str
    #: Whether the audit was given a largest lie.
    limited: bool
    #: Whether motives are compared under `SMALL_LIE`, and not under the audit's own limits.
    small_lies: bool
    #: Whether the baseline's features are the table's, each divided by its spread.
    scaled: bool
    held_out: int
    seed: int
    intercept: bool
    advice: float | None
    gamma: float | None
    huber_threshold: float | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evidence:
    """What the wording draws on. `Audit` describes the public fields."""

    table: Table
    mechanisms: Mapping[str, Verdict]
    baseline: str
    by_motive: Mapping[str, ByMotive]
    with_levels: WithLevels | None
    #: The baseline's game with everyone strategic, and the same game in moves.
    result: Profile | None
    play: Run | None
    options: Options
    #: The baseline's worst case within the audit's bounds, if agents want accuracy.
    worst_if_accurate: Worst | None
    #: How far each row's prediction moves with everyone strategic. None if the game failed.
    moved: Array | None
    #: The least change in an error that the baseline's play can resolve.
    tolerance: float
    _by_agent: Mapping[str, Array] = field(repr=False)
    _by_share: tuple[Row, ...] = field(repr=False)
    _by_lie: tuple[Row, ...] = field(repr=False)

    @property
    def worst(self) -> Worst | None:
        """The baseline's `Worst` case for the audit's `motive`, or None if its game failed."""
        motive = self.options.motive
        if motive == ACCURATE or not self.by_motive:
            return self.worst_if_accurate
        return self.by_motive[motive].worst

    @property
    def r_squared(self) -> float | None:
        """The share of the labels' variance that the baseline explains, with everyone honest."""
        rmse = self.mechanisms[self.baseline].honest_rmse
        return None if rmse is None else r_squared(self.table.people.y, rmse)

    @property
    def comparison(self) -> "pd.DataFrame":
        """A DataFrame with a row for each rule, and the plain fields of its `Verdict`."""
        import pandas as pd

        rows = [{"mechanism": key} | vars(verdict) for key, verdict in self.mechanisms.items()]
        nested = ["guarantees", "held_out", "bounds"]
        return pd.DataFrame(rows).drop(columns=nested).set_index("mechanism")

    @property
    def agents(self) -> "pd.DataFrame":
        """A DataFrame with a row for each agent, under the baseline, if agents want accuracy.

        The index holds the agents' names, or with no agent column their rows. Errors are in the
        label's units, and a blank was not computed. The columns are:

        - `rows`: how many rows the agent holds.
        - `honest_error`, `error`: the error on its rows if all are honest, or all strategic.
        - `gain`: the first less the second. A negative gain is a loss.
        - `gain_alone`: the cut in its error if it alone misreports.
        - `harm_alone`: the rise that this causes in the error on all rows.
        - `gain_alone_KEY`: its gain alone under each other rule, in that rule's `loss`.
        """
        import pandas as pd

        names = pd.Index(agent_names(self.table), tupleize_cols=False)
        columns = {"rows": self.table.people.sizes, **self._by_agent}
        return pd.DataFrame(
            columns, names.rename("agent" if self.table.agent else "row"), copy=True
        )

    @property
    def by_share(self) -> "pd.DataFrame":
        """A DataFrame of the errors if only a `share` of the agents misreport for accuracy.

        It has the form of a sweep's summary, which `plot_sweep` draws. A row sums up at most 20
        random draws of who is strategic under one `mechanism`. Beside `rmse`, `mae` and `ratio`, it
        has `honest_harm`, the rise in the honest agents' error, and `strategic_gain`, the cut in
        the others'. Rules that are strategyproof, too slow or unsettled have no rows.
        """
        import pandas as pd

        return pd.DataFrame(list(self._by_share))

    @property
    def by_lie(self) -> "pd.DataFrame":
        """Like `by_share`, with all strategic and a `max_lie` of 1% to 100% of the true value."""
        import pandas as pd

        return pd.DataFrame(list(self._by_lie))


def agent_names(table: Table) -> np.ndarray:
    """Each agent's name, or with no agent column its row."""
    return table.people.names if table.agent else table.rows
