"""The comparison of rules as text, and an audit's printout."""

import math
import textwrap

from ...agents.population import counted
from ...sim import Status
from ..computed.evidence import Evidence
from ..computed.verdict import HeldOut, Verdict
from .assumptions import assumptions
from .figures import figure
from .findings import ERROR_NAMES, ending, errors, findings, headline

_WIDTH = 100
#: The columns of a second table, since a terminal is too narrow for one.
_LATER = ("Game", "Largest gain alone", "Guarantee")


def comparison(audit: Evidence) -> list[dict[str, str]]:
    """A row of cells for each rule, by column heading."""
    verdicts, rows = audit.mechanisms.values(), []
    losses = list(dict.fromkeys(verdict.loss for verdict in verdicts))
    for verdict in verdicts:
        row = {"Rule": verdict.name}
        for loss in losses:
            row[f"{ERROR_NAMES[loss].capitalize()}, honest to strategic"] = _pair(verdict, loss)
        if audit.options.held_out:
            held = verdict.held_out or HeldOut("error")
            row[f"Held-out {ERROR_NAMES[losses[0]]}"] = _pair(held, losses[0])
        ratio = "–" if verdict.ratio is None else f"{verdict.ratio:.4f}".replace("inf", "infinite")
        loss = f" ({verdict.loss})" if verdict.ratio is not None and len(losses) > 1 else ""
        row["Ratio" + (f" ({losses[0]} loss)" if len(losses) == 1 else " (loss)")] = (
            ratio + _unsettled(verdict) + loss
        )
        row["Largest gain alone"] = _gain(verdict, len(audit.table.people))
        rows.append(row | {"Guarantee": _guarantee(verdict), "Game": ending(verdict)})
    return rows


def key(audit: Evidence) -> list[str]:
    """What the comparison's columns mean."""
    verdicts = audit.mechanisms.values()
    squared = any(verdict.loss == "squared" for verdict in verdicts)
    notes = [
        "Errors and gains are in the label's units, against the true values."
        + " The typical error is the root mean squared error." * squared,
        "The ratio is the mean loss with everyone strategic, over the least that any fit of that"
        " form has: 1 is the best possible.",
        "The largest gain is the most that one agent could cut its own error while the rest stay"
        " honest. Strategyproof means that this is proved to be nil.",
    ]
    if any(verdict.ratio == math.inf for verdict in verdicts):
        notes.append("An infinite ratio means only that some other fit has no error at all.")
    if any(_guarantee(verdict).startswith("group") for verdict in verdicts):
        notes.append("Group-strategyproof means that agents cannot gain by acting together either.")
    if any(_unsettled(part) for v in verdicts for part in (v, v.held_out) if part):
        notes.append("* The last state of a game that did not reach an equilibrium.")
    return notes


def _unsettled(game: Verdict | HeldOut) -> str:
    return "*" * (game.rmse is not None and game.status != Status.EQUILIBRIUM)


def _pair(game: Verdict | HeldOut, loss: str) -> str:
    honest, strategic = map(figure, errors(game, loss))
    return f"{honest} to {'?' if game.rmse is None else strategic}{_unsettled(game)}"


def _gain(verdict: Verdict, agents: int) -> str:
    if verdict.best_gain is None:
        return "–"
    if not verdict.gain_is_lower_bound:
        return figure(verdict.best_gain, 3)
    text = f"at least {figure(verdict.best_gain, 3)}" if verdict.best_gain else "none found"
    some = verdict.agents_tried < agents
    return text + f" ({counted(verdict.agents_tried, 'agent')} tried)" * some


def _guarantee(verdict: Verdict) -> str:
    holding = [guarantee for guarantee in verdict.guarantees if guarantee.applies]
    parts = [guarantee.name for guarantee in holding if guarantee.bound is None][-1:]
    bounds = [guarantee.bound for guarantee in holding if guarantee.bound is not None]
    if bounds and verdict.strategyproof:  # a bound is for truthful reports
        parts.append(f"ratio at most {figure(min(bounds))}")
    return ", ".join(parts) or "none"


def printout(audit: Evidence) -> str:
    """The findings, the comparison and the assumptions, for a terminal."""

    def wrapped(text: str, first: str = "", later: str = "") -> str:
        return textwrap.fill(
            text, _WIDTH, break_on_hyphens=False, initial_indent=first, subsequent_indent=later
        )

    parts = [wrapped(headline(audit))]
    parts += [f"{ask}\n{wrapped(answer, '  ', '  ')}" for ask, answer in findings(audit).items()]
    rows = comparison(audit)
    parts.append(_columns([{k: v for k, v in row.items() if k not in _LATER} for row in rows]))
    parts.append(_columns([{k: row[k] for k in ("Rule", *_LATER)} for row in rows]))
    parts.append("\n".join(wrapped(note) for note in key(audit)))
    parts.append(
        "\n".join(["Assumptions", *(wrapped(n, "  - ", "    ") for n in assumptions(audit))])
    )
    return "\n\n".join(parts)


def _columns(rows: list[dict[str, str]]) -> str:
    """Aligned columns, under headings wrapped to their width."""
    columns = []
    for heading in rows[0]:
        cells = [row[heading] for row in rows]
        width = max(*map(len, cells), min(len(heading), 19))
        columns.append((textwrap.wrap(heading, width), ["-" * width, *cells], width))
    height = max(len(top) for top, _, _ in columns)
    padded = [
        [text.ljust(width) for text in [""] * (height - len(top)) + top + cells]
        for top, cells, width in columns
    ]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))
