"""From the sweeps of a search to its scores, and to what `tune` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...sim import Status
from ...sim.results.statistics import ERROR, statistics
from ...support.arrays import Array
from ...support.figures import counted, figure, first_few
from ...support.printout import Facts, Heading, Part, Printable, Printout, Table
from ..evolution import Estimate
from ..keys import nearest
from ..sweeps import Results
from ..sweeps.printout import beside_axes, other_equilibria, run_notes, scale_names
from ..sweeps.results import counts_of, failure_lines
from ..sweeps.rows import DONE, GAME, POINT
from ..sweeps.summary import flag_interval, measures_of
from .space import Space

if TYPE_CHECKING:
    import pandas as pd

#: On every key, the label of the scenario as it was given.
AS_GIVEN = "as given"
_UNSETTLED = [Status.CYCLE.value, Status.BUDGET.value]
_ENDS = ("", "_low", "_high")
_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Printable):
    """The best settings that a search found, and what they gain on seeds that it never saw.

    An estimate is NaN if any run behind it failed or lacks the measure.

    Attributes:
        best: The winner's value for each key.
        measure: What was minimised.
        estimate: The winner's mean on the fresh seeds, as an `Estimate`.
        baseline: The same for the scenario as given. None if that lacks a setting, as a function
            with no default does, or a scenario that sweeps it.
        gain: The baseline less the winner, seed by seed, so above 0 is better. Or None.
        trials: A DataFrame with a row for each setting, in the order tried: its values, its runs
            by status, and the measure's mean and interval on the search's seeds.
        fresh: The `Results` of the fresh seeds, with the other measures and `replay`.
        computed: How many runs this call computed, since they were not yet stored.
        notes: What a reader must know of the search and its runs.
    """

    best: dict[str, Any]
    measure: str
    estimate: Estimate
    baseline: Estimate | None
    gain: Estimate | None
    trials: "pd.DataFrame"
    fresh: Results
    computed: int
    notes: tuple[str, ...]
    _about: Sequence[tuple[str, str]]

    @property
    def _column(self) -> str:
        """The measure's name in `trials`."""
        return beside_axes(self.measure, self.best)

    @property
    def _winner(self) -> str:
        (_, labels), *_ = self.fresh._launch.points
        return ", ".join(f"{key} = {label}" for key, label in zip(self.best, labels, strict=True))

    def __repr__(self) -> str:
        return f"<Tuning: {self._winner}>"

    def _finding(self) -> str:
        tried = counted(len(self.trials), "setting")
        text = f"Of {tried} tried, {self._winner} had the least {self.measure}."
        if np.isnan(self.estimate.value):
            return f"{text} But on fresh seeds, some of its runs gave none."
        text += f" On fresh seeds it averages {figure(self.estimate.value)}"
        if self.baseline and self.gain and np.isfinite(self.gain).all():
            value, low, high = self.gain
            verdict = f"{'better' if value > 0 else 'worse'} by {figure(abs(value))}"
            verdict = "no clear gain" if low <= 0 <= high else verdict
            text += f", against {figure(self.baseline.value)} as given: {verdict}"
        counts = self.fresh.counts
        return " ".join([f"{text}.", *run_notes(counts, sum(counts.values()), {ERROR: "failed"})])

    def _printout(self) -> Printout:
        estimates = {"best": self.estimate, AS_GIVEN: self.baseline, "gain": self.gain}
        facts = [(name, _text(*found)) for name, found in estimates.items() if found]
        leaders = self.trials.sort_values(self._column, kind="stable").head(_SHOWN)
        rows = [
            [*(str(row[key]) for key in self.best), _text(*(row[self._column + e] for e in _ENDS))]
            for row in leaders.to_dict("records")
        ]
        seeds = counted(self.fresh._launch.replications, "fresh seed")
        parts: list[Part] = [
            f"Mean {self.measure} on {seeds}, with 95% intervals:",
            Facts(facts),
            Heading("The leaders on the search's own seeds, where luck flatters them:"),
            Table([*self.best, self._column], rows),
            Heading(),
            *self.notes,
        ]
        title = f"Best of {counted(len(self.trials), 'setting')}: {self._winner}"
        return Printout(title, parts, finding=self._finding(), about=self._about)


def _text(value: float, low: float, high: float) -> str:
    if np.isnan(value):
        return "unknown"
    return figure(value, 5) + f" ({figure(low)} to {figure(high)})" * (low < high)


def scores_of(results: Results, measure: str, required: bool = False) -> Array:
    """The measure, as points × replications. It is NaN where a run gave none.

    Play that never settled gives no count of its rounds or moves.
    """
    runs, kind, _ = results._rows
    if required and measure not in (known := measures_of(runs, kind)):
        raise ValueError(
            f"the runs have no measure {measure!r}.{nearest(measure, known)}"
            f" They have: {', '.join(known) or 'none'}"
        )
    values = runs.reindex(columns=[measure])[measure].astype(float)
    if kind == GAME and measure in ("rounds", "moves"):
        values = values.mask(runs["status"].isin(_UNSETTLED))
    return np.asarray(values, float).reshape(-1, results._launch.replications)


def _varies_by_seed(results: Results, measure: str) -> bool:
    scores = scores_of(results, measure)
    return bool((scores.max(axis=1) > scores.min(axis=1)).any())


def require_one_scale(sweeps: Sequence[Results], measure: str) -> None:
    """Refuse to compare runs whose `measure` means different things."""
    tables = [runs for runs, *_ in (each._rows for each in sweeps) if measure in runs]
    found = {name for runs in tables for name in scale_names(runs[runs[measure].notna()], measure)}
    if len(found) > 1:
        raise ValueError(
            f"{measure} is on different scales at these settings"
            f" ({first_few(sorted(found), 3, '; ')}). Give every game the same q, benchmark and"
            " preference, and keep those out of space"
        )


def _table(results: Results, measure: str) -> "pd.DataFrame":
    """The counts and the measure of a summary, with no mean where a run would be left out."""
    names = [measure + end for end in _ENDS]
    table = results._summary.reindex(columns=[POINT, "runs", *results.counts, *names])
    lacking = np.isnan(scores_of(results, measure)).any(axis=1)
    table[names] = np.where(np.c_[lacking], np.nan, table[names])
    return results._with_axes(table)


def _gain(fresh: Results, measure: str) -> Estimate:
    """The baseline less the winner, seed by seed."""
    winner, baseline = scores_of(fresh, measure)
    if np.isnan(falls := baseline - winner).any():
        return Estimate(np.nan, np.nan, np.nan)
    if fresh._rows.table[measure].dtype.kind == "b":
        # Student's interval has no width if all pairs agree. This is a difference of two shares.
        return Estimate(float(falls.mean()), *flag_interval(falls, signed=True))
    known = statistics("gain", falls)
    return Estimate(*(known["gain" + end] for end in _ENDS))


def tuning_of(
    space: Space,
    best: dict[str, Any],
    measure: str,
    batches: Sequence[Results],
    fresh: Results | None,
    stored: bool,
    same_rows: bool,
) -> Tuning:
    """The result of a search. Without `fresh` runs no setting had a score, and it raises."""
    import pandas as pd

    sweeps = [*batches, *filter(None, [fresh])]
    runs = pd.concat([each._rows.table[["status", ERROR]] for each in sweeps])
    failures, column = failure_lines(runs[ERROR]), beside_axes(measure, best)
    if fresh is None:
        raise ValueError(
            f"no setting has a finite {measure} in all its runs. "
            + " ".join(failures or ["To see why, sweep one of them."])
        )
    trials = pd.concat([_table(each, measure) for each in batches], ignore_index=True)
    trials = trials.fillna({DONE: 0})
    final = _table(fresh, measure)[[column + e for e in _ENDS]]
    estimate, baseline, gain = Estimate(*final.iloc[0].tolist()), None, None
    if len(final) > 1:
        baseline, gain = Estimate(*final.iloc[1].tolist()), _gain(fresh, measure)

    scored = fresh._summary[fresh._summary.reindex(columns=[measure])[measure].notna()]
    notes = [f"The scale of {measure}: {name}." for name in scale_names(scored, measure)]
    if len(trials) < space.size:
        notes.append("This is a search: a setting that it did not try may be better.")
    if ties := int(np.isclose(trials[column], trials[column].min(), 1e-9, 0).sum()) - 1:
        notes.append(f"{counted(ties, 'other setting')} did just as well in the search.")
    if ends := [key for key, span in space.ranges.items() if best[key] in (span.lo, span.hi)]:
        notes.append(f"The winner is at an end of the range of {', '.join(ends)}.")
    if same_rows or not any(_varies_by_seed(each, measure) for each in sweeps):
        notes.append(
            "The fresh seeds bring no new data, so these figures may not hold on other rows."
        )
    if unscored := int(trials[column].isna().sum()):
        notes.append(f"{counted(unscored, 'setting')} could not win: some runs gave no {measure}.")
    notes += run_notes(counts_of(runs), len(runs), {}) + failures
    notes += other_equilibria(fresh._rows.about.get("many equilibria", []))
    computed = sum(each.computed for each in sweeps)
    if stored:
        notes.append(f"Reused {len(runs) - computed:,} of {counted(len(runs), 'run')}.")
        notes += dict.fromkeys(note for each in sweeps for note in each.notes[1:])
    about = [pair for pair in fresh._about() if pair[0] not in (*best, "runs")] + space.about()
    found = best, measure, estimate, baseline, gain, trials, fresh, computed
    return Tuning(*found, tuple(notes), about)
