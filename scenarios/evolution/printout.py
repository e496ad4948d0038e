"""An evolution in words."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...support.figures import counted, first_few
from ...support.printout import Heading, Part, Table
from ..sweeps.printout import run_notes
from .estimates import Estimate

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS, _MOST_NAMED = 30, 5
_TROUBLES = {"budget": "cut short", "cycle": "cycled", "error": "failed"}


def method(mixes: int, every_mix: bool, listed: bool, exact: bool, replications: int) -> str:
    """How the costs were found."""
    if exact:
        return "Every deal of the strategies was played, so there is no sampling error."
    if listed:
        return f"Every deal was played under {replications:,} seeds. Intervals are 95%."
    where = f"all {mixes:,} mixes" if every_mix else f"a grid of {mixes:,} mixes"
    intervals = "Intervals are 95%." if replications > 1 else "One deal gives no intervals."
    return f"Sampled at {where}, with {counted(replications, 'deal')} each. {intervals}"


def caveats(counts: Mapping[str, int], searched: int = 0) -> list[str]:
    """What it means for the costs that some runs did not end in a proved equilibrium."""
    fates = {
        "searched": "ended where a search found no better report, which is no proof",
        "error": "failed, so every figure that needs one is unknown",
    }
    return run_notes({**counts, "searched": searched}, sum(counts.values()), fates)


def cost_table(payoffs: "pd.DataFrame", fees: Mapping[str, float], cost_name: str) -> list[Part]:
    """The table of mixes. A long one is thinned, but keeps first those that may be stable."""
    charged = ", ".join(f"{fee:g} on {name}" for name, fee in fees.items() if fee)
    title = f"Mean cost of a holder ({cost_name}){f', with fees of {charged}' if charged else ''}:"
    notable = _spread(np.flatnonzero(payoffs["verdict"] != "unstable"), _MOST_ROWS // 2)
    kept = payoffs
    if len(payoffs) > _MOST_ROWS:
        others = _spread(np.arange(len(payoffs)), _MOST_ROWS - len(notable))
        kept = payoffs.iloc[np.union1d(notable, others)]
    rows = []
    for row in kept.to_dict("records"):
        costs = [_figure(row, f"cost_{name}") if row[name] else "" for name in fees]
        troubles = ", ".join(f"{row[key]:,} {text}" for key, text in _TROUBLES.items() if row[key])
        verdict = row["verdict"] + f" ({troubles})" * bool(troubles)
        rows.append([*(f"{row[name]:,}" for name in fees), *costs, verdict])
    thinned = f"These are {len(kept)} of the {len(payoffs):,} mixes. The table `payoffs` has all."
    table = Table([*fees, *(f"cost of {name}" for name in fees), "verdict"], rows, range(len(fees)))
    return [Heading(title), table, *[thinned] * (len(kept) < len(payoffs))]


def stability_lines(
    payoffs: "pd.DataFrame",
    names: Sequence[str],
    brackets: Sequence[tuple[int, int]],
    every_mix: bool,
) -> list[str]:
    """Which mixes are stable, and which may be."""
    undecided = _named(payoffs, names, "undecided")
    stable = _named(payoffs, names, "stable") or ("none is shown to be" if undecided else "none")
    lines = [f"Stable{'' if every_mix else ' on the grid'} (nobody gains by switching): {stable}."]
    lines += [f"Undecided: {undecided}."] * bool(undecided)
    for least, most in brackets:
        count = f"{least:,}" if least == most else f"from {least:,} to {most:,}"
        if most - least < payoffs[names[0]].max():
            lines.append(f"Switching leads to a stable mix in which {count} hold {names[1]}.")
    return lines


def fee_line(honest: str, fee: Estimate) -> str:
    """The least fee, in a sentence."""
    return f"Least fee on other strategies that keeps everyone {honest}: {_ranged(*fee)}."


def invasion_table(invasions: "pd.DataFrame", agents: int, strength: float) -> list[Part]:
    """The table of lone mutants."""
    headings = ["one", "among", "switching to it", "copying it", "chance that it takes over"]
    rows = []
    for row in invasions.to_dict("records"):
        chance = _ranged(row["fixation"], row["fixation_low"], row["fixation_high"])
        rows.append([row["mutant"], row["resident"], row["switching"], row["imitating"], chance])
    note = f"The strength of imitation is {strength:.4g}. By luck, the chance is {1 / agents:.3g}."
    return [Heading("Who can invade whom:"), Table(headings, rows), note]


def _named(payoffs: "pd.DataFrame", names: Sequence[str], verdict: str) -> str:
    """The mixes that have that verdict."""
    mixes = payoffs.loc[payoffs["verdict"] == verdict, list(names)].to_numpy().tolist()
    if len(mixes) == len(payoffs):
        return f"all {len(mixes):,} mixes"
    return first_few([_mix_text(mix, names) for mix in mixes], _MOST_NAMED, "; ")


def _mix_text(mix: Sequence[int], names: Sequence[str]) -> str:
    held = [f"{count:,} {name}" for count, name in zip(mix, names, strict=True) if count]
    return ("all " if len(held) == 1 else "") + " + ".join(held)


def _figure(row: Mapping[Any, Any], name: str) -> str:
    value, half = row[name], row[f"{name}_high"] - row[name]
    if math.isnan(value):
        return "unknown"
    return f"{value:#.4g}" + (f" ± {half:.2g}" if half > 1e-6 * abs(value) else "")


def _ranged(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return "unknown"
    ends = f"{low:.3g}", f"{high:.3g}"
    return f"{value:.4g}" if ends[0] == ends[1] else f"{value:.3g} ({ends[0]} to {ends[1]})"


def _spread(rows: Any, most: int) -> Any:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]
