"""The findings in plain words. They say what agents could do, never what they did."""

from typing import TYPE_CHECKING

import numpy as np

from ...agents.population import counted
from ...sim import Status
from ..computed.evidence import Evidence
from ..computed.verdict import Verdict
from .figures import change, error_name, figure, percent, quoted

if TYPE_CHECKING:
    import pandas as pd

ERROR_NAMES = {"squared": error_name(2), "absolute": error_name(1)}
MEASURES = {"squared": "rmse", "absolute": "mae"}


def errors(verdict: object, loss: str) -> tuple[float, float]:
    """The honest and the strategic error of a `Verdict` or `HeldOut`. NaN where unknown."""
    pair = (getattr(verdict, prefix + MEASURES[loss]) for prefix in ("honest_", ""))
    honest, strategic = (np.nan if value is None else value for value in pair)
    return honest, strategic


def ending(verdict: Verdict) -> str:
    """How a rule's game ended."""
    rounds = counted(verdict.rounds or 0, "round")
    if verdict.status == Status.EQUILIBRIUM:
        found = "equilibrium" if verdict.exact else "no improvement found by search"
        return found if verdict.rounds is None else f"{found} after {rounds}"
    return {
        "cycle": f"went round in a cycle after {rounds}",
        "rest": f"stopped short of an equilibrium after {rounds}",
        "budget": f"had not settled after {rounds}",
        "not_played": "not played",
        "error": "failed",
    }[verdict.status]


def safest(audit: Evidence) -> Verdict | None:
    """The strategyproof rule with the least error at the baseline's loss, if there is one."""
    loss = audit.mechanisms[audit.baseline].loss
    safe = [verdict for verdict in audit.mechanisms.values() if verdict.strategyproof]
    return min(safe, key=lambda verdict: errors(verdict, loss)[0], default=None)


def in_prose(name: str) -> str:
    """A rule's name inside a sentence."""
    lowered = name[0].lower() + name[1:]
    return f"the {lowered}" if name.startswith(("Pooled", "M", "Lottery", "Random")) else lowered


def headline(audit: Evidence) -> str:
    """The baseline's error with everyone strategic, beside the honest one."""
    base, agents = audit.mechanisms[audit.baseline], len(audit.table.people)
    rule, error = (
        in_prose(base.name),
        f"{ERROR_NAMES[base.loss]} in {quoted(audit.table.label)}",
    )
    honest, strategic = errors(base, base.loss)
    if audit.result is None:
        return (
            f"There is no finding for {rule}: its game {ending(base)}. {base.error or ''}".strip()
        )
    if base.status != Status.EQUILIBRIUM:
        return (
            f"Strategic play under {rule} {ending(base)}, so there is no final figure. Up to then,"
            f" it had made the {error} {change(honest, strategic)}."
        )
    who = "the one agent" if agents == 1 else f"all {agents:,} agents"
    if not _moved(audit).any():
        size = "nil" if honest <= audit.result.certificate.tolerance else figure(honest)
        text = f"Strategic reporting would not move the fit under {rule}."
        if base.best_gain:
            text = (
                f"One agent alone could bend the fit under {rule}, but if {who} reported"
                " strategically their lies would cancel."
            )
        return f"{text} Its {error} is {size}."
    return (
        f"If {who} reported strategically, the {error} under {rule} could"
        f" {change(honest, strategic)}."
    )


def _moved(audit: Evidence) -> np.ndarray:
    """How far each row's prediction is from the honest one."""
    assert audit.result is not None
    moved = np.abs(audit.result.outcome.predictions - audit.result.honest.predictions)
    return np.where(moved > audit.result.certificate.tolerance, moved, 0.0)


def findings(audit: Evidence) -> dict[str, str]:
    """The four questions of an audit. Without a baseline game, only the last has an answer."""
    last = {"Which rule would stop it?": _remedy(audit)}
    if audit.result is None:
        return last
    agents, settled = audit.agents, audit.mechanisms[audit.baseline].status == Status.EQUILIBRIUM
    when = "With everyone strategic" if settled else "In the last, unsettled state of play"
    alone, gain, before = (agents[c].to_numpy() for c in ("gain_alone", "gain", "honest_error"))

    def case(position: int, cut: float) -> tuple[str, str]:
        name = agents.index[position]
        who = f"agent {quoted(name)}" if audit.table.agent else f"the agent of row {name}"
        return who, change(before[position], max(before[position] - cut, 0.0))

    tried = int(np.isfinite(alone).sum())
    among = f"the {counted(tried, 'agent')}" + " tried" * (tried < len(alone))
    gains = f"No agent{' that was tried' * (tried < len(alone))} could gain by misreporting alone."
    if np.nanmax(alone) > 0:
        who, effect = case(int(np.nanargmax(alone)), np.nanmax(alone))
        some = (
            "Each of " * (tried > 1) if (alone > 0).sum() == tried else f"{(alone > 0).sum():,} of "
        )
        gains = (
            f"{(some + among).capitalize()} could gain by misreporting while the rest stay"
            f" honest. The most tempted is {who}, whose own error could {effect}."
        )
    if (gain > 0).any():
        gains += f" {when}, {(gain > 0).sum():,} would be better off than if all were honest."
    pays = f"{when}, no agent would be worse off."
    if (gain < 0).any():
        who, effect = case(int(gain.argmin()), gain.min())
        pays = (
            f"{when}, {counted(int((gain < 0).sum()), 'agent')} would be worse off. The hardest hit"
            f" is {who}, whose own error would {effect}."
        )
    return {
        "How far could they bend the fit?": _bend(audit, when),
        "Who could gain?": gains,
        "Who would pay?": pays + _harm(audit),
    } | last


def _own(audit: Evidence, summary: "pd.DataFrame") -> "pd.DataFrame | None":
    """The baseline's rows of a summary, if it has any."""
    own = summary[summary["mechanism"] == audit.baseline] if len(summary) else summary
    return own if len(own) else None


def _bend(audit: Evidence, when: str) -> str:
    moved, base = _moved(audit), audit.mechanisms[audit.baseline]
    text = f"{when}, no prediction would move."
    if moved.any():
        most = (
            ""
            if figure(moved.mean(), 3) == figure(moved.max(), 3)
            else (f" on average, and by {figure(moved.max(), 3)} at most")
        )
        text = f"{when}, predictions would move by {figure(moved.mean(), 3)}{most}."
    text += f" This assumes that {audit.options.allowed}."
    if (shares := _own(audit, audit.by_share)) is not None:
        worst = shares.iloc[int(shares[MEASURES[base.loss]].fillna(0).argmax())]
        honest, strategic = errors(base, base.loss)
        error = worst[MEASURES[base.loss]]
        if error - strategic > 0.1 * abs(strategic - honest) + 1e-3 * honest:
            few = counted(round(worst["share"] * len(audit.table.people)), "strategic agent")
            text += f" Fewer could do more harm: with {few}, the error averaged {figure(error)}."
    if base.held_out and base.held_out.status == Status.EQUILIBRIUM:
        effect = change(*errors(base.held_out, base.loss))
        text += f" On {counted(audit.options.held_out, 'held-out row')}, the error would {effect}."
    return text


def _harm(audit: Evidence) -> str:
    if (shares := _own(audit, audit.by_share)) is None:
        return ""
    if (shares := shares[shares["share"] > 0].dropna(subset="honest_harm")).empty:
        return ""
    point = shares.iloc[int((shares["share"] - 0.5).abs().argmin())]
    agents, harm = len(audit.table.people), point["honest_harm"]
    assert audit.result is not None
    effect = f"{'rise' if harm > 0 else 'fall'} by {figure(abs(harm), 3)}"
    effect = effect if abs(harm) > audit.result.certificate.tolerance else "not change"
    draws = f"mean of {counted(int(point['runs'] - point['error']), 'random draw')}"
    if unsettled := point["cycle"] + point["budget"]:
        draws += f", of which {unsettled} did not settle"
    if point["error"]:
        draws += f"; {point['error']} more failed"
    if point["honest_harm_low"] < 0 < point["honest_harm_high"]:
        draws += ", too varied to be sure of the direction"
    return (
        f" If only {round(point['share'] * agents):,} of the {agents:,} were strategic, the error"
        f" on the honest agents' rows would {effect} ({draws})."
    )


def _remedy(audit: Evidence) -> str:
    base = audit.mechanisms[audit.baseline]
    rule = in_prose(base.name)
    if base.strategyproof:
        return f"None is needed: under {rule} no agent can gain by misreporting alone."
    if base.best_gain == 0 and not base.gain_is_lower_bound:
        return (
            f"None is needed for these values and bounds: under {rule} no agent could"
            " gain by misreporting alone. With others, one might."
        )
    if (best := safest(audit)) is None:
        text = "None of these rules is proved to stop it on this table."
        if (lad := audit.mechanisms.get("lad")) and audit.table.people.sizes.max() > 1:
            text += " Least absolute deviations would, if each agent held only one row."
            if lad.best_gain:
                text += (
                    " As it is, a simple lie under that rule could cut an agent's error by"
                    f" {figure(lad.best_gain, 3)}."
                )
        return text + _cap(audit)
    honest, strategic = errors(base, base.loss)
    text = (
        f"{best.name}. On this table it is proved that no agent can cut its own"
        f" {ERROR_NAMES[best.loss]} by misreporting alone. The overall {ERROR_NAMES[base.loss]}"
        f" would be {figure(errors(best, base.loss)[0])}"
    )
    if base.status != Status.EQUILIBRIUM:
        return text + "."
    dearer = errors(best, base.loss)[0] > strategic * 1.001
    return (
        f"{text}, against {figure(honest)} under {rule} with everyone honest and"
        f" {figure(strategic)} with everyone strategic."
        + " So here the change of rule would cost more accuracy than it saves." * dearer
        + _cap(audit)
    )


def _cap(audit: Evidence) -> str:
    """What checking the reports would buy, if it would buy anything."""
    lies, base = _own(audit, audit.by_lie), audit.mechanisms[audit.baseline]
    if lies is None:
        return ""
    point = lies[(lies["max_lie"] == 0.1) & (lies["equilibrium"] > 0)]
    (honest, strategic), capped = errors(base, base.loss), point[MEASURES[base.loss]].min()
    if not honest <= capped < strategic * (1 - 1e-6):
        return ""
    return (
        " With everyone strategic, keeping every report within 10% of the truth would hold the"
        f" rise in error under {in_prose(base.name)} to {percent(capped / honest - 1)}."
    )
