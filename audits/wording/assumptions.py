"""What the findings rest on."""

from collections.abc import Callable

from ...support.figures import capitalised, counted, figure, joined, quoted
from ..computed.candidates import RIDGE, gamma_for, is_yes_no
from ..computed.evidence import Evidence
from ..computed.trial import FIRM, ONLY_PLAY, PLAY
from ..computed.verdict import Verdict
from .terms import in_prose

_BINARY = (
    "The labels are 0 or 1, so a mean absolute error is the share of rows whose true value differs"
    " from the rule's choice."
)
_REMARKS = {
    "random_dictator": "A random dictator is one agent, drawn by lot, whose labels are all taken.",
    "mean": "An item's prediction is the one value that the rule gives it, so errors include honest"
    " disagreement. Trimming by k drops an item's k highest and k lowest reports.",
}


def assumptions(audit: Evidence, bounds: bool = True) -> list[str]:
    """Everything that a reader must accept to accept the findings, or all but the `bounds`."""
    table, verdicts = audit.table, audit.mechanisms.values()
    who = (
        f"Each value of {quoted(table.agent)}" if table.agent else "With no agent column, each row"
    )

    def about(chosen: Callable[[Verdict], object], sentence: str) -> list[str]:
        names = [in_prose(audit, verdict) for verdict in verdicts if chosen(verdict)]
        return [sentence.format(joined(names))] if names else []

    notes = [
        "The table is taken as the truth. This is no evidence that any agent has misreported.",
        f"{who} is one agent. It can misreport only the label, at no cost, and acts for itself.",
        *([f"Bounds: {audit.options.allowed}."] if bounds else []),
        *table.notes(),
        *_remarks(audit),
    ]
    if any(verdict.rounds is not None for verdict in verdicts):
        notes.append("Agents take turns, starting from the truth. Another order may end elsewhere.")
    notes += about(
        lambda verdict: verdict.which_equilibrium in (FIRM, PLAY),
        "There are many equilibria under {}. Each game counts at the worse of two: where play from"
        " the truth ends, if it does in time, and the firm equilibrium, which neither those who"
        " want more nor those who want less could move even together.",
    )
    notes += about(
        lambda verdict: verdict.which_equilibrium == ONLY_PLAY,
        "There are many equilibria under {}. The figures are those of play from the truth, since"
        " no other could be solved for here, and others may be far worse.",
    )
    one_number = len(table.features) == 1 and not table.baselines
    if one_number and audit.options.intercept and not is_yes_no(table.people.y):
        notes.append("The line has an intercept. With none, an audit tries two more rules.")
    if len({verdict.loss for verdict in verdicts}) > 1:
        notes.append("Under each rule, agents judge their own errors by the loss of its ratio.")
    notes += [
        f"{capitalised(in_prose(audit, v))} was not played: {v.reason}."
        for v in verdicts
        if v.reason
    ]
    notes += about(lambda verdict: verdict.simple_lies, "Under {}, agents tried only simple lies.")
    notes += about(
        lambda verdict: verdict.tied,
        "Several fits are equally good under {}: the flattest is used, and then the highest.",
    )
    if audit.options.held_out:
        rows = counted(audit.options.held_out, "row")
        notes.append(
            f"Held-out errors come from a second game without {rows},"
            f" drawn at random with seed {audit.options.seed}. All other figures use every row."
        )
    return notes + [f"{v.name} failed: {v.error}." for v in verdicts if v.error]


def without_curves(audit: Evidence) -> str:
    """The rules that can be bent but have no curves, as a sentence. Empty if there are none."""
    drawn = set(audit.by_share.get("mechanism", ()))
    bare = [
        in_prose(audit, verdict)
        for key, verdict in audit.mechanisms.items()
        if verdict.rmse is not None and not verdict.strategyproof and key not in drawn
    ]
    return f"Too slow or unsettled to draw: {joined(bare)}." if bare else ""


def _remarks(audit: Evidence) -> list[str]:
    """What a reader must know of the rules."""
    keys, options = audit.mechanisms, audit.options
    remarks = [_BINARY] if "erm" in keys and audit.table.item else []
    if not options.intercept:
        remarks.append("Every fit goes through the origin: it has no intercept.")
    remarks += [_REMARKS[key] for key in keys if key in _REMARKS]
    if "logistic" in keys:
        remarks.append(
            "No is 0 and Yes is 1, and a prediction is the chance of Yes. Reports between them are"
            " allowed, which an agent with many rows could mimic by changing only some."
        )
    if options.huber_threshold is not None:
        ridge = f" Ridge's penalty is {RIDGE:g} a row, on scaled features." * ("ridge" in keys)
        remarks.append(
            "Power p minimises the sum of |error|^p. Huber's rule is least squares that gives no"
            f" more pull to errors past {figure(options.huber_threshold, 3)}.{ridge}"
        )
    if "rca" in keys:
        remarks.append(
            f"{_BINARY} CFA and RCA count each agent's rows for its own majority. RCA draws lots,"
            f" so its errors are expected ones. {_advice(audit, 'CFA and RCA')}"
        )
    elif "cfa" in keys or "lfa" in keys:
        name, noun = ("CFA", "value") if "cfa" in keys else ("LFA", "slope")
        remarks.append(
            f"{name} takes each agent's own best {noun}, and then a weighted median of those and"
            f" any advice. {_advice(audit, name)}"
        )
    return remarks


def _advice(audit: Evidence, names: str) -> str:
    if (advice := audit.options.advice) is None:
        return (
            f"{names} can use advice: a guess made without these reports, such as last year's"
            " figure. None was given, so none is used."
        )
    gamma = gamma_for("rca" in audit.mechanisms, audit.options.gamma)
    return (
        f"The advice for {names} is {advice:g}, with gamma = {gamma:g}. The guarantees hold only if"
        " no agent can influence it: advice worked out from these same reports would void them."
    )
