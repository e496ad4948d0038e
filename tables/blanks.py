"""Rows with blanks: leave them out, unless that would change what the table is about."""

import numpy as np

from ..support.arrays import Indices, Mask
from .cells import quoted_list
from .names import Names

#: The largest share of the rows that is left out without being asked.
LARGE_PART = 0.25


def complete_rows(
    blank: dict[str, Mask], agents: Names | None, features: list[str], drop: bool
) -> tuple[Indices, dict[str, int]]:
    """The positions of the rows with no blank, and the count of blanks in each column with any."""
    counts = {name: int(mask.sum()) for name, mask in blank.items() if mask.any()}
    gone = np.any(list(blank.values()), axis=0)
    kept = np.flatnonzero(~gone)
    lost = []
    if agents is not None and counts:
        codes = np.setdiff1d(agents.codes[gone], [-1, *np.unique(agents.codes[kept])])
        lost = [agents.levels[code] for code in codes]
    large = gone.mean() > LARGE_PART
    if len(kept) and (drop or not (large or lost)):
        return kept, counts

    if agents is not None and lost and not large:
        theirs = np.isin(agents.codes, codes)
        counts = {name: count for name, count in counts.items() if blank[name][theirs].any()}
    worst = sorted(counts, key=counts.__getitem__, reverse=True)[:5]
    causes = ", ".join(f"{name!r} is blank in {counts[name]:,}" for name in worst)
    whom = f", and every row of agent{'s' * (len(lost) > 1)} {quoted_list(lost, 5)}" if lost else ""
    remedies = ["Fill in the blanks"]
    if optional := [name for name in worst if name in features]:
        remedies.append(f"leave out {optional[0]!r} with the option `exclude`")
    if len(kept):
        remedies.append("accept the loss with the option `drop_incomplete`")
    raise ValueError(
        f"leaving out rows with blanks would remove {gone.sum():,} of {len(gone):,} rows{whom}: "
        f"{causes}. {', or '.join(remedies)}."
    )
