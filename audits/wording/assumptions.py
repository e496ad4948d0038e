"""What the findings rest on."""

from ...agents.population import counted
from ...sim import Status
from ..computed.candidates import RIDGE, gamma_for
from ..computed.evidence import Evidence
from .figures import quoted
from .findings import in_prose

_BINARY = "The labels are 0 or 1, so a mean absolute error is the share of rows that are wrong."
_REMARKS = {
    "ridge": f"Ridge is least squares with a penalty on the squared weights of {RIDGE:g} for each"
    " row, after each feature is scaled to a spread of 1.",
    "p1.5": "Power p minimises the sum of |error|^p. Least squares is power 2, and least absolute"
    " deviations is power 1.",
    "random_dictator": "A random dictator is one agent, drawn by lot, whose labels are all taken.",
}


def assumptions(audit: Evidence) -> list[str]:
    """Everything that a reader must accept to accept the findings."""
    table, verdicts = audit.table, audit.mechanisms.values()
    who = f"Each value of {quoted(table.agent)}" if table.agent else "With no --agent, each row"
    notes = [
        "The table is taken as the truth. An audit shows what agents could do, and is no evidence"
        " that any of them has misreported.",
        f"{who} is one agent. It wants the predictions for its own rows close to its true values,"
        " not higher or lower. It can misreport only the label, pays nothing for doing so, and acts"
        " alone.",
        f"Bounds: {audit.options.allowed}. The findings depend heavily on this.",
        *table.notes(),
        *_remarks(audit),
    ]
    if any(verdict.rounds is not None for verdict in verdicts):
        notes.append(
            "In play, agents start from the truth and take turns in the table's order. With several"
            " rows an agent, another order or start could end elsewhere."
        )
    if len(table.features) == 1 and "lfa" not in audit.mechanisms:
        notes.append("For a line through the origin, use --no-intercept: it has more rules.")
    if len({verdict.loss for verdict in verdicts}) > 1:
        notes.append("Under each rule, agents judge their own errors by the loss beside its ratio.")
    if skipped := [in_prose(v.name) for v in verdicts if v.status == "not_played"]:
        notes.append(
            f"Not played, since best responses would need a large search: {'; '.join(skipped)}."
            " Their gains come from a few simple lies, so the true gains may be larger."
        )
    if tied := [in_prose(v.name) for v in verdicts if v.tied]:
        notes.append(
            f"Several fits are equally good under: {'; '.join(tied)}. The figures are for the one"
            " whose predictions vary least, and then the highest."
        )
    drawn = set(audit.by_share.get("mechanism", ()))
    if bare := [
        in_prose(v.name)
        for key, v in audit.mechanisms.items()
        if v.status == Status.EQUILIBRIUM and not v.strategyproof and key not in drawn
    ]:
        notes.append(
            f"No curves by share or size of lie were within the budget for: {'; '.join(bare)}."
            " --effort raises it."
        )
    if any(verdict.status == Status.BUDGET for verdict in verdicts):
        notes.append("Some play ran out of rounds. --effort allows more.")
    if audit.options.held_out:
        rows = counted(audit.options.held_out, "row")
        notes.append(
            f"Held-out errors come from a second game without {rows},"
            f" drawn at random with seed {audit.options.seed}. All other figures use every row."
        )
    return notes + [f"{v.name} failed: {v.error}." for v in verdicts if v.error]


def _remarks(audit: Evidence) -> list[str]:
    """What a reader must know of the rules."""
    keys, options = audit.mechanisms, audit.options
    remarks = [_BINARY] * bool(audit.table.item)
    remarks += ["Every fit goes through the origin: it has no intercept."] * (not options.intercept)
    remarks += [_REMARKS[key] for key in keys if key in _REMARKS]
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
