"""The page of an audit."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..audits import Audit
from ..audits.wording import printout
from ..audits.wording.figures import figure
from ..audits.wording.findings import ERROR_NAMES, MEASURES, errors, safest
from ..games import LinearModel
from ..sim import Status
from .fit import plot_fit, state_of
from .page import Picture, agent_table, check_page_name, page_axes, picture, write_page
from .replay import replay
from .style import BLUE, GREY, INK, PALE, RED, add_legend, describe, plain_ticks, shown
from .sweeps import plot_sweep

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_HEADINGS = {
    "gain_alone": "Could gain alone",
    "gain": "Gain if all are strategic",
    "honest_error": "Error if all are honest",
    "error": "Error if all are strategic",
    "rows": "Rows",
}
_SHARE, _LIE = "strategic agents (% of all)", "largest lie allowed (% of the truth)"


def write_audit_page(audit: Audit, path: str | os.PathLike[str], title: str = "Audit") -> Path:
    """Write an audit as one HTML file that works offline. It holds a sample of the table's rows."""
    check_page_name(path)
    table, play, base = audit.table, audit.play, audit.mechanisms[audit.baseline]
    agents, headings = audit.agents, dict(_HEADINGS)
    if not table.agent:
        del headings["rows"]
    if base.status != Status.EQUILIBRIUM:
        headings |= {"gain": "Gain, unsettled", "error": "Error, unsettled"}
    return write_page(
        "audit.html",
        path,
        title=title,
        headline=audit.headline(),
        findings=audit.findings(),
        comparison=printout.comparison(audit),
        key=printout.key(audit),
        verdicts=list(audit.mechanisms.values()),
        base=base,
        error=ERROR_NAMES[base.loss],
        pictures=_pictures(audit),
        weights=_weights(audit),
        agents=agent_table(agents, headings, ["gain_alone", "gain"]),
        replay=replay(play, table.label, table.features) if play and play.moves else None,
        solved_apart=play is not audit.result and play and play.status is not Status.EQUILIBRIUM,
        notes=audit.assumptions(),
    )


def _pictures(audit: Audit) -> list[Picture]:
    table, base = audit.table, audit.mechanisms[audit.baseline]
    error, measure = ERROR_NAMES[base.loss], MEASURES[base.loss]
    caption = "Further left is better. A bar shows how far strategic reports move it."
    pictures = [picture(_rules(audit), "What each rule would cost", caption)]
    if audit.result is not None:
        ax = plot_fit(audit.result, page_axes(), label=table.label, features=table.features)
        caption = f"{base.name}, {state_of(audit.result)}. The reports are simulated."
        pictures.append(picture(ax, "The truth, the reports and both fits", caption))
    if not (shares := audit.by_share).empty:
        for column in (measure, "honest_harm", "strategic_gain"):  # the two ends involve no draw
            ends = shares[column].where(shares["share"].isin((0, 1)))
            for bound in (f"{column}_low", f"{column}_high"):
                shares[bound] = shares[bound].fillna(ends)
        ax = _curves(audit, shares, "share", _SHARE, measure, error)
        caption = "Which agents are strategic is drawn at random."
        pictures.append(picture(ax, "If only some were strategic", caption))
    if not (lies := audit.by_lie).empty:
        ax = _curves(audit, lies, "max_lie", _LIE, measure, error)
        caption = "Everyone is strategic, and this limit takes the place of the bounds."
        pictures.append(picture(ax, "If lies had to be small", caption))
    if not shares.empty and len(own := shares[shares["mechanism"] == audit.baseline]) > 2:
        caption = f"{base.name}. Each group's error, against what it is when all are honest."
        pictures.append(picture(_groups(own, error), "Who pays and who gains", caption))
    return pictures


def _rules(audit: Audit) -> "Axes":
    """Each rule's honest and strategic error, joined by a bar."""
    ax, verdicts = page_axes(), list(audit.mechanisms.values())
    loss, entries = verdicts[0].loss, []
    for k, verdict in enumerate(verdicts):
        honest, strategic = errors(verdict, loss)
        ax.plot([honest, strategic], [k, k], color=PALE, linewidth=4)
        entries.append((ax.plot(honest, k, "o", color=BLUE, ms=10)[0], "all honest"))
        if verdict.status == Status.EQUILIBRIUM:
            entries.append((ax.plot(strategic, k, "D", color=RED, ms=5)[0], "all strategic"))
        elif np.isfinite(strategic):
            entries.append((ax.plot(strategic, k, "x", color=RED, ms=7)[0], "unsettled"))
        remark = {"not_played": ": not played", "error": ": failed"}.get(verdict.status, "")
        remark = remark or ": strategyproof" * verdict.strategyproof
        place = ax.get_yaxis_transform()
        ax.text(0.01, k - 0.25, verdict.name + remark, transform=place, fontsize=9.5, color=INK)
    ax.set(yticks=[], ylim=(len(verdicts) - 0.5, -0.7))
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=5)
    plain_ticks(ax, "x")
    describe(ax, "", f"{ERROR_NAMES[loss]} in {shown(audit.table.label, 28)}", "")
    add_legend(ax, entries)
    return ax


def _curves(
    audit: Audit, summary: "pd.DataFrame", key: str, x: str, measure: str, y: str
) -> "Axes":
    """Error against `key` for each rule that can be bent, and a level line for the best other."""
    names = summary["mechanism"].map(lambda rule: audit.mechanisms[rule].name)
    frame = summary.assign(**{x: 100 * summary[key], "rule": names})
    ax = plot_sweep(frame, x, measure, "rule", page_axes())
    ax.set_ylabel(y)
    if best := safest(audit):
        level = ax.axhline(getattr(best, f"honest_{measure}"), color=INK, linestyle=":")
        add_legend(ax, [(level, best.name)])
    return ax


def _groups(shares: "pd.DataFrame", error: str) -> "Axes":
    import pandas as pd

    parts = []
    for group, measure, sign in (("honest", "honest_harm", 1), ("strategic", "strategic_gain", -1)):
        columns = {f"change{end}": sign * shares[measure + end] for end in ("", "_low", "_high")}
        part = shares.assign(group=f"{group} agents", **columns | {_SHARE: 100 * shares["share"]})
        parts.append(part[part["share"] != (group == "honest")])
    ax = plot_sweep(pd.concat(parts), _SHARE, "change", "group", page_axes())
    ax.set(yscale="linear", ylabel=f"change in {error}")
    plain_ticks(ax, "y")
    ax.axhline(0, color=GREY, linewidth=0.8)
    return ax


def _weights(audit: Audit) -> list[dict[str, Any]]:
    """The baseline's coefficients, fitted to the truth and to the reports."""
    if audit.result is None or not isinstance(bent := audit.result.model, LinearModel):
        return []
    people = audit.result.people
    honest: Any = audit.result.game.mechanism.fit(x=people.x, y=people.y, owner=people.owner)
    rows = list(zip(audit.table.features, honest.weights, bent.weights, strict=False))
    rows += [("(constant)", honest.intercept, bent.intercept)] * bool(
        honest.intercept or bent.intercept
    )
    return [
        {"name": shown(name, 120), "honest": figure(a), "bent": figure(b)} for name, a, b in rows
    ]
