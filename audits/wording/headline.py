"""The worst harm found, and who would do it."""

from ...sim import Status
from ..computed.evidence import Evidence
from ..computed.motives import ACCURATE, HIGHER, LOWER
from .figures import change, figure, quoted
from .terms import (
    ERROR_NAMES,
    baseline,
    caveat,
    culprits,
    ending,
    error_in,
    errors,
    everyone,
    in_prose,
)

_A_SEARCH = "That is the worst that a search found, and worse may exist."


def headline(audit: Evidence) -> str:
    """The baseline's worst case under the motive that leads, beside the honest error."""
    base = baseline(audit)
    if audit.result is None:
        cause = base.error or base.reason
        return f"There is no finding for {in_prose(base.name)}, whose game {ending(base)}: {cause}."
    if audit.options.motive == ACCURATE:
        return _for_accuracy(audit) + _worse_motives(audit)
    return _for_a_push(audit)


def _worse_motives(audit: Evidence) -> str:
    """A small figure for one motive must not stand alone if another's is larger."""
    base = baseline(audit)
    known = max(error_in(audit.worst, base.loss), error_in(base, base.loss, "honest_"))
    pushed = {
        motive: error_in(audit.by_motive[motive].worst, base.loss) for motive in (LOWER, HIGHER)
    }
    unfit = [motive for motive in pushed if audit.by_motive[motive].status == "not_played"]
    worse = {motive: error for motive, error in pushed.items() if error > known + audit.tolerance}
    no_fit = f" If all wanted {' or '.join(unfit)} predictions, there would be no fit at all."
    if not worse:
        return no_fit * bool(unfit)
    most = figure(max(worse.values()))
    wants = " or ".join(motive for motive, error in worse.items() if figure(error) == most)
    narrower = audit.options.allowed != audit.options.allowed_by_motive
    limit = ", even with lies limited to 10%" if narrower else ""
    text = f" Agents who want {wants} predictions could take it to {most}{limit}."
    return text + no_fit * bool(unfit)


def _subject(audit: Evidence) -> str:
    base = baseline(audit)
    return (
        f"the {ERROR_NAMES[base.loss]} in {quoted(audit.table.label)} under {in_prose(base.name)}"
    )


def _for_accuracy(audit: Evidence) -> str:
    base, worst = baseline(audit), audit.worst
    assert worst is not None
    (honest, strategic), most = errors(base, base.loss), error_in(worst, base.loss)
    settled = base.status == Status.EQUILIBRIUM
    if most <= honest + audit.tolerance:
        return _no_harm(audit, honest)
    text = (
        f"If {culprits(audit, worst)} misreported to get accurate predictions, {_subject(audit)}"
        f" could {change(honest, most)}{caveat(worst.status, worst.sampled_rows)}. {_A_SEARCH}"
    )
    text = text.replace("%) (", "%; ")
    if worst.who == "all":
        return text if settled else f"{text} Play {ending(base)}."
    if not settled:
        return (
            f"{text} With {everyone(audit)} strategic, play {ending(base)}, and the error averaged"
            f" {figure(strategic)}{caveat('', base.sampled_rows)}."
        )
    cancel = " their lies would cancel, and" * (abs(strategic - honest) <= audit.tolerance)
    return (
        f"{text} If {everyone(audit)} did,{cancel} it would be"
        f" {figure(strategic)}{caveat('', base.sampled_rows)}."
    )


def _no_harm(audit: Evidence, honest: float) -> str:
    base = baseline(audit)
    size = "nil" if honest <= audit.tolerance else figure(honest)
    if base.best_gain == 0 and not base.gain_is_lower_bound:
        text = (
            f"If agents want accurate predictions, none could gain by misreporting alone, so they"
            f" would not move {_subject(audit)}, which is {size}."
        )
    else:
        text = (
            f"If agents want accurate predictions, a search found no lies that would raise"
            f" {_subject(audit)} above {size}, though some may exist."
        )
        text += f" Play {ending(base)}." * (base.status != Status.EQUILIBRIUM)
    return text


def _for_a_push(audit: Evidence) -> str:
    base, motive, worst = baseline(audit), audit.options.motive, audit.worst
    honest, limit = error_in(base, base.loss, "honest_"), audit.options.allowed_by_motive
    if worst is None or audit.by_motive[motive].rmse is None:
        outcome = "have no fit" if audit.by_motive[motive].status == "not_played" else "fail"
        text = (
            f"If {everyone(audit)} wanted {motive} predictions, {pushed_reports(audit, motive)},"
            f" and {in_prose(base.name)} would {outcome}."
        )
        if worst is None or (most := error_in(worst, base.loss)) <= honest + audit.tolerance:
            return text
        return (
            f"If {culprits(audit, worst, by_side=False)} misreported to get {motive} predictions,"
            f" {_subject(audit)} could {change(honest, most)}. {_A_SEARCH} {text}"
        )
    most, together = error_in(worst, base.loss), error_in(audit.by_motive[motive], base.loss)
    aim = f"misreported to get {motive} predictions, and {limit}, {_subject(audit)}"
    if most <= honest + audit.tolerance:
        return (
            f"If {everyone(audit)} {aim} would {change(honest, together)}. A search found no group"
            " that would raise it."
        )
    as_all = figure(most) == figure(together)
    who = everyone(audit) if as_all else culprits(audit, worst, by_side=False)
    text = f"If {who} {aim} could {change(honest, most)}. {_A_SEARCH}"
    return text + f" If {everyone(audit)} did, it would be {figure(together)}." * (not as_all)


def pushed_reports(audit: Evidence, motive: str) -> str:
    """What all would report, where that leaves no fit."""
    if baseline(audit).bounds == (0, 1):
        return f"every report would be {'No' if motive == 'lower' else 'Yes'}"
    return "every report would be at a bound"
