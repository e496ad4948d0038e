"""An audit in words. They say what agents could do, never what they did."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np

from ..games import Within
from ..games.bounds_words import range_words
from ..sim import Status
from ..support.figures import (
    bracketed,
    capitalised,
    change,
    clipped,
    counted,
    error_name,
    figure,
    first_few,
    joined,
    percent,
    quoted,
)
from ..support.printout import Bullets, Heading, Part, Printout, Table
from .evidence import Evidence, Verdict
from .games import ACCURATE, NOT_PLAYED
from .rules import RIDGE, Limits, agent_names

#: One error counts as less than another only below this share of it.
_MARGIN = 0.995
#: What a reader must know of a table that has the rule of that key.
_REMARKS = {
    "logistic": "No is 0 and Yes is 1, and a prediction is the chance of Yes. Reports between them"
    " are allowed, which an agent with many rows could mimic by changing only some.",
    "random_dictator": "The random dictator takes all its labels from one agent, drawn by lot.",
    "rca": "CFA and RCA count each agent's rows for its own majority. RCA draws lots.",
    "ladder": "Markets, ladder and utilitarian are moving-phantom rules. A ballot's distance from"
    " the result is the sum of its gaps on all projects. Under the mean, voters mind the Euclidean"
    " distance, which makes its outcome unique.",
}
_WHICH = {"firm": "firm equilibrium", None: "equilibrium"}
_ENDINGS = {"cycle": "cycle", NOT_PLAYED: "no fit", "error": "failed"}


def base_of(audit: Evidence) -> Verdict:
    """The verdict on the rule that the findings describe."""
    return audit.mechanisms[audit.baseline]


def error_field(audit: Evidence) -> str:
    """The name of the error that goes with the baseline's loss."""
    return "rmse" if base_of(audit).loss == "squared" else "mae"


def error_words(audit: Evidence) -> str:
    """What a reader calls that error."""
    if audit.table.total:
        return "mean distance from the ballots"
    return error_name(2 if base_of(audit).loss == "squared" else 1)


def error_in(audit: Evidence, found: object, prefix: str = "") -> float:
    """That error in any record, such as a `Verdict`. NaN where it is not known."""
    value = getattr(found, prefix + error_field(audit), None)
    return math.nan if value is None else float(value)


def wish(audit: Evidence) -> str:
    """What strategic agents want."""
    return "their way" if audit.table.total else f"{audit.motive} predictions"


def allowed(audit: Evidence, limits: Limits | None = None) -> str:
    """The reports that `limits` allow, by default the audit's own, as a clause."""
    limits, rule, y = limits or audit.menu.limits, audit.rules[audit.baseline], audit.table.people.y
    if limits.total:
        return f"a ballot may be any division of {limits.total:,.10g}"
    if rule.choices or rule.mechanism.choices:
        return "each report may be 0 or 1"
    lo, hi = (np.clip(end, *rule.mechanism.domain) for end in limits.outer(y))
    span = range_words(lo.min(), hi.max()) if np.isfinite([lo, hi]).any() else ""
    if limits.bounds is None and limits.lie is None:
        span = f"{span}, the" if audit.named else "in the"
        span += " range of the true values"
    elif np.unique(lo).size + np.unique(hi).size > 2:
        span = "within its own bounds" + f", {span}" * audit.named
    if not (lies := limits.lies(y)):
        return f"a report may be anything {span}".strip()
    return f"each report is within {_lie_size(lies[0])} of its true value" + f", and {span}" * bool(
        span
    )


def _lie_size(lie: Within) -> str:
    sizes = [f"{100 * lie.share:g}%"] * bool(lie.share)
    return " plus ".join(sizes + [figure(lie.amount)] * bool(lie.amount or not lie.share))


def _called(audit: Evidence, names: Sequence[object], count: int) -> str:
    """`count` agents, by their `names`, or of many by the first, if those may be shown."""
    agents = len(audit.table.people)
    if count == agents:
        return {1: "the one agent", 2: "both agents"}.get(agents, f"all {agents:,} agents")
    if not audit.named:
        return f"{count:,} of the {agents:,} agents"
    shown = [quoted(name) if audit.table.agent else f"row {name}" for name in names]
    if count > 3:
        return f"{count:,} of the {agents:,} agents, led by {shown[0]},"
    whose = "" if audit.table.agent else f"the agent{'s' * (count > 1)} of "
    return whose + joined(shown)


def _doubts(status: str | None, sampled_rows: int | None) -> list[str]:
    """What a figure from such a game is, unless it is an equilibrium's."""
    unsettled = ["an average, as play had not settled"] * (status not in (None, Status.EQUILIBRIUM))
    return unsettled + ([f"estimated from {sampled_rows:,} rows"] if sampled_rows else [])


def _usable(audit: Evidence) -> dict[str, Verdict]:
    """The other rules that could be advised: none that is flat, or known only by mild play."""
    return {
        key: verdict
        for key, verdict in audit.mechanisms.items()
        if key != audit.baseline and verdict.rmse is not None
        if not verdict.flat and verdict.which_equilibrium != "only_play"
    }


def _at_worst(audit: Evidence, verdict: Verdict) -> float:
    """A rule's largest error. That is the honest one, if all the lies found happen to help."""
    return max(error_in(audit, verdict, "worst_"), error_in(audit, verdict, "honest_"))


def advised(audit: Evidence) -> str | None:
    """The key of the rule with the least worst case, if that beats the baseline's."""
    usable, base = _usable(audit), base_of(audit)
    worst = {key: _at_worst(audit, verdict) for key, verdict in usable.items()}
    least = min(worst.values(), default=math.inf)
    tied = [key for key in usable if worst[key] <= least + audit.tolerance]
    now = math.inf if base.status == NOT_PLAYED else error_in(audit, base, "worst_")
    harmed = now > error_in(audit, base, "honest_") + audit.tolerance
    if not (harmed and least < _MARGIN * now):
        return None
    return max(tied, key=lambda key: usable[key].strategyproof)


def headline(audit: Evidence) -> list[str]:
    """How far the result could bend, who would do it, and which rule would stop them."""
    base, worst, rule = base_of(audit), audit.worst, _short(audit, audit.baseline)
    if worst is None:
        return [f"There is no finding for {rule}: {base.error or base.reason or 'it has no fit'}."]
    honest, together, most = (error_in(audit, base, kind) for kind in ("honest_", "", "worst_"))
    label = "" if audit.table.total else f" in {quoted(audit.table.label)}"
    subject = f"the {error_words(audit)}{label} under {rule}"
    lies = audit.menu.limits.lies(audit.table.people.y)
    aim = f"to get {wish(audit)}" + "".join(f", by at most {_lie_size(lie)}" for lie in lies)
    if harmed := most > honest + audit.tolerance:
        names = worst.agents if worst.count <= 3 else [audit.cells().get("worst_leader")]
        who = _called(audit, names, worst.count) + " alone" * (worst.who == "one")
        effect = change(honest, most, _doubts(worst.status, worst.sampled_rows))
        said = [f"If {who} misreported {aim}, {subject} could {effect}"]
        said[0] += "." if _tried_all(audit) else " or more."
    elif base.best_gain == 0 and not base.gain_is_lower_bound:
        said = [
            f"No agent gains by misreporting alone {aim}, so {subject} stays at {figure(honest)}."
        ]
    else:
        said = [f"No lies {aim} were found that raise {subject} above {figure(honest)}."]
        said += ["A longer search may find some."] * base.gain_is_lower_bound
    if outliers := _outliers(audit):
        said = [outliers, f"As the table stands, {said[0][0].lower()}{said[0][1:]}", *said[1:]]
    elif harmed and together < _MARGIN * most:
        doubts = bracketed(_doubts(base.status, base.sampled_rows))
        said.append(f"All lying does less harm{doubts}, as opposite lies cancel.")
    if base.status == NOT_PLAYED:
        said.append("If all did, there would be no fit at all.")
    said += [] if outliers else _worse_motives(audit, max(most, honest))
    if key := advised(audit):
        return [*said, _offer(audit, key)]
    return said + ["No other rule does clearly better."] * harmed


def _short(audit: Evidence, key: str) -> str:
    """A rule's name in the headline."""
    return audit.rules[key].prose.removesuffix(" of each item")


def _tried_all(audit: Evidence) -> bool:
    """Whether the baseline's worst case is that of all groups, each in an exact equilibrium."""
    base, worst = base_of(audit), audit.worst
    assert worst is not None
    every = worst.groups_tried == 2 ** min(len(audit.table.people), 64) - 1
    return bool(every and base.exact and worst.status == base.status == Status.EQUILIBRIUM)


def _outliers(audit: Evidence) -> str:
    """The few rows that decide the audit, and the answer without them."""
    if not (far := audit.outliers):
        return ""
    rows = counted(far["count"], "row")
    if audit.named:
        values = " to ".join(dict.fromkeys(f"{end(far['values']):,.10g}" for end in (min, max)))
        rows += f" with {values} (row{'s' * (far['count'] > 1)} {first_few(far['rows'], 5)})"
    cause = "The bounds are set by"
    if far["share"] > 0.5:
        cause = f"{'Nearly all' if far['share'] > 0.9 else 'Most'} of the error comes from"
    honest, worst = (far[kind + error_field(audit)] for kind in ("honest_", "worst_"))
    effect, them = change(honest, max(worst, honest)), "them" if far["count"] > 1 else "it"
    return f"{cause} {rows}. Without {them}, lies could make the error {effect}."


def _worse_motives(audit: Evidence, known: float) -> list[str]:
    """A small figure for accuracy must not stand alone if another motive's is larger."""
    others = audit.by_motive.items() if audit.motive == ACCURATE else ()
    pushed = {m: found for m, found in others if m != ACCURATE}
    if unfit := [motive for motive, found in pushed.items() if found.status == NOT_PLAYED]:
        return [f"If all wanted {joined(unfit, 'or')} predictions, there would be no fit at all."]
    errors = {motive: error_in(audit, found.worst) for motive, found in pushed.items()}
    if not (worse := {m: error for m, error in errors.items() if error > known / _MARGIN}):
        return []
    most = figure(max(worse.values()))
    wants = joined([motive for motive, error in worse.items() if figure(error) == most], "or")
    return [f"Lies for {wants} predictions could take the error to {most}."]


def _offer(audit: Evidence, key: str) -> str:
    best = audit.mechanisms[key]
    now, then = (error_in(audit, verdict, "honest_") for verdict in (base_of(audit), best))
    price = "for no more error"
    if then > now + audit.tolerance:
        price = f"for {percent(then / now - 1) if now else figure(then)} more error"
    rule, worst = _short(audit, key), figure(_at_worst(audit, best))
    effect = f"Under {rule} the worst found is {worst}"
    if best.strategyproof:
        effect = f"{capitalised(rule)} would stop any lone liar"
    return f"{effect}, {price} if none lie."


def findings(audit: Evidence) -> dict[str, str]:
    """Each question with its answer, which is empty if there is nothing to report."""
    answers = {
        "Which rule would stop it?": _remedy,
        "How far could they bend the fit?": _bend,
        "Who could gain?": _gains,
        "Who would pay?": _losses,
        "What if they want lower or higher predictions?": _motives,
        "How good is the honest fit?": _model,
    }
    return {ask: " ".join(answer(audit) if audit.worst else ()) for ask, answer in answers.items()}


def _remedy(audit: Evidence) -> list[str]:
    base, key, usable = base_of(audit), advised(audit), _usable(audit)
    now = figure(_at_worst(audit, base))
    if key is None and base.best_gain == 0 and not base.gain_is_lower_bound:
        return [f"None is needed if agents want {wish(audit)}, within these bounds."]
    said = [f"No rule here has a worst case clearly below today's {now}."]
    if key:
        least = figure(_at_worst(audit, usable[key]))
        said = [f"{capitalised(audit.rules[key].prose)} has the least worst case: {least}, against"]
        said.append(f"{now} now." if base.status != NOT_PLAYED else "no fit now.")
        said += ["A longer search may find worse."] * (not usable[key].strategyproof)
    proved = [other for other, verdict in usable.items() if verdict.strategyproof]
    if not proved:
        return [*said, f"None is proved to stop agents who want {wish(audit)}."]
    safest = key if key in proved else min(proved, key=lambda k: error_in(audit, usable[k]))
    if safest == key:
        return [*said, "It is proved that no agent can then gain by lying alone."]
    prose, error = audit.rules[safest].prose, figure(error_in(audit, usable[safest]))
    return [*said, f"For a proof that no lone liar gains, take {prose}, at an error of {error}."]


def _bend(audit: Evidence) -> list[str]:
    table, worst, said = audit.table, audit.worst, []
    assert worst is not None
    if table.total and worst.largest_move:
        moves = worst.mean_move, audit.cells().get("mean_move", 0)
        some, all_ = (percent(move * len(table.columns) / 2 / table.total) for move in moves)
        said.append(f"In the worst case {some} of the total moves, and {all_} if all lie.")
    elif worst.largest_move:
        mean, most, lie = (
            figure(v, 3) for v in (worst.mean_move, worst.largest_move, worst.mean_lie)
        )
        said.append(
            f"In the worst case, lies of {lie} on average move predictions by {mean} on average,"
            f" and {most} at most{bracketed(_doubts(worst.status, worst.sampled_rows))}."
        )
    if worst.largest_move:
        tried = f"That is the worst of {counted(worst.groups_tried, 'group')} tried."
        said.append("Every group was tried." if _tried_all(audit) else tried)
    reach = [row for row in audit._influence if row["mechanism"] == audit.baseline]
    sizes = [figure(max(row["up"], -row["down"]), 3) for row in reach]
    if reach and sizes[-1] != "0":
        kind = "prediction of row" if not table.item else "score of item"
        kind = "share of project" if table.total else kind
        what = f"one {kind.split()[0]}"
        if audit.named:
            name = quoted(reach[0]["figure"]) if table.item or table.total else reach[0]["figure"]
            what = f"the {kind} {name} (now {figure(reach[0]['honest'])})"
        more = "" if all(row["exact"] for row in reach) else " or more"
        group = f", and {len(reach)} agents by {sizes[-1]}{more}" * (len(reach) > 1)
        said.append(f"One agent could move {what} by {sizes[0]}{more}{group}.")
    return said


def _agent(audit: Evidence, position: int) -> str:
    return _called(audit, [agent_names(audit.table)[position]], 1)


def _gains(audit: Evidence) -> list[str]:
    gains, base = audit._by_agent["gain_alone"], base_of(audit)
    if not (tempted := int((gains > 0).sum())):
        return []
    best = int((gains >= np.nanmax(gains) - audit.tolerance).argmax())
    error = audit._by_agent["honest_error"][best]
    effect = f"own error could {change(error, max(error - gains[best], 0))}"
    if audit.motive != ACCURATE:
        effect = f"predictions could be {figure(gains[best], 3)} {audit.motive}"
    among = counted(base.agents_tried, "agent") + " tried" * (base.agents_tried < len(gains))
    return [
        f"{tempted:,} of the {among} could gain by lying alone.",
        f"The most tempted is {_agent(audit, best)}, whose {effect}.",
    ]


def _losses(audit: Evidence) -> list[str]:
    base, honest, error = (
        base_of(audit),
        *map(audit._by_agent.__getitem__, ("honest_error", "error")),
    )
    if not (losers := int((error > honest).sum())):
        return []
    worst = int((error - honest >= np.max(error - honest) - audit.tolerance).argmax())
    effect = change(honest[worst], error[worst], _doubts(base.status, base.sampled_rows))
    return [
        f"If all lie, the error grows for {counted(losers, 'agent')}.",
        f"The hardest hit is {_agent(audit, worst)}, whose own error would {effect}.",
    ]


def _motives(audit: Evidence) -> list[str]:
    honest, parts, said = error_in(audit, base_of(audit), "honest_"), list[str](), []
    for motive, found in audit.by_motive.items():
        if found.worst and (most := error_in(audit, found.worst)) > honest + audit.tolerance:
            rise = percent(most / honest - 1) if honest else figure(most)
            doubts = bracketed(_doubts(found.worst.status, found.worst.sampled_rows))
            parts.append(f"{rise} if they want {motive}{' predictions' * (not parts)}{doubts}")
        if found.status == NOT_PLAYED:
            said.append(f"If all want {motive} predictions, no fit exists.")
        elif motive != ACCURATE and found.shift:
            way, size = "rise" if found.shift > 0 else "fall", figure(abs(found.shift), 3)
            said.append(f"If all want {motive}, predictions would {way} by {size} on average.")
    if audit.table.total or not parts:
        return said
    return [f"Where {allowed(audit, audit.small)}, the error could rise by {joined(parts)}.", *said]


def _model(audit: Evidence) -> list[str]:
    table, explained, levels, said = audit.table, audit.r_squared, audit.with_levels, []
    if explained is not None and (
        table.features or (table.item and base_of(audit).loss == "squared")
    ):
        share = percent(explained) if explained < 0.99 else "over 99%"
        share = share if explained > 0 else "none"
        said.append(f"It explains {share} of the variation in {quoted(table.label)} (its R²).")
        said += ["That is hardly better than one value for everyone."] * (explained < 0.1)
        if explained > 0.9999 and table.features:
            said.append("That is nearly exact: check that no feature is worked out from the label.")
    if levels and levels.worst_rmse is not None and levels.honest_rmse is not None:
        doubts = _doubts(levels.worst_status, levels.played_rows or levels.sampled_rows)
        effect = change(levels.honest_rmse, levels.worst_rmse, doubts)
        said.append(
            f"With a level for each agent (add {quoted(table.agent)} to the features), lies for"
            f" accuracy could make the error {effect}."
        )
    return said


def ending(audit: Evidence, verdict: Verdict) -> str:
    """A rule's guarantee, or else how its game with everyone strategic ended."""
    if verdict.flat:
        return "one value for all"
    if verdict.strategyproof:
        return "strategyproof"
    if verdict.status != Status.EQUILIBRIUM:
        return _ENDINGS.get(verdict.status, "unsettled")
    if audit.motive != ACCURATE:
        return "all at a bound"
    name = _WHICH.get(verdict.which_equilibrium, "one of many equilibria")
    return name if verdict.exact else "none better found"


def _comparison(audit: Evidence) -> list[Part]:
    """The table of the rules that have a fit, and its key."""
    base, rows, held = base_of(audit), [], []

    def cell(found: object, prefix: str = "", sampled: int | None = None) -> str:
        error, status = error_in(audit, found, prefix), getattr(found, f"{prefix}status", None)
        unsettled = not math.isnan(error) and status not in (None, Status.EQUILIBRIUM)
        return "~" * bool(sampled) + figure(error) + "*" * unsettled

    for verdict in (v for v in audit.mechanisms.values() if v.honest_rmse is not None):
        ratio = verdict.ratio if verdict.ratio_of == base.ratio_of else None
        row = {
            "Rule": clipped(verdict.name, 25),
            "Honest": cell(verdict, "honest_"),
            "Strategic": cell(verdict, "", verdict.sampled_rows),
            "Worst found": cell(verdict, "worst_", verdict.sampled_rows),
            "Ratio": "–" if ratio is None else f"{ratio:.4f}".replace("inf", "infinite"),
            "Gain alone": figure(verdict.best_gain, 3) + "+" * verdict.gain_is_lower_bound,
        }
        row |= {"Projects funded": figure(verdict.funded)} if audit.table.total else {}
        rows.append(row | {"Game": ending(audit, verdict)})
        held.append([row["Rule"], cell(verdict.held_out, "honest_"), cell(verdict.held_out)])
    if not rows:
        return []
    marks = "".join(text for row in rows for name, text in row.items() if name != "Rule")
    key = [
        "Honest, Strategic, Worst found: nobody, everybody, or the most harmful group lies.",
        f"Ratio: the mean {(base.ratio_of or 'loss')} if all lie, over the least possible.",
        "Gain alone: the most that one liar gains" + " (+: or more)" * ("+" in marks) + ".",
        *["* Play did not settle, so this is its average."] * ("*" in marks),
        *["~ A rough estimate, from play on a sample."] * ("~" in marks),
    ]
    table = Table([textwrap.fill(name, 9) for name in rows[0]], [[*row.values()] for row in rows])
    title = f"The {error_words(audit)} under each rule, if agents want {wish(audit)}"
    parts: list[Part] = [Heading(title), table, Heading(), "  " + " ".join(key)]
    if audit.held_rows:
        title = f"The same on {counted(audit.held_rows, 'held-out row')}, after a game without them"
        parts += [Heading(title), Table(["Rule", "Honest", "Strategic"], held)]
    return parts


def assumptions(audit: Evidence) -> list[str]:
    """Everything that a reader must accept to accept the findings."""
    table, menu, rules = audit.table, audit.menu, audit.rules

    def about(name: str, values: Sequence[object], sentence: str) -> list[str]:
        keys = [key for key, v in audit.mechanisms.items() if getattr(v, name) in values]
        return [sentence.format(joined([rules[key].prose for key in keys]))] if keys else []

    read = f"Read {counted(len(table.rows), 'row')}, from {counted(len(table.people), 'agent')}."
    notes = [
        "The table is taken as the truth. This is no evidence that any agent has misreported.",
        f"Bounds: {allowed(audit)}.",
        "An agent can misreport only the label, at no cost, and acts for itself.",
        *(table.notes() if audit.named else [read]),
        *["Every fit goes through the origin: it has no intercept."] * (not menu.intercept),
        *(_REMARKS[key] for key in rules if key in _REMARKS),
    ]
    if "huber" in rules:
        ridge = f" Ridge's penalty is {RIDGE:g} a row, on scaled features." * ("ridge" in rules)
        notes.append(
            f"Huber's rule gives no more pull to errors past {figure(menu.huber_threshold, 3)}. An"
            f" impartial fit predicts each agent from the others' reports.{ridge}"
        )
    if any(key.startswith("trim") for key in rules):
        notes.append("Trimming drops that many of an item's highest marks, and of its lowest.")
    if menu.advice is not None:
        notes.append(
            f"The advice is {menu.advice:g}. The guarantees hold only if no agent can influence it:"
            " advice worked out from these same reports would void them."
        )
    if any(verdict.rounds for verdict in audit.mechanisms.values()):
        notes.append("Agents take turns, starting from the truth. Another order may end elsewhere.")
    many = "There are many equilibria under {}. "
    firm = "Each game counts at the worse of play and the firm one, which neither side can move."
    played = "Only that of play was found, and others may be far worse."
    notes += about("which_equilibrium", ("firm", "play"), many + firm)
    notes += about("which_equilibrium", ("only_play",), many + played)
    notes += about("simple_lies", (True,), "Under {}, agents tried only simple lies.")
    notes += about("tied", (True,), "Several fits are equally good under {}: the flattest is used.")
    for verdict in audit.mechanisms.values():
        if verdict.error:
            notes.append(f"{verdict.name} failed: {verdict.error}.")
        elif verdict.status == NOT_PLAYED:
            notes.append(f"{verdict.name} was not played: {verdict.reason or 'it has no fit'}.")
    return notes


def printout(audit: Evidence) -> Printout:
    """The headline, the findings, the table of rules and the assumptions."""
    parts: list[Part] = []
    for question, answer in findings(audit).items():
        parts += [Heading(question), f"  {answer}"] if answer else []
    parts += [*_comparison(audit), Heading("Assumptions"), Bullets(assumptions(audit))]
    about = [
        ("rule", audit.rules[audit.baseline].prose),
        ("population", f"{counted(len(audit.table.people), 'agent')} wanting {wish(audit)}"),
        ("bounds", allowed(audit)),
    ]
    said = headline(audit)
    return Printout(" ".join(said), parts, wrap=True, finding=said[0], about=about)
