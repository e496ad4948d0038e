"""`audit`: from a table to what each rule makes of it."""

from __future__ import annotations  # so that help shows `ArrayLike` by its name

from collections.abc import Iterable, Sequence
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..games import Game, LpRegression, Mechanism, Within
from ..games.game import Bounds
from ..support.arrays import Indices
from ..support.checks import require_number, whole_number
from ..tables import Table, TableSource, read_table
from ..tables.cells import amount, lie_limit
from ..tables.read import Codes
from ..tables.table import FrozenDict
from .computed.allowed_reports import AllowedReports
from .computed.candidates import Candidate, candidates_for, is_yes_no, own_candidate
from .computed.evidence import Options
from .computed.inquiry import Inquiry, huber_threshold
from .computed.model_check import check_model
from .computed.motives import MOTIVES
from .result import Audit
from .wording.allowed import allowed
from .wording.no_fit import why_no_fit


def audit(
    source: TableSource | Table,
    label: str | None = None,
    features: Iterable[str] | None = None,
    agent: str | None = None,
    *,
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
    item: str | None = None,
    exclude: Iterable[str] | None = (),
    sheet: str | None = None,
    decimal: str | None = None,
    drop_incomplete: bool = False,
    missing: Codes = (),
    keep: Codes = (),
    encoding: str | None = None,
) -> Audit:
    """Find how far a table's sources could bend a fit, and which rule would stop them.

    The table is taken as the truth, so the result is no evidence that anyone has misreported.

    Args:
        source: A pandas, Polars or Arrow frame, the path of a file that `read_table` reads, or a
            `Table` that it has read. A `Table` takes no `label`, nor any other option for reading.
        label: The column that agents report, and could misreport.
        features: The columns to predict from, or `[]` for none. By default, the numeric ones.
        agent: The column that says whose row it is. By default each row is an agent.
        bounds: The least and the greatest report, as a pair. By default, the range of the labels.
        max_lie: How far a report may be from the truth: a share of the true value, such as "10%",
            or an amount in the label's units, so 0.1 is not 10%. It replaces the default bounds,
            and applies together with given ones. Yes/No labels take only an amount, and only with
            features.
        motive: What agents want in the headline and the advice: "accurate", "lower" or "higher"
            predictions. All three are always shown. The last two have a `max_lie` of "10%" unless
            you give one, or the labels are Yes/No.
        mechanism: Your own rule: anything that `Game` takes. It becomes the baseline, under the key
            "own". By default the baseline is the usual rule for such a table. A whole `Game` also
            gives its bounds to every rule, in place of `bounds`, or for `Within` of `max_lie`.
        fit_intercept: False fits through the origin, and then no feature may hold categories.
        advice: A guess at the constant, the slope or the Yes/No choice, for the rules that use one.
            It must be made without these reports. By default none is used.
        gamma: How little the advice is trusted. By default 1, or 0.5 for a Yes/No choice.
        holdout: A share of the rows, such as "20%" or 0.2. Each rule is played again without them,
            and scored on them. By default there is no second game.
        seed: Decides the random groups of agents, the samples and the held-out rows.
        effort: Multiplies every budget. At 10, games and searches may go on ten times as long.
        item: The column of shared items, such as the dives that several judges mark.
        exclude: Columns not to use as features.
        sheet, decimal, drop_incomplete, missing, keep, encoding: As for `read_table`.

    Returns:
        An `Audit`.

    Raises:
        ValueError: If the table cannot be read with confidence, or its features fit it exactly.

    Example:
        >>> import pandas as pd
        >>> from bestreply import audit
        >>> found = audit(pd.DataFrame({"sales": [40, 50]}), "sales", bounds=(0, 100))
        >>> round(found.mechanisms["ols"].honest_rmse, 2), round(found.worst.rmse, 2)
        (5.0, 7.07)
    """
    seed = whole_number(seed, "`seed`", 0)
    require_number(effort, "`effort`", 0, open_=True)
    if motive not in MOTIVES:
        raise ValueError(f'`motive` must be "accurate", "lower" or "higher", not {motive!r}')
    lie = None if max_lie is None else lie_limit(max_lie, "`max_lie`")
    share = None if holdout is None else amount(holdout, "`holdout`")[0]
    table = _as_table(
        source,
        label=label,
        features=features,
        agent=agent,
        item=item,
        exclude=exclude,
        sheet=sheet,
        decimal=decimal,
        drop_incomplete=drop_incomplete,
        missing=missing,
        keep=keep,
        encoding=encoding,
    )
    ends: Bounds | None = bounds
    if isinstance(mechanism, Game):
        mechanism, ends, lie = _parts_of(mechanism, bounds, lie)
    table.check(Game(LpRegression(2, None, fit_intercept), ends))
    limits = AllowedReports(None if ends is None else _by_row(ends, table), lie)
    held = None if share is None else _held_rows(table, share, seed)
    inquiry = Inquiry(table, limits, held, effort, seed, why_no_fit)
    with table.naming_causes():
        candidates = candidates_for(table, limits, fit_intercept, advice, gamma)
        if mechanism is None:
            check_model(table, fit_intercept)
        else:
            table.check(Game(mechanism))
            candidates.insert(0, own_candidate(mechanism, table.people, limits))
        if lie is not None and is_yes_no(table.people.y):
            _check_lie_on_yes_no(lie, candidates)
        usual = features is None and fit_intercept and candidates[0].key in ("ols", "logistic")
        several_rows_each = 1 < len(table.people) <= len(table.rows) / 2
        has_levels = table.agent in (*table.features, *table.baselines)
        facts = inquiry.evidence(candidates, levels=usual and several_rows_each and not has_levels)
    base = next(candidate for candidate in candidates if candidate.key == facts["baseline"])
    by_motive = inquiry.small_lies(base)
    options = Options(
        motive=motive,
        prose=FrozenDict({candidate.name: candidate.prose for candidate in candidates}),
        limited=lie is not None,
        allowed=allowed(base, limits),
        allowed_by_motive=allowed(base, by_motive),
        small_lies=by_motive is not limits,
        scaled=base.scaled,
        held_out=0 if held is None else len(held),
        seed=seed,
        intercept=fit_intercept,
        advice=advice,
        gamma=gamma,
        huber_threshold=huber_threshold(candidates),
    )
    return Audit(table=table, options=options, **facts)


def _as_table(source: TableSource | Table, **options: Any) -> Table:
    """`source` if it has been read already, or else what `read_table` makes of it."""
    if not isinstance(source, Table):
        return read_table(source, **options)
    for name, value in options.items():
        if value is not signature(audit).parameters[name].default:
            raise ValueError(f"a Table has been read already, so give `{name}` to read_table")
    if source.total or source.people.sample_weight is not None:
        raise ValueError(
            "an audit cannot take weights or ballots: give `table.people` to `equilibrium`"
        )
    return source


def _parts_of(
    game: Game, bounds: Bounds | None, lie: Within | None
) -> tuple[Mechanism, Bounds | None, Within | None]:
    """The game's rule, then the bounds and the largest lie, whether its own or the audit's."""
    for name in ("choices", "benchmark", "q"):
        if getattr(game, name) is not None:
            raise ValueError(f"an audit sets each game's `{name}` itself: give a Game without it")
    if game.total:
        raise ValueError("an audit cannot take ballots: give a Game without a Simplex")
    if isinstance(game.bounds, Within):
        if lie is not None:
            raise ValueError("the Game limits lies already, so leave out `max_lie`")
        return game.mechanism, bounds, game.bounds
    if game.bounds is not None and bounds is not None:
        raise ValueError("the Game has bounds already, so leave out `bounds`")
    return game.mechanism, bounds if game.bounds is None else game.bounds, lie


def _check_lie_on_yes_no(lie: Within, candidates: list[Candidate]) -> None:
    """Refuse a limit that would forbid the lies on Yes/No labels, and so give an all-clear."""
    if any(candidate.game.choices is not None for candidate in candidates):
        raise ValueError(
            "`max_lie` cannot apply where a report is Yes or No, since every lie is the same size."
            " Leave it out."
        )
    if lie.share:
        raise ValueError(
            "`max_lie` cannot be a share of a Yes/No label, since No is 0 and could never change."
            " Leave it out, or give an amount between 0 and 1."
        )


def _by_row(bounds: Bounds, table: Table) -> Sequence[ArrayLike]:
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
