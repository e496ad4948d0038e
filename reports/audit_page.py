"""The page of an audit."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..audits import Audit, Verdict
from ..audits.computed.evidence import agent_names
from ..audits.computed.trial import NOT_PLAYED
from ..audits.wording import comparison
from ..audits.wording.assumptions import without_curves
from ..audits.wording.headline import sentences
from ..audits.wording.remedy import safest
from ..audits.wording.terms import ERROR_FIELDS, ERROR_NAMES, error_in, errors
from ..games import LinearModel
from ..sim import Status
from ..sim.results.statistics import ERROR
from .fit import plot_fit, state_of
from .legend import add_legend
from .numbers import number
from .page import (
    Harm,
    Picture,
    Subject,
    agent_table,
    check_page_name,
    page_axes,
    picture,
    write_page,
)
from .replay import replay
from .style import BLUE, GREY, INK, PALE, RED, describe, plain_ticks, shown
from .sweeps import plot_sweep

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_HEADINGS = {
    "gain_alone": "Could gain alone",
    "gain": "Gain if all are strategic",
    "harm_alone": "Harm done alone",
    "honest_error": "Error if all are honest",
    "error": "Error if all are strategic",
    "rows": "Rows",
}
_NO_FIGURE = {NOT_PLAYED: ": no fit", ERROR: ": failed"}
_SHARE, _LIE = "strategic agents (% of all)", "largest lie allowed (% of the truth)"
_FEWEST_DRAWS = 5  # the interval of fewer can be so wide that it flattens every other curve


def write_audit_page(audit: Audit, path: str | os.PathLike[str], title: str = "Audit") -> Path:
    """Write an audit as one HTML page that works offline.

    The page has the findings, the rules compared, plots, a table of the agents to search and sort,
    and a replay of the lies. It holds every row's true value, so share it as you would the table.

    Args:
        audit: What `audit(...)` returned.
        path: The file to write, ending in ".html". Missing folders are made, and a file that is
            already there is replaced.
        title: The page's heading.

    Returns:
        The path of the page.

    Example:
        >>> import pandas as pd
        >>> from bestreply import audit
        >>> from bestreply.reports import write_audit_page
        >>> found = audit(pd.DataFrame({"sales": [40, 50]}), "sales", bounds=(0, 100))
        >>> write_audit_page(found, "audit.html", "Sales, first quarter").name
        'audit.html'
    """
    check_page_name(path)
    table, play, base = audit.table, audit.play, audit.mechanisms[audit.baseline]
    agents, headings = audit.agents, dict(_HEADINGS)
    if not table.agent:
        del headings["rows"]
    if base.status != Status.EQUILIBRIUM:
        headings |= {"gain": "Gain, unsettled", "error": "Error, unsettled"}
    first, *rest = sentences(audit)
    return write_page(
        "audit.html",
        path,
        title=title,
        headline=first,
        rest_of_headline=" ".join(rest),
        findings=audit.findings(),
        comparison=comparison.comparison(audit),
        caption=comparison.caption(audit),
        key=comparison.key(audit),
        verdicts=list(audit.mechanisms.values()),
        base=base,
        error=ERROR_NAMES[base.loss],
        pictures=_pictures(audit),
        weights=_weights(audit),
        agents=agent_table(agents, headings, ["gain_alone", "harm_alone", "gain"], _subject(audit)),
        replay=_replay(audit),
        solved_apart=play is not audit.result and play and play.status is not Status.EQUILIBRIUM,
        notes=audit.assumptions(),
    )


def _features(audit: Audit) -> list[str]:
    """The names of the features as the baseline has them."""
    return [f"{name}, scaled" if audit.options.scaled else name for name in audit.table.features]


def _subject(audit: Audit) -> Subject | None:
    if audit.result is None:
        return None
    table, base = audit.table, audit.mechanisms[audit.baseline]
    honest = error_in(base, base.loss, "honest_")
    harm = Harm("harm_alone", ERROR_NAMES[base.loss], honest, "If it alone made its best report")
    return Subject(audit.result, harm, table.label, _features(audit), table.people.names)


def _replay(audit: Audit) -> dict[str, Any] | None:
    import pandas as pd

    table, play = audit.table, audit.play
    if not play or not play.moves:
        return None
    played = pd.Index(table.people.names).get_indexer(pd.Index(play.people.names))
    return replay(play, table.label, _features(audit), agent_names(table)[played])


def _pictures(audit: Audit) -> list[Picture]:
    table, base = audit.table, audit.mechanisms[audit.baseline]
    error, measure = ERROR_NAMES[base.loss], ERROR_FIELDS[base.loss]
    caption = "Further left is better. A bar shows how far agents who want accuracy could move it."
    pictures = [picture(_rules(audit), "What each rule would cost", caption)]
    if audit.by_motive:
        caption = f"{base.name}, where {audit.options.allowed_by_motive}."
        pictures.append(picture(_motives(audit), "What each motive would cost", caption))
    if audit.result is not None:
        ax = plot_fit(audit.result, page_axes(), label=table.label, features=_features(audit))
        caption = f"{base.name}, {state_of(audit.result)}. Its reports are simulated, for"
        caption += " agents who want accuracy."
        caption += " Only a sample was played." * bool(base.sampled_rows)
        pictures.append(picture(ax, "The truth, the reports and both fits", caption))
    if not (shares := audit.by_share).empty:
        for column in (measure, "honest_harm", "strategic_gain"):  # the two ends involve no draw
            ends = shares[column].where(shares["share"].isin((0, 1)))
            for bound in (f"{column}_low", f"{column}_high"):
                shares[bound] = shares[bound].where(shares["runs"] >= _FEWEST_DRAWS).fillna(ends)
        ax = _curves(audit, shares, "share", _SHARE, measure, error)
        caption = "They want accuracy, and are drawn at random. A band is the 95% interval of the"
        caption += f" mean, where there were {_FEWEST_DRAWS} draws or more. {without_curves(audit)}"
        pictures.append(picture(ax, "If only some were strategic", caption))
    if not (lies := audit.by_lie).empty:
        ax = _curves(audit, lies, "max_lie", _LIE, measure, error)
        caption = "All are strategic and want accuracy. Other motives may do far more harm."
        pictures.append(picture(ax, "If lies had to be small", caption))
    if not shares.empty and len(own := shares[shares["mechanism"] == audit.baseline]) > 2:
        caption = f"{base.name}. Each group's error, against what it is when all are honest."
        pictures.append(picture(_groups(own, error), "Who pays and who gains", caption))
    return pictures


class _Bar(NamedTuple):
    """The errors with nobody, everyone and the worst group strategic. NaN where unknown."""

    name: str
    honest: float
    strategic: float
    worst: float
    status: str


def _rules(audit: Audit) -> "Axes":
    loss, bars = audit.mechanisms[audit.baseline].loss, []
    for verdict in audit.mechanisms.values():
        name = shown(verdict.name, 40) + _remark(verdict)
        worst = error_in(verdict, loss, "worst_")
        bars.append(_Bar(name, *errors(verdict, loss), worst, verdict.status))
    return _bars(audit, bars)


def _remark(verdict: Verdict) -> str:
    """What a reader must know beside a rule's name."""
    if verdict.status in _NO_FIGURE:
        return _NO_FIGURE[verdict.status]
    if verdict.flat:
        return ": one value for all"
    if verdict.strategyproof:
        return ": strategyproof"
    return ": estimated" if verdict.sampled_rows else ""


def _motives(audit: Audit) -> "Axes":
    base, bars = audit.mechanisms[audit.baseline], []
    honest = error_in(base, base.loss, "honest_")
    for motive, found in audit.by_motive.items():
        name = f"Agents want {motive} predictions" + _NO_FIGURE.get(found.status, "")
        figures = error_in(found, base.loss), error_in(found.worst, base.loss)
        bars.append(_Bar(name, honest, *figures, found.status))
    return _bars(audit, bars)


def _bars(audit: Audit, bars: list[_Bar]) -> "Axes":
    """A line for each of `bars`, with its errors joined."""
    ax, entries = page_axes(), []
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
    describe(ax, "", f"{error} in {shown(audit.table.label, 28)}", "")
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
    _, *later = (line for line in ax.lines if line.get_gid() == "curve")
    for k, line in enumerate(later):  # rules may nearly coincide, as ridge and least squares do
        line.set(dashes=(2 + k, 3), fillstyle="none", markersize=8)
    add_legend(ax, [(line, str(line.get_label())) for line in later])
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
    if audit.result is None or audit.mechanisms[audit.baseline].sampled_rows:
        return []
    if audit.options.scaled or not isinstance(bent := audit.result.model, LinearModel):
        return []
    people = audit.result.people
    honest: Any = audit.result.game.mechanism.fit(x=people.x, y=people.y, owner=people.owner)
    rows = list(zip(audit.table.features, honest.weights, bent.weights, strict=False))
    if honest.intercept or bent.intercept:
        rows.append(("(constant)", honest.intercept, bent.intercept))
    return [
        {"name": shown(name, 120), "honest": number(a), "bent": number(b)} for name, a, b in rows
    ]
