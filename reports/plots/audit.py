"""The plots of an audit."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...audits import Audit, Verdict
from ...audits.computed.trial import NOT_PLAYED
from ...audits.wording.assumptions import without_curves
from ...audits.wording.remedy import safest
from ...audits.wording.terms import ERROR_FIELDS, ERROR_NAMES, error_in, errors
from ...sim import Status
from ...sim.results.statistics import ERROR
from .fit import plot_fit
from .legend import add_legend
from .style import BLUE, GREY, INK, PALE, RED, Figure, describe, plain_ticks, retitle, shown
from .sweeps import plot_sweep

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_NO_FIGURE = {NOT_PLAYED: ": no fit", ERROR: ": failed"}
_SHARE = "strategic agents (% of all)"
#: For what a curve runs along, its axis and its plot's title.
_CURVES = {
    "share": (_SHARE, "If only some were strategic"),
    "max_lie": ("largest lie allowed (% of the truth)", "If lies had to be small"),
}
_FEWEST_DRAWS = 5  # the interval of fewer can be so wide that it flattens every other curve


def feature_names(audit: Audit) -> list[str]:
    """The names of the features as the baseline has them."""
    return [f"{name}, scaled" if audit.options.scaled else name for name in audit.table.features]


def audit_figures(audit: Audit) -> dict[str, Figure]:
    """By name, the plots that have something to show."""
    base, shares = audit.mechanisms[audit.baseline], audit.by_share
    caption = "Further left is better. A bar shows how far agents who want accuracy could move it."
    figures = {"rules": Figure(partial(_rules, audit), caption)}
    if audit.by_motive:
        caption = f"{base.name}, where {audit.options.allowed_by_motive}."
        figures["motives"] = Figure(partial(_motives, audit), caption)
    if audit.result is not None:
        fit = partial(
            plot_fit, audit.result, label=audit.table.label, features=feature_names(audit)
        )
        caption = f"{base.name}. Its reports are simulated, for agents who want accuracy."
        figures["fit"] = Figure(
            fit, caption + " Only a sample was played." * bool(base.sampled_rows)
        )
    if not shares.empty:
        for column in (ERROR_FIELDS[base.loss], "honest_harm", "strategic_gain"):
            ends = shares[column].where(shares["share"].isin((0, 1)))  # which involve no draw
            for bound in (f"{column}_low", f"{column}_high"):
                shares[bound] = shares[bound].where(shares["runs"] >= _FEWEST_DRAWS).fillna(ends)
        caption = "They want accuracy, and are drawn at random. A band is the 95% interval of the"
        caption += f" mean, where there were {_FEWEST_DRAWS} draws or more. {without_curves(audit)}"
        figures["shares"] = Figure(partial(_curves, audit, shares, "share"), caption)
    if not (lies := audit.by_lie).empty:
        caption = "All are strategic and want accuracy. Other motives may do far more harm."
        figures["small-lies"] = Figure(partial(_curves, audit, lies, "max_lie"), caption)
    if not shares.empty and len(own := shares[shares["mechanism"] == audit.baseline]) > 2:
        caption = f"{base.name}. Each group's error, against what it is when all are honest."
        figures["groups"] = Figure(partial(_groups, own, ERROR_NAMES[base.loss]), caption)
    return figures


class _Bar(NamedTuple):
    """The errors with nobody, everyone and the worst group strategic. NaN where unknown."""

    name: str
    honest: float
    strategic: float
    worst: float
    status: str


def _rules(audit: Audit, ax: "Axes") -> "Axes":
    loss, bars = audit.mechanisms[audit.baseline].loss, []
    for verdict in audit.mechanisms.values():
        name = shown(verdict.name, 40) + _remark(verdict)
        worst = error_in(verdict, loss, "worst_")
        bars.append(_Bar(name, *errors(verdict, loss), worst, verdict.status))
    return _bars(audit, bars, "What each rule would cost", ax)


def _remark(verdict: Verdict) -> str:
    """What a reader must know beside a rule's name."""
    if verdict.status in _NO_FIGURE:
        return _NO_FIGURE[verdict.status]
    if verdict.flat:
        return ": one value for all"
    if verdict.strategyproof:
        return ": strategyproof"
    return ": estimated" if verdict.sampled_rows else ""


def _motives(audit: Audit, ax: "Axes") -> "Axes":
    base, bars = audit.mechanisms[audit.baseline], []
    honest = error_in(base, base.loss, "honest_")
    for motive, found in audit.by_motive.items():
        name = f"Agents want {motive} predictions" + _NO_FIGURE.get(found.status, "")
        figures = error_in(found, base.loss), error_in(found.worst, base.loss)
        bars.append(_Bar(name, honest, *figures, found.status))
    return _bars(audit, bars, "What each motive would cost", ax)


def _bars(audit: Audit, bars: list[_Bar], title: str, ax: "Axes") -> "Axes":
    """A line for each of `bars`, with its errors joined."""
    entries = []
    for k, bar in enumerate(bars):
        known = [value for value in (bar.honest, bar.strategic, bar.worst) if np.isfinite(value)]
        ax.plot(known, [k] * len(known), color=PALE, linewidth=4)
        entries.append((ax.plot(bar.honest, k, "o", color=BLUE, ms=10)[0], "all honest"))
        if bar.status == Status.EQUILIBRIUM:
            entries.append((ax.plot(bar.strategic, k, "D", color=RED, ms=5)[0], "all strategic"))
        elif np.isfinite(bar.strategic):
            entries.append((ax.plot(bar.strategic, k, "x", color=RED, ms=7)[0], "unsettled"))
        if np.isfinite(bar.worst):
            entries.append(
                (ax.plot(bar.worst, k, "|", color=INK, ms=12, mew=1.5)[0], "worst found")
            )
        place = ax.get_yaxis_transform()
        ax.annotate(bar.name, (0.01, k), (0, 8), place, "offset points", fontsize=9.5, color=INK)
    ax.set(yticks=[], ylim=(len(bars) - 0.5, -0.7))
    ax.figure.set_figheight(max(ax.figure.get_figheight(), 1.2 + 0.42 * len(bars)))  # type: ignore[union-attr]
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=5)
    plain_ticks(ax, "x")
    error = ERROR_NAMES[audit.mechanisms[audit.baseline].loss]
    describe(ax, title, f"{error} in {shown(audit.table.label, 28)}", "")
    add_legend(ax, entries)
    return ax


def _curves(audit: Audit, summary: "pd.DataFrame", key: str, ax: "Axes") -> "Axes":
    """Error against `key` for each rule that can be bent, and a level line for the best other."""
    loss, (x, title) = audit.mechanisms[audit.baseline].loss, _CURVES[key]
    measure = ERROR_FIELDS[loss]
    names = summary["mechanism"].map(lambda rule: audit.mechanisms[rule].name)
    frame = summary.assign(**{x: 100 * summary[key], "rule": names})
    plot_sweep(frame, x, measure, "rule", ax).set_ylabel(ERROR_NAMES[loss])
    retitle(ax, title)
    _, *later = (line for line in ax.lines if line.get_gid() == "curve")
    for k, line in enumerate(later):  # rules may nearly coincide, as ridge and least squares do
        line.set(dashes=(2 + k, 3), fillstyle="none", markersize=8)
    add_legend(ax, [(line, str(line.get_label())) for line in later])
    if best := safest(audit):
        level = ax.axhline(getattr(best, f"honest_{measure}"), color=INK, linestyle=":")
        add_legend(ax, [(level, best.name)])
    return ax


def _groups(shares: "pd.DataFrame", error: str, ax: "Axes") -> "Axes":
    import pandas as pd

    parts = []
    for group, measure, sign in (("honest", "honest_harm", 1), ("strategic", "strategic_gain", -1)):
        columns = {f"change{end}": sign * shares[measure + end] for end in ("", "_low", "_high")}
        part = shares.assign(group=f"{group} agents", **columns | {_SHARE: 100 * shares["share"]})
        parts.append(part[part["share"] != (group == "honest")])
    plot_sweep(pd.concat(parts), _SHARE, "change", "group", ax)
    retitle(ax, "Who pays and who gains")
    ax.set(yscale="linear", ylabel=f"change in {error}")
    plain_ticks(ax, "y")
    ax.axhline(0, color=GREY, linewidth=0.8)
    return ax
