"""The plots of an audit."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...audits import Audit
from ...audits.words import allowed, base_of, error_field, error_in, error_words, wish
from ...sim import Status
from .fit import plot_fit
from .legend import add_legend
from .style import BLUE, INK, PALE, RED, Figure, describe, plain_ticks, retitle, shown
from .sweeps import plot_sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: For what a curve runs along, its axis and its plot's title.
_CURVES = {
    "share": ("strategic agents (% of all)", "If only some were strategic"),
    "max_lie": ("largest lie (% of the values' range)", "If lies had to be small"),
}
_FEWEST_DRAWS = 5  # a mean of fewer says little, and its interval flattens every other curve


def feature_names(audit: Audit) -> list[str]:
    """The names of the features as the baseline has them."""
    scaled = audit.rules[audit.baseline].scaled
    return [f"{name}, scaled" if scaled else name for name in audit.table.features]


def audit_figures(audit: Audit) -> dict[str, Figure]:
    """By name, the plots that have something to show."""
    terms = f"Agents want {wish(audit)}, and {allowed(audit)}."
    figures = {"rules": Figure(partial(_rules, audit), f"Further left is better. {terms}")}
    if audit.worst_result is not None and audit.worst is not None:
        sample = " Only a sample was played." * bool(audit.worst.sampled_rows)
        caption = f"{base_of(audit).name}, with simulated reports. {terms}{sample}"
        figures["fit"] = Figure(partial(_worst_case, audit), caption)
    quick = "Rules whose games are slow or unsettled are left out."
    if audit.curve("share"):
        drawn = "The liars are drawn at random, and a band is the 95% interval of the mean."
        figures["shares"] = Figure(partial(_curves, audit, "share"), f"{drawn} {terms} {quick}")
    if audit.curve("max_lie"):
        caption = f"All are strategic. {terms} {quick}"
        figures["small-lies"] = Figure(partial(_curves, audit, "max_lie"), caption)
    return figures


def _worst_case(audit: Audit, ax: "Axes") -> "Axes":
    assert audit.worst_result is not None
    plot_fit(audit.worst_result, ax, label=audit.table.label, features=feature_names(audit))
    retitle(ax, "The worst case found")
    return ax


def _rules(audit: Audit, ax: "Axes") -> "Axes":
    """A line for each rule that has a fit, from its honest error to its worst."""
    entries, verdicts = [], [v for v in audit.mechanisms.values() if v.honest_rmse is not None]
    for k, verdict in enumerate(verdicts):
        honest, together, worst = (error_in(audit, verdict, p) for p in ("honest_", "", "worst_"))
        known = [value for value in (honest, together, worst) if np.isfinite(value)]
        ax.plot(known, [k] * len(known), color=PALE, linewidth=4)
        entries.append((ax.plot(honest, k, "o", color=BLUE, ms=10)[0], "all honest"))
        if verdict.status == Status.EQUILIBRIUM:
            entries.append((ax.plot(together, k, "D", color=RED, ms=5)[0], "all strategic"))
        elif np.isfinite(together):
            entries.append((ax.plot(together, k, "x", color=RED, ms=7)[0], "unsettled"))
        entries.append((ax.plot(worst, k, "|", color=INK, ms=12, mew=1.5)[0], "worst found"))
        remark = ": strategyproof" * verdict.strategyproof + ": estimated" * bool(
            verdict.sampled_rows
        )
        name = shown(verdict.name, 40) + (": one value for all" if verdict.flat else remark)
        place = ax.get_yaxis_transform()
        ax.annotate(name, (0.01, k), (0, 8), place, "offset points", fontsize=9.5, color=INK)
    ax.set(yticks=[], ylim=(len(verdicts) - 0.5, -0.7))
    ax.figure.set_figheight(max(ax.figure.get_figheight(), 1.2 + 0.42 * len(verdicts)))  # type: ignore[union-attr]
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=5)
    plain_ticks(ax, "x")
    label = "" if audit.table.total else f" in {shown(audit.table.label, 28)}"
    describe(ax, "What each rule would cost", error_words(audit) + label, "")
    add_legend(ax, entries)
    return ax


def _curves(audit: Audit, along: str, ax: "Axes") -> "Axes":
    """The error of each rule that can be bent, against the strategic share or the largest lie."""
    (x, title), measure = _CURVES[along], error_field(audit)
    summary = audit.by_share if along == "share" else audit.by_lie
    if along == "share":
        enough = summary.groupby("mechanism")["runs"].transform("max") >= _FEWEST_DRAWS
        for end in f"{measure}_low", f"{measure}_high":  # shares of 0 and 1 involve no draw
            summary[end] = summary[end].fillna(summary[measure]).where(enough)
        summary = summary[enough | (summary["mechanism"] == summary["mechanism"].iloc[0])]
    names = summary["mechanism"].map(lambda rule: audit.mechanisms[rule].name)
    frame = summary.assign(**{x: 100 * summary[along], "rule": names})
    plot_sweep(frame, x, measure, "rule", ax).set_ylabel(error_words(audit))
    retitle(ax, title)
    _, *later = (line for line in ax.lines if line.get_gid() == "curve")
    for k, line in enumerate(later):  # rules may nearly coincide, as ridge and least squares do
        line.set(dashes=(2 + k, 3), fillstyle="none", markersize=8)
    add_legend(ax, [(line, str(line.get_label())) for line in later])
    return ax
