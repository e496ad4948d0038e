"""The worst harm found, and who would do it."""

from ...sim import Status
from ...support.figures import change, figure, quoted
from ..computed.evidence import Evidence
from ..computed.motives import ACCURATE, HIGHER, LOWER, SMALL_LIE
from ..computed.trial import NOT_PLAYED
from .terms import (
    ERROR_NAMES,
    baseline,
    caveat,
    culprits,
    doubts,
    ending,
    error_in,
    errors,
    everyone,
    in_prose,
)

_A_SEARCH = "That is the worst that a search found, and worse may exist."


def headline(audit: Evidence) -> str:
    """The baseline's worst case under the motive that leads, beside the honest error."""
    return " ".join(sentences(audit))


def sentences(audit: Evidence) -> list[str]:
    """The headline's sentences, the finding itself first."""
    base = baseline(audit)
    if audit.result is None:
        cause = f"whose game {ending(base)}: {base.error or base.reason}"
        return [f"There is no finding for {in_prose(audit, base)}, {cause}."]
    if audit.options.motive == ACCURATE:
        return _for_accuracy(audit) + _worse_motives(audit)
    return _for_a_push(audit)


def _worse_motives(audit: Evidence) -> list[str]:
    """A small figure for one motive must not stand alone if another's is larger."""
    base = baseline(audit)
    known = max(error_in(audit.worst, base.loss), error_in(base, base.loss, "honest_"))
    pushed = {
        motive: error_in(audit.by_motive[motive].worst, base.loss) for motive in (LOWER, HIGHER)
    }
    unfit = [motive for motive in pushed if audit.by_motive[motive].status == NOT_PLAYED]
    worse = {motive: error for motive, error in pushed.items() if error > known + audit.tolerance}
    said = []
    if worse:
        most = figure(max(worse.values()))
        wants = " or ".join(motive for motive, error in worse.items() if figure(error) == most)
        limit = f", even with lies limited to {SMALL_LIE:.0%}" if audit.options.small_lies else ""
        said.append(f"Agents who want {wants} predictions could take it to {most}{limit}.")
    if unfit:
        said.append(
            f"If all wanted {' or '.join(unfit)} predictions, there would be no fit at all."
        )
    return said


def _subject(audit: Evidence) -> str:
    base = baseline(audit)
    return (
        f"the {ERROR_NAMES[base.loss]} in {quoted(audit.table.label)} under {in_prose(audit, base)}"
    )


def _limit(audit: Evidence) -> str:
    """A limit on lies decides the figure, so it stands beside it. 0.1 is not 10%."""
    return f"and {audit.options.allowed}, " if audit.options.limited else ""


def _for_accuracy(audit: Evidence) -> list[str]:
    base, worst = baseline(audit), audit.worst
    assert worst is not None
    (honest, strategic), most = errors(base, base.loss), error_in(worst, base.loss)
    settled = base.status == Status.EQUILIBRIUM
    if most <= honest + audit.tolerance:
        return _no_harm(audit, honest)
    effect = change(honest, most, doubts(worst.status, worst.sampled_rows))
    said = [
        f"If {culprits(audit, worst)} misreported to get accurate predictions, {_limit(audit)}"
        f"{_subject(audit)} could {effect}.",
        _A_SEARCH,
    ]
    if worst.who == "all":
        return said if settled else [*said, f"Play {ending(base)}."]
    together = figure(strategic) + caveat(None, base.sampled_rows)
    if not settled:
        ended = f"play {ending(base)}, and the error averaged {together}"
        return [*said, f"With {everyone(audit)} strategic, {ended}."]
    cancel = " their lies would cancel, and" if abs(strategic - honest) <= audit.tolerance else ""
    return [*said, f"If {everyone(audit)} did,{cancel} it would be {together}."]


def _no_harm(audit: Evidence, honest: float) -> list[str]:
    base = baseline(audit)
    size = "nil" if honest <= audit.tolerance else figure(honest)
    if base.best_gain == 0 and not base.gain_is_lower_bound:
        return [
            f"If agents want accurate predictions, {_limit(audit)}none could gain by misreporting"
            f" alone, so they would not move {_subject(audit)}, which is {size}."
        ]
    text = (
        f"If agents want accurate predictions, {_limit(audit)}a search found no lies that would"
        f" raise {_subject(audit)} above {size}, though some may exist."
    )
    return [text] if base.status == Status.EQUILIBRIUM else [text, f"Play {ending(base)}."]


def _for_a_push(audit: Evidence) -> list[str]:
    base, motive, worst = baseline(audit), audit.options.motive, audit.worst
    honest, most = error_in(base, base.loss, "honest_"), error_in(worst, base.loss)
    harmless, aim = most <= honest + audit.tolerance, f"misreported to get {motive} predictions"
    if worst is None or audit.by_motive[motive].rmse is None:
        outcome = "have no fit" if audit.by_motive[motive].status == NOT_PLAYED else "fail"
        no_fit = (
            f"If {everyone(audit)} wanted {motive} predictions, {pushed_reports(audit, motive)},"
            f" and {in_prose(audit, base)} would {outcome}."
        )
        if worst is None or harmless:
            return [no_fit]
        who = culprits(audit, worst, by_side=False)
        text = f"If {who} {aim}, {_subject(audit)} could {change(honest, most)}."
        return [text, _A_SEARCH, no_fit]
    together = error_in(audit.by_motive[motive], base.loss)
    aim += f", and {audit.options.allowed_by_motive}, {_subject(audit)}"
    if harmless:
        text = f"If {everyone(audit)} {aim} would {change(honest, together)}."
        return [text, "A search found no group that would raise it."]
    as_all = figure(most) == figure(together)
    who = everyone(audit) if as_all else culprits(audit, worst, by_side=False)
    said = [f"If {who} {aim} could {change(honest, most)}.", _A_SEARCH]
    return said if as_all else [*said, f"If {everyone(audit)} did, it would be {figure(together)}."]


def pushed_reports(audit: Evidence, motive: str) -> str:
    """What all would report, where that leaves no fit."""
    if baseline(audit).bounds == (0, 1):
        return f"every report would be {'No' if motive == 'lower' else 'Yes'}"
    return "every report would be at a bound"
