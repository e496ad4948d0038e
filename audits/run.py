"""`audit`: from a table and its options to what each rule makes of it."""

from __future__ import annotations  # so that help shows `ArrayLike` by its name

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..games import Game, LpRegression, Mechanism, NoFit, SolverError, Within
from ..games.game import Bounds
from ..sim import Run
from ..support.arrays import Array, Indices, frozen
from ..support.checks import require_number, whole_number
from ..support.progress import Progress
from ..tables import Table, TableSource, read_table
from ..tables.cells import amount, lie_limit
from ..tables.read import Codes, Columns
from ..tables.table import FrozenDict
from .games import ACCURATE, MOTIVES, PLAY
from .inquiry import Assessment, Inquiry, outliers, reach
from .result import Audit
from .rules import Limits, Menu, Rule, check_model, is_yes_no
from .words import advised

#: The share of the labels' range by which agents who want lower or higher predictions may lie.
_SMALL_LIE = 0.1
#: The baseline gets so many times the effort, and less on a table of more rows than this.
_BASELINE, _LARGE_BASELINE, _LARGE = 6.0, 2.5, 200_000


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
    item: Columns = None,
    weight: str | None = None,
    agent_columns: Columns = None,
    item_columns: Columns = None,
    ballot_columns: Columns = None,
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
        motive: What agents want: "accurate", "lower" or "higher" predictions. Every rule is judged
            by it, and the baseline by all three. Unless you give a `max_lie`, the last two lie by
            at most a tenth of the labels' range, inside the bounds.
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
        item: The column or columns of shared items, such as the dives that several judges mark.
        weight, agent_columns, item_columns, ballot_columns: As for `read_table`.
        exclude, sheet, decimal, drop_incomplete, missing, keep, encoding: As for `read_table`.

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
    given = locals().copy()
    seed = whole_number(seed, "`seed`", 0)
    require_number(effort, "`effort`", 0, open_=True)
    if motive not in MOTIVES:
        raise ValueError(f'`motive` must be "accurate", "lower" or "higher", not {motive!r}')
    lie = None if max_lie is None else lie_limit(max_lie, "`max_lie`")
    share = None if holdout is None else amount(holdout, "`holdout`")[0]
    table = _as_table(**{name: given[name] for name in signature(read_table).parameters})
    ends: Bounds | None = bounds
    if isinstance(mechanism, Game):
        mechanism, ends, lie = _parts_of(mechanism, table, bounds, lie)
    if table.total and (ends is not None or lie or share is not None or motive != ACCURATE):
        raise ValueError(
            "ballots take no `bounds`, `max_lie`, `motive` or `holdout`: a voter may cast any"
            " ballot, and wants the result near its own"
        )
    table.check(Game(LpRegression(2, None, fit_intercept), ends))
    limits = small = Limits(None if ends is None else _by_row(ends, table), lie, total=table.total)
    if not (lie or table.total or is_yes_no(table.people.y)):
        small = replace(limits, share=_SMALL_LIE)
    held = None if share is None else _held_rows(table, share, seed)
    menu = Menu(table, limits if motive == ACCURATE else small, fit_intercept, advice, gamma)
    with table.naming_causes():
        rules = menu.rules()
        if mechanism is None:
            check_model(table, fit_intercept)
        else:
            table.check(Game(mechanism))
            rules.insert(0, menu.own(mechanism))
        if lie is not None and is_yes_no(table.people.y):
            _check_lie_on_yes_no(lie, rules)
        usual = features is None and fit_intercept and rules[0].key in ("ols", "logistic")
        several_rows_each = 1 < len(table.people) <= len(table.rows) / 2
        has_levels = table.agent in (*table.features, *table.baselines)
        inquiry = Inquiry(table, seed)
        facts = _compare(inquiry, rules, motive, effort, held)
        base = inquiry.base
        if base and base.arena and base.worst:
            facts |= _look_closer(inquiry, base, small, effort)
            if usual and several_rows_each and not has_levels:
                inquiry.with_levels(replace(base.arena.rule, limits=limits), effort)
    found = Audit(
        table=table,
        motive=motive,
        menu=menu,
        rules=FrozenDict({rule.key: rule for rule in rules}),
        small=small,
        held_rows=0 if held is None else len(held),
        _games=tuple(inquiry.games),
        **facts,
    )
    # A rule must not be advised because it was searched less than the baseline.
    while (key := advised(found)) and key in inquiry.searches:
        inquiry.search_longer(key, effort)
        found = replace(found, _games=tuple(inquiry.games))
    return found


def _compare(
    inquiry: Inquiry, rules: list[Rule], motive: str, effort: float, held: Indices | None
) -> dict[str, Any]:
    """Assess every rule. The baseline is the first that has a fit."""
    table, baseline, reaches = inquiry.table, rules[0].key, []
    unknown = np.full(len(table.people), np.nan)
    by_agent: dict[str, Array] = {}
    most = effort * (_BASELINE if len(table.rows) <= _LARGE else _LARGE_BASELINE)
    with Progress("rules", len(rules)) as progress:
        for count, rule in enumerate(rules, 1):
            own_effort = effort if inquiry.base else most
            found = inquiry.assess(rule, motive, own_effort, "main")
            if rule.key == "own" and not found.worst and "reason" in found.row:
                raise ValueError(f"`mechanism` cannot be audited: {found.row['reason']}")
            if held is not None:
                inquiry.held_out(rule, motive, own_effort, held)
            if not inquiry.base and (found.worst or "error" in found.row):
                inquiry.base, baseline = found, rule.key
            by_agent[f"gain_alone_{rule.key}"] = found.alone.gains if found.alone else unknown
            by_item = table.item and rule.mechanism.separable
            if found.arena and found.worst and (by_item or found is inquiry.base):
                reaches += reach(table, found.arena, found.worst)
            progress.show(count)
    own = dict.fromkeys(("honest_error", "error", "gain", "gain_alone", "harm_alone"), unknown)
    own["gain_alone"] = by_agent.pop(f"gain_alone_{baseline}")
    if (base := inquiry.base) and (arena := base.arena) and base.alone:
        honest = arena.honest.errors.each(arena.power)
        own |= {"honest_error": honest, "harm_alone": base.alone.harms}
        if everyone := base.everyone:
            error = everyone.errors.each(arena.power)
            gain = arena.gains(everyone.errors, everyone.predictions)
            own["error"] = np.where(np.abs(error - honest) > arena.tolerance, error, honest)
            own["gain"] = np.where(np.abs(gain) > arena.tolerance, gain, 0.0)
    columns = {name: frozen(column) for name, column in (own | by_agent).items()}
    return {"baseline": baseline, "_influence": tuple(reaches), "_by_agent": columns}


def _look_closer(
    inquiry: Inquiry, base: Assessment, small: Limits, effort: float
) -> dict[str, Any]:
    """The baseline under each motive, without its outliers, and in play to look at."""
    arena, everyone, worst = base.arena, base.everyone, base.worst
    assert arena is not None
    assert worst is not None
    rule = arena.rule
    for motive in [ACCURATE] if small.total else MOTIVES:
        if motive != arena.motive or small is not rule.limits:
            inquiry.assess(replace(rule, limits=small), motive, effort, "motives")
    facts: dict[str, Any] = {"tolerance": arena.tolerance, "worst_result": worst.result}
    if len(far := outliers(arena)):
        facts["far_rows"] = tuple(far.tolist())
        rest = rule.on_rows(np.delete(np.arange(len(rule.people.y)), far))
        inquiry.assess(rest, arena.motive, arena.effort, "without_outliers")
    if everyone:
        facts |= {"result": everyone.result, "sample": everyone.sample}
        budget = effort * PLAY / 2
        quick = 2 * len(arena.everyone) * arena.plan(0, budget)[1] <= PLAY + budget
        if isinstance(everyone.result, Run):
            facts["play"] = everyone.result
        elif quick and not (arena.sign or base.row["strategyproof"]):
            with suppress(NoFit, SolverError):
                facts["play"] = arena.play(arena.everyone, budget)[0]
    return facts


def _as_table(source: TableSource | Table, **options: Any) -> Table:
    """`source` if it has been read already, or else what `read_table` makes of it."""
    if not isinstance(source, Table):
        return read_table(source, **options)
    for name, value in options.items():
        if value is not signature(audit).parameters[name].default:
            raise ValueError(f"a Table has been read already, so give `{name}` to read_table")
    return source


def _parts_of(
    game: Game, table: Table, bounds: Bounds | None, lie: Within | None
) -> tuple[Mechanism, Bounds | None, Within | None]:
    """The game's rule, then the bounds and the largest lie, whether its own or the audit's."""
    for name in ("choices", "benchmark", "q"):
        if getattr(game, name) is not None:
            raise ValueError(f"an audit sets each game's `{name}` itself: give a Game without it")
    if game.total:
        if game.total != table.total:
            raise ValueError(f"the Game divides {game.total:g}, but the table has no such ballots")
        return game.mechanism, bounds, lie
    if isinstance(game.bounds, Within):
        if lie is not None:
            raise ValueError("the Game limits lies already, so leave out `max_lie`")
        return game.mechanism, bounds, game.bounds
    if game.bounds is not None and bounds is not None:
        raise ValueError("the Game has bounds already, so leave out `bounds`")
    return game.mechanism, bounds if game.bounds is None else game.bounds, lie


def _check_lie_on_yes_no(lie: Within, rules: list[Rule]) -> None:
    """Refuse a limit that would forbid the lies on Yes/No labels, and so give an all-clear."""
    if any(rule.choices for rule in rules):
        raise ValueError(
            "`max_lie` cannot apply where a report is Yes or No, since every lie is the same size."
            " Leave it out."
        )
    if lie.share:
        raise ValueError(
            "`max_lie` cannot be a share of a Yes/No label, since No is 0 and could never change."
            " Leave it out, or give an amount between 0 and 1."
        )


def _by_row(bounds: Bounds, table: Table) -> tuple[Array, Array]:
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
