"""The table that compares the rules, and the key to it."""

import math

from ...sim import Status
from ...support.figures import counted, figure
from ..computed.evidence import Evidence
from ..computed.held_out import HeldOut
from ..computed.verdict import Verdict
from .terms import ERROR_NAMES, baseline, ending, equilibrium_name, error_in, errors

#: The columns that every comparison has, before those that depend on the table and the options.
MAIN = ("Rule", "Honest", "Strategic", "Worst found", "Ratio", "Gain alone")


def comparison(audit: Evidence) -> list[dict[str, str]]:
    """A row of cells for each rule, by column heading."""
    base, rows = baseline(audit), []
    usual, *scales = _scales(audit)
    for verdict in audit.mechanisms.values():
        honest, strategic = map(figure, errors(verdict, base.loss))
        rough = "~" * bool(verdict.sampled_rows)
        cells = (
            verdict.name,
            honest,
            rough + strategic + _unsettled(verdict),
            rough + figure(error_in(verdict, base.loss, "worst_")) + _worst_unsettled(verdict),
            _ratio(verdict, usual),
            _gain(verdict),
        )
        row = dict(zip(MAIN, cells, strict=True))
        for loss in other_losses(audit):
            row[f"{ERROR_NAMES[loss].capitalize()}, honest to strategic"] = _pair(verdict, loss)
        row |= {f"Ratio, {scale}": _ratio(verdict, scale) for scale in scales}
        if audit.options.held_out:
            held = verdict.held_out or HeldOut("error")
            row[f"Held-out {ERROR_NAMES[base.loss]}, honest to strategic"] = _pair(held, base.loss)
        rows.append(row | {"Guarantee": _guarantee(verdict), "Game": ending(verdict)})
    return rows


def other_losses(audit: Evidence) -> set[str]:
    """The losses of other rules than the baseline, where they differ from its own."""
    return {verdict.loss for verdict in audit.mechanisms.values()} - {baseline(audit).loss}


def caption(audit: Evidence) -> str:
    """What the comparison's figures are."""
    loss = baseline(audit).loss
    name = "Typical (root mean squared) error" if loss == "squared" else "Mean absolute error"
    return f"{name} under each rule, if agents want accuracy"


def key(audit: Evidence) -> list[str]:
    """What the comparison's columns mean."""
    verdicts, scale = audit.mechanisms.values(), _scales(audit)[0].lower()
    searched = any(v.best_gain is not None and v.gain_is_lower_bound for v in verdicts)
    notes = [
        "Honest: nobody lies. Strategic: each agent lies if that serves it.",
        "Worst found: only the most harmful agents do.",
        f"Ratio: the mean {scale} with all strategic, over the least possible.",
        f"Gain alone: the most that one liar could cut its own error{' (+: or more)' * searched}.",
    ]
    if sum(verdict.rmse is not None and not verdict.strategyproof for verdict in verdicts) > 1:
        notes.append("The first rule is searched longest.")
    if any(verdict.ratio == math.inf for verdict in verdicts):
        notes.append("An infinite ratio means only that some other fit has no error at all.")
    if any(_proved(verdict) == ["group-strategyproof"] for verdict in verdicts):
        notes.append("Group-strategyproof: agents cannot gain by acting together either.")
    if any(_unsettled(verdict) or _worst_unsettled(verdict) for verdict in verdicts):
        notes.append("* Play did not settle: its long-run average. More effort plays longer.")
    if any(verdict.held_out and _unsettled(verdict.held_out) for verdict in verdicts):
        notes.append("A held-out figure with * is for the last state of unsettled play.")
    if sizes := [verdict.sampled_rows for verdict in verdicts if verdict.sampled_rows]:
        notes.append(f"~ A rough estimate, from play on as few as {counted(min(sizes), 'row')}.")
    return notes


def _scales(audit: Evidence) -> list[str]:
    """What the ratios are of, the baseline's first. Each has a column of its own."""
    verdicts = [baseline(audit), *audit.mechanisms.values()]
    return list(dict.fromkeys(v.ratio_of for v in verdicts if v.ratio_of)) or ["loss"]


def _ratio(verdict: Verdict, scale: str) -> str:
    if verdict.ratio is None or verdict.ratio_of != scale:
        return "–"
    text = f"{verdict.ratio:.4f}".replace("inf", "infinite")
    return "~" * bool(verdict.sampled_rows) + text + _unsettled(verdict)


def _unsettled(game: Verdict | HeldOut) -> str:
    return "*" * (game.rmse is not None and game.status != Status.EQUILIBRIUM)


def _worst_unsettled(verdict: Verdict) -> str:
    return "*" * (verdict.worst_status not in (None, Status.EQUILIBRIUM))


def _pair(game: Verdict | HeldOut, loss: str) -> str:
    honest, strategic = map(figure, errors(game, loss))
    return f"{honest} to {'?' if game.rmse is None else strategic}{_unsettled(game)}"


def _gain(verdict: Verdict) -> str:
    if verdict.best_gain is None:
        return "–"
    return figure(verdict.best_gain, 3) + "+" * verdict.gain_is_lower_bound


def _proved(verdict: Verdict) -> list[str]:
    """The name of the strongest guarantee that applies, if there is one."""
    names = [each.name for each in verdict.guarantees if each.applies and each.bound is None]
    return ([name for name in names if name.endswith("strategyproof")] or names)[-1:]


def _guarantee(verdict: Verdict) -> str:
    parts = _proved(verdict)
    bounds = [each.bound for each in verdict.guarantees if each.applies and each.bound is not None]
    if bounds and verdict.strategyproof:  # a bound is for truthful reports
        parts.append(f"ratio at most {figure(min(bounds))}")
    return ", ".join(parts) or "none"


def in_brief(verdict: Verdict) -> str:
    """The guarantee, or else how the game ended."""
    if verdict.flat:
        return "one value for all"
    if verdict.strategyproof:
        return _proved(verdict)[0]
    if verdict.status == Status.EQUILIBRIUM:
        return equilibrium_name(verdict) if verdict.exact else "none better found"
    if verdict.rmse is None:
        return ending(verdict)
    return "cycle" if verdict.status == Status.CYCLE else "unsettled"
