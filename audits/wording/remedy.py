"""Which rule would stop it, at what price, and under which motives."""

import math

from ...support.figures import capitalised, figure, joined, percent
from ..computed.evidence import Evidence
from ..computed.motives import ACCURATE, MOTIVES, SMALL_LIE
from ..computed.trial import NOT_PLAYED, ONLY_PLAY
from ..computed.verdict import Verdict
from .terms import baseline, caveat, error_in, in_prose

#: One error counts as above another only past this factor.
_MARGIN = 1.001


def _usable(audit: Evidence) -> dict[str, Verdict]:
    """The other rules that could be recommended: never one that predicts one value for all."""
    return {
        key: verdict
        for key, verdict in audit.mechanisms.items()
        if key != audit.baseline and verdict.rmse is not None and not verdict.flat
    }


def safest(audit: Evidence) -> Verdict | None:
    """The usable rule with the least error, of those proved to stop the motive that leads."""
    loss, usable = baseline(audit).loss, _usable(audit)
    keys = [key for key in usable if audit.options.motive == ACCURATE or key == "impartial"]
    safe = [usable[key] for key in keys if usable[key].strategyproof]
    return min(safe, key=lambda verdict: error_in(verdict, loss), default=None)


def remedy(audit: Evidence) -> str:
    """The advice. Each piece names the motives under which it holds."""
    base, best = baseline(audit), safest(audit)
    impartial = _usable(audit).get("impartial")
    harmless = base.best_gain == 0 and not base.gain_is_lower_bound
    scope = "" if base.strategyproof else ", for these values and bounds"
    if harmless and all(found.shift == 0 for found in audit.by_motive.values()):
        return f"None is needed{scope}, whether agents want accurate, lower or higher predictions."
    if harmless and audit.options.motive == ACCURATE:
        parts = [f"None is needed if agents want accuracy{scope}."]
        parts += [_also_impartial(audit, impartial)]
    elif best is None:
        parts = [_nothing_proved(audit), _mildest(audit, None)]
    else:
        parts = [
            _offer(audit, best, best is impartial),
            _price(audit, best, best is impartial),
            _mildest(audit, best),
        ]
        parts += [_also_impartial(audit, impartial)] * (best is not impartial)
    if flat := [in_prose(audit, v) for v in audit.mechanisms.values() if v.flat and v is not base]:
        parts.append(f"Not {joined(flat, 'or')}: that predicts one value for everyone.")
    return " ".join(filter(None, [*parts, _limit_on_lies(audit)]))


def _harms(audit: Evidence, impartial: bool) -> dict[str, float]:
    """The worst error found under each motive that a rule stops. Infinite if no fit is left."""
    loss = baseline(audit).loss
    harms = {ACCURATE: error_in(audit.worst_if_accurate, loss)}
    for motive, found in audit.by_motive.items():
        if impartial and motive != ACCURATE:
            unfit = found.status == NOT_PLAYED
            harms[motive] = math.inf if unfit else error_in(found.worst, loss)
    return harms


def _offer(audit: Evidence, best: Verdict, impartial: bool) -> str:
    loss = baseline(audit).loss
    dear = all(error_in(best, loss) > harm * _MARGIN for harm in _harms(audit, impartial).values())
    name = f"Only at too high a price: {in_prose(audit, best)}" if dear else best.name
    if impartial:
        return (
            f"{name}, which predicts each agent's rows from the others' reports. No agent can then"
            " gain alone, whether it wants accurate, lower or higher predictions; a group can."
        )
    return f"{name}, if agents want accuracy: it is proved that none can then gain alone."


def _price(audit: Evidence, best: Verdict, impartial: bool) -> str:
    base, motive = baseline(audit), audit.options.motive
    price, honest = error_in(best, base.loss), error_in(base, base.loss, "honest_")
    harms = _harms(audit, impartial)
    leading = base if motive == ACCURATE else audit.by_motive.get(motive)
    balance = ""
    if price > (worst := harms.get(motive, math.nan)) * _MARGIN:
        balance = (
            f", so it costs more accuracy than the worst lies found for {motive} predictions"
            f" ({figure(worst)})"
        )
        if worse := [other for other, harm in harms.items() if price <= harm * _MARGIN]:
            balance += f", but not for {joined(worse, 'or')} ones"
    elif price > error_in(leading, base.loss) * _MARGIN:
        balance = ": less than in the worst case, but more than with all strategic"
    text = f"Its error is {figure(price)}, against an honest {figure(honest)} now{balance}."
    return text + " One value for everyone would do better." * _beaten_by_a_constant(audit, best)


def _beaten_by_a_constant(audit: Evidence, verdict: Verdict) -> bool:
    return bool(audit.table.features and error_in(verdict, "squared") > audit.table.people.y.std())


def _also_impartial(audit: Evidence, impartial: Verdict | None) -> str:
    """What there is for the other two motives."""
    if impartial is None:
        return "No rule here stops agents who want lower or higher predictions." + _trimming(audit)
    price = figure(error_in(impartial, baseline(audit).loss))
    poor = ", worse than one value for everyone" * _beaten_by_a_constant(audit, impartial)
    return (
        f"If they want lower or higher predictions, of these only {in_prose(audit, impartial)}"
        " stops a lone liar, by predicting each agent from the others' reports. Its error is"
        f" {price}{poor}."
    )


def _nothing_proved(audit: Evidence) -> str:
    motive = audit.options.motive
    wants = "accurate, lower or higher" if motive == ACCURATE else motive
    usable = " that is worth using" * any(v.flat for v in audit.mechanisms.values())
    text = f"No rule here{usable} is proved to stop agents who want {wants} predictions."
    safe = [v for v in _usable(audit).values() if v.strategyproof]
    if safe:
        text += f" {capitalised(in_prose(audit, safe[0]))} stops only those who want accuracy."
    return text + _trimming(audit)


def _trimming(audit: Evidence) -> str:
    guarantees = (each for verdict in _usable(audit).values() for each in verdict.guarantees)
    bounded = any(each.name == "bounded influence" and each.applies for each in guarantees)
    return bounded * (
        " Whatever it wants, though, one agent cannot take a trimmed mean outside the others'"
        " reports."
    )


def _mildest(audit: Evidence, proved: Verdict | None) -> str:
    """The rule with no proof whose worst case is least, if it beats the others by a margin."""
    base = baseline(audit)

    def worst(verdict: Verdict) -> float:
        return error_in(verdict, base.loss, "worst_")

    open_ = [v for v in _usable(audit).values() if not v.strategyproof and not v.sampled_rows]
    open_ = [v for v in open_ if v.which_equilibrium != ONLY_PLAY]  # play may have found a mild one
    mildest = min(open_, key=worst, default=None)
    if mildest is None or audit.options.motive != ACCURATE:
        return ""
    if not worst(mildest) < 0.98 * min(worst(base), worst(proved or base)):
        return ""
    return (
        f"If agents want accuracy, {in_prose(audit, mildest)} is not proved to stop them, but a"
        f" shorter search found at worst {figure(worst(mildest))}"
        f"{caveat(mildest.worst_status, None)}."
    )


def _limit_on_lies(audit: Evidence) -> str:
    """What checking the reports would buy under each motive, unless they are so limited already."""
    base = baseline(audit)
    honest = error_in(base, base.loss, "honest_")
    worst = [error_in(found.worst, base.loss) for found in audit.by_motive.values()]
    if not audit.options.small_lies or honest <= audit.tolerance:
        return ""
    if len(worst) < len(MOTIVES) or not all(error >= 0 for error in worst):
        return ""
    accurate, lower, higher = (percent(max(error / honest - 1, 0)) for error in worst)
    found = audit.by_motive[ACCURATE].worst
    assert found is not None
    pushed = (
        f"{lower} if lower or higher"
        if lower == higher
        else f"{lower} if lower and {higher} if higher"
    )
    return (
        f"With a {SMALL_LIE:.0%} limit on lies, the worst rise found is {accurate} if agents want"
        f" accurate predictions{caveat(found.status, found.sampled_rows)}, {pushed}."
    )
