"""The findings in plain words. They say what agents could do, never what they did."""

import numpy as np

from ...sim import Status
from ...support.figures import capitalised, change, counted, figure, joined, quoted
from ..computed.evidence import Evidence
from ..computed.motives import ACCURATE
from ..computed.trial import NOT_PLAYED
from .headline import pushed_reports
from .remedy import remedy
from .terms import (
    ERROR_FIELDS,
    agent_called,
    baseline,
    caveat,
    error_in,
    errors,
    explained,
    worst_figure,
)

#: Below and above these values of R², the model itself is in doubt.
_WEAK, _SUSPECT = 0.1, 0.9999


def findings(audit: Evidence) -> dict[str, str]:
    """The questions of an audit. Without a baseline game, only the last has an answer."""
    last = {"Which rule would stop it?": remedy(audit)}
    if audit.result is None:
        return last
    answers = {
        "How good is the honest fit?": _model(audit),
        "How far could they bend the fit?": _bend(audit),
        "Who could gain?": _gains(audit),
        "Who would pay?": _losses(audit) + _harm(audit),
        "What if they want lower or higher predictions?": _motives(audit),
    }
    return {ask: answer for ask, answer in answers.items() if answer} | last


def _model(audit: Evidence) -> str:
    table, r_squared, parts = audit.table, audit.r_squared, []
    if r_squared is None:
        return f"Every value of {quoted(table.label)} is the same, so there is nothing to explain."
    if table.features or (table.item and baseline(audit).loss == "squared"):
        parts.append(f"R² is {explained(r_squared)}.")
        if r_squared < _WEAK:
            parts.append("That is hardly better than one value for everyone, if at all.")
        elif r_squared > _SUSPECT and table.features:
            parts.append(
                "That is nearly exact: check that no feature is worked out from the label."
            )
    elif not table.item:
        parts.append("There are no features, so the fit is one value for everyone.")
    if (levels := audit.with_levels) and levels.r_squared is not None:
        sample = f" (on a sample of {levels.sampled_rows:,} rows)" if levels.sampled_rows else ""
        text = f"With a level for each agent{sample} R² is {explained(levels.r_squared)}"
        if levels.rmse is not None:
            text += (
                f", and the error is {figure(levels.honest_rmse)} if all are honest,"
                f" {figure(levels.rmse)} if all lie for accuracy"
                f"{caveat(levels.status, levels.played_rows)}, and {figure(levels.worst_rmse)} in"
                f" the worst case found{caveat(levels.worst_status, None)}"
            )
        parts.append(f"{text}. For that model, add {quoted(table.agent)} to the features.")
    elif levels and levels.status == NOT_PLAYED:
        parts.append("With a level for each agent, the fit is exact or does not exist.")
    return " ".join(parts)


def _when(audit: Evidence) -> str:
    base = baseline(audit)
    unsettled = ", then over the unsettled play" * (base.status != Status.EQUILIBRIUM)
    return f"If all seek accuracy{unsettled}{caveat(None, base.sampled_rows)}"


def _bend(audit: Evidence) -> str:
    moved, base, worst = audit.moved, baseline(audit), audit.worst_if_accurate
    assert moved is not None
    assert worst is not None
    effect = "no prediction would move"
    if moved.any():
        mean, most = figure(moved.mean(), 3), figure(moved.max(), 3)
        effect = f"predictions would move by {mean}"
        if mean != most:
            effect += f" on average, and {most} at most"
    text = f"{_when(audit)}, {effect}."
    if worst.largest_lie:
        size = figure(np.abs(audit.table.people.y).mean(), 3)
        which = "The worst case"
        if audit.options.motive != ACCURATE:
            which += f" if they seek accuracy, an error of {worst_figure(worst, base.loss)},"
        text += (
            f" {which} uses lies of {figure(worst.mean_lie, 3)} on average, where true values"
            f" average {size} in size."
        )
    text += f" This assumes that {audit.options.allowed}."
    if base.held_out and base.held_out.status == Status.EQUILIBRIUM:
        effect = change(*errors(base.held_out, base.loss))
        rows = counted(audit.options.held_out, "held-out row")
        text += f" With everyone strategic, the error on {rows} would {effect}."
    return text


def _case(audit: Evidence, column: str, position: int) -> tuple[str, str]:
    """An agent, and how its own error changes by the gain in `column`."""
    row = (agents := audit.agents).iloc[position]
    before = row["honest_error"]
    return agent_called(audit, agents.index[position]), change(before, max(before - row[column], 0))


def _gains(audit: Evidence) -> str:
    base, agents = baseline(audit), audit.agents
    alone, harms = agents["gain_alone"].to_numpy(), agents["harm_alone"].to_numpy()
    tried, tempted = base.agents_tried, int((alone > 0).sum())
    among = f"the {counted(tried, 'agent')}" + " tried" * (tried < len(alone))
    if not tempted:
        found = "was found that " * base.gain_is_lower_bound
        among = f" among {among}" * (tried < len(alone))
        return f"If agents want accuracy, none{among} {found}could gain by misreporting alone."
    some = "each of " * (tried > 1) if tempted == tried else f"{tempted:,} of "
    who, effect = _case(audit, "gain_alone", int(np.nanargmax(alone)))
    text = (
        f"If they want accuracy, {some}{among} could gain by lying alone. The most tempted is"
        f" {who}, whose own error could {effect}."
    )
    if np.nanmax(harms) > 0 and audit.worst_if_accurate and audit.worst_if_accurate.who != "one":
        culprit = agent_called(audit, agents.index[int(np.nanargmax(harms))])
        overall = figure(error_in(base, base.loss, "honest_") + np.nanmax(harms))
        culprit = "it" if culprit == who else culprit
        text += f" Alone, {culprit} would take the overall error to {overall}."
    return text


def _losses(audit: Evidence) -> str:
    gain = audit.agents["gain"].to_numpy()
    when = _when(audit)
    if not (gain < 0).any():
        return f"{when}, no agent would be worse off."
    who, effect = _case(audit, "gain", int(gain.argmin()))
    return (
        f"{when}, {counted(int((gain < 0).sum()), 'agent')} would lose and {(gain > 0).sum():,}"
        f" would gain. The hardest hit is {who}, whose own error would {effect}."
    )


def _harm(audit: Evidence) -> str:
    """What the honest would pay, if about half were strategic."""
    if (shares := audit.by_share).empty:
        return ""
    shares = shares[(shares["mechanism"] == audit.baseline) & (shares["share"] > 0)]
    if (shares := shares.dropna(subset="honest_harm")).empty:
        return ""
    point = shares.iloc[int((shares["share"] - 0.5).abs().argmin())]
    if abs(harm := point["honest_harm"]) <= audit.tolerance:
        return ""
    draws = f"mean of {counted(int(point['runs'] - point['error']), 'draw')}"
    if unsettled := point["cycle"] + point["budget"]:
        draws += f", of which {unsettled} did not settle"
    if point["error"]:
        draws += f"; {point['error']} more failed"
    if point["honest_harm_low"] < 0 < point["honest_harm_high"]:
        draws += ", too varied to be sure of the direction"
    return (
        f" With {round(point['share'] * len(audit.table.people)):,} strategic at random, the honest"
        f" ones' error would {'rise' if harm > 0 else 'fall'} by {figure(abs(harm), 3)} ({draws})."
    )


def _shift(audit: Evidence, shift: float) -> str:
    if abs(shift) <= audit.tolerance:
        return "not move"
    return f"{'rise' if shift > 0 else 'fall'} by {figure(abs(shift), 3)}"


def _motives(audit: Evidence) -> str:
    """The error under each motive, with the one that leads first."""
    base, options = baseline(audit), audit.options
    parts: list[str] = []
    no_fit = []
    for motive in sorted(audit.by_motive, key=lambda motive: motive != options.motive):
        found = audit.by_motive[motive]
        if getattr(found, ERROR_FIELDS[base.loss]) is None:
            cause = f"{pushed_reports(audit, motive)}, and " * (motive != ACCURATE)
            result = f"{cause}no fit would exist" if found.status == NOT_PLAYED else "the fit fails"
            no_fit.append(f" If all want {motive} ones, {result}.")
            continue
        wants = f"if {motive}" if parts else f"if all want {motive} predictions"
        doubt = caveat(found.status, found.sampled_rows)
        parts.append(f"{figure(error_in(found, base.loss))} {wants}{doubt}")
    text = f"Where {options.allowed_by_motive}, the error would be {joined(parts or ['unknown'])}."
    down, up = (audit.by_motive[motive].shift for motive in ("lower", "higher"))
    if down is not None and up is not None and max(abs(down), abs(up)) > audit.tolerance:
        moves = f"{_shift(audit, down)} if lower, and {_shift(audit, up)} if higher"
        if down < 0 < up and figure(-down, 3) == figure(up, 3):
            moves = f"fall or rise by {figure(up, 3)}"
        text += f" The mean prediction would {moves}."
    return capitalised(text) + "".join(no_fit)
