"""`audit`: from a table to what each rule makes of it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..games import Game, LpRegression, Mechanism
from ..games.arrays import Indices
from ..games.checks import require_number, whole_number
from ..tables import Source, Table, Values, read_table
from ..tables.amounts import amount, lie_limit
from .computed.candidates import Candidate, candidates_for, is_yes_no, own_candidate
from .computed.evidence import Options
from .computed.inquiry import Inquiry, huber_threshold
from .computed.limits import Limits
from .computed.model_check import check_model
from .computed.motives import MOTIVES
from .result import Audit


def audit(
    source: Source,
    label: str,
    features: Iterable[str] | None = None,
    agent: str | None = None,
    *,
    item: str | None = None,
    exclude: Iterable[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    drop_incomplete: bool = False,
    missing: Values = (),
    keep: Values = (),
    encoding: str | None = None,
    bounds: Sequence[ArrayLike] | None = None,
    max_lie: str | float | None = None,
    motive: str = "accurate",
    mechanism: Any = None,
    fit_intercept: bool = True,
    advice: float | None = None,
    gamma: float | None = None,
    holdout: str | float | None = None,
    seed: int = 0,
    effort: float = 1.0,
) -> Audit:
    """Take a table as the truth, and find how far its agents could bend each rule that suits it.

    The arguments up to `encoding` are those of `read_table`.

    Args:
        bounds: The least and the greatest report. By default, those of the true labels.
        max_lie: How far a report may be from the truth: a share of the true value, such as "10%",
            or an amount in the label's units. With `bounds`, both apply.
        motive: The one that the headline and the advice lead with: agents want "accurate", "lower"
            or "higher" predictions. All three are always shown.
        mechanism: Your own rule, as `Game` takes it. The findings then describe that.
        fit_intercept: False fits through the origin. With one feature, that is a slope.
        advice: A guess at the constant, slope or choice, made without these reports.
        gamma: How little the advice is trusted.
        holdout: A share of the rows, such as "20%" or 0.2, to score a second game's fit on.
        seed: It decides who is strategic at each share, and which rows are held out.
        effort: Multiplies every budget.

    Returns:
        An `Audit`. Print it, or read its `worst`, `by_motive`, `mechanisms` and `agents`.

    Raises:
        ValueError: If the table cannot be read with confidence, or its features fit it exactly.

    Example:
        >>> import pandas as pd
        >>> found = audit(pd.DataFrame({"y": [0.4, 0.5]}), "y", bounds=(0, 1))
        >>> round(found.mechanisms["ols"].honest_rmse, 4), round(found.worst.rmse, 4)
        (0.05, 0.0707)
    """
    seed = whole_number(seed, "`seed`", 0)
    require_number(effort, "`effort`", 0, open_=True)
    if motive not in MOTIVES:
        raise ValueError(f'`motive` must be "accurate", "lower" or "higher", not {motive!r}')
    lie = None if max_lie is None else lie_limit(max_lie, "`max_lie`")
    share = None if holdout is None else amount(holdout, "`holdout`")[0]
    table = read_table(
        source,
        label,
        features,
        agent,
        item,
        exclude,
        sheet,
        decimal,
        drop_incomplete,
        missing=missing,
        keep=keep,
        encoding=encoding,
    )
    table.check(Game(LpRegression(2, None, fit_intercept), bounds))
    limits = Limits(None if bounds is None else _by_row(bounds, table), lie)
    held = None if share is None else _held_rows(table, share, seed)
    inquiry = Inquiry(table, limits, held, effort, seed)
    with table.naming_causes():
        rules = candidates_for(table, limits, fit_intercept, advice, gamma)
        if mechanism is None:
            check_model(table, fit_intercept)
        else:
            table.check(Game(mechanism))
            rules.insert(0, own_candidate(mechanism, table.people, limits))
        if max_lie is not None and is_yes_no(table.people.y):
            _check_lie_on_yes_no(max_lie, rules)
        levels = features is None and fit_intercept and rules[0].key in ("ols", "logistic")
        facts = inquiry.evidence(rules, levels and 1 < len(table.people) <= len(table.rows) / 2)
    base = next(rule for rule in rules if rule.key == facts["baseline"])
    options = Options(
        motive,
        inquiry.allowed(base, limits),
        inquiry.allowed(base, inquiry.small_lies(base)),
        0 if held is None else len(held),
        seed,
        fit_intercept,
        advice,
        gamma,
        huber_threshold(rules),
    )
    return Audit(table=table, options=options, **facts)


def _check_lie_on_yes_no(max_lie: str | float, rules: list[Candidate]) -> None:
    """Refuse a limit that would forbid the lies on Yes/No labels, and so give an all-clear."""
    if any(rule.game.choices is not None for rule in rules):
        raise ValueError(
            "`max_lie` cannot apply where a report is Yes or No, since every lie is the same size."
            " Leave it out."
        )
    if amount(max_lie, "`max_lie`")[1]:
        raise ValueError(
            "`max_lie` cannot be a share of a Yes/No label, since No is 0 and could never change."
            " Leave it out, or give an amount between 0 and 1."
        )


def _by_row(bounds: Sequence[ArrayLike], table: Table) -> Sequence[ArrayLike]:
    """The bounds on each row, once they are known to hold every true value."""
    people = table.people
    setting = Game(Mechanism(), bounds).setting(people.x, people.y, people.owner, people.y)
    return setting.lo, setting.hi


def _held_rows(table: Table, share: float, seed: int) -> Indices:
    if table.item:
        raise ValueError("`holdout` needs features to predict from, so it cannot go with `item`")
    rows = len(table.rows)
    if not 0 < (count := round(share * rows)) < rows:
        raise ValueError(
            f"`holdout` must be a share that leaves some of the {rows:,} rows on each side,"
            f" such as 20%, not {100 * share:g}%"
        )
    return np.sort(np.random.default_rng(seed).choice(rows, count, replace=False))
