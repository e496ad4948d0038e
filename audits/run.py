"""`audit`: from a table to what each rule makes of it."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..agents.checks import require_number, whole_number
from ..games import SolverError
from ..games.arrays import Indices
from ..games.bounds_words import bounds_words
from ..sim import Run
from ..sim.match import Match
from ..sim.profile import Profile
from ..sim.progress import Progress
from ..tables import Source, Table, Values, read_table
from ..tables.amounts import amount, lie_limit
from .computed import budgets
from .computed.candidates import candidates_for
from .computed.evidence import Options
from .computed.trial import play
from .computed.verdict import Examination, examine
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
        max_lie: Instead, how far a report may be from the truth: a share of the true value, such
            as "10%", or an amount in the label's units.
        fit_intercept: False fits through the origin. With one feature, that is a slope.
        advice: A guess at the constant, slope or choice, made without these reports.
        gamma: How little the advice is trusted.
        holdout: A share of the rows, such as "20%" or 0.2, to score a second game's fit on.
        seed: It decides who is strategic at each share, and which rows are held out.
        effort: Multiplies every budget.
    """
    seed = whole_number(seed, "`seed`", 0)
    require_number(effort, "`effort`", 0, open_=True)
    if bounds is not None and max_lie is not None:
        raise ValueError("give `bounds` or `max_lie`, not both")
    limits = bounds if max_lie is None else lie_limit(max_lie, "`max_lie`")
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
    rules = candidates_for(table, limits, fit_intercept, advice, gamma)
    table.check(rules[0].game)
    held = None if share is None else _held_rows(table, share, seed)
    allowed = bounds_words(rules[0].game, Match(rules[0].game, table.people).setting).clause

    order = np.arange(len(table.people))
    examined: dict[str, Examination] = {}
    with table.naming_causes(), Progress("rules", len(rules)) as progress:
        for rule in rules:
            first = not examined
            found = examine(
                rule, order, held, effort * (budgets.BASELINE_FACTOR if first else 1), seed
            )
            if first:  # Those who could gain most under it are tried first under the others.
                order = np.argsort(-found.gains, kind="stable")
            examined[rule.key] = found if first else found._replace(result=None)
            progress.show(len(examined))
    options = Options(allowed, 0 if held is None else len(held), seed, fit_intercept, advice, gamma)
    return Audit.of(table, examined, _replay(examined[rules[0].key].result, effort), options)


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


def _replay(result: Profile | None, effort: float) -> Run | None:
    """Play to look at, also where the equilibrium was solved without it."""
    if result is None or isinstance(result, Run):
        return result
    people = result.people
    try:
        return play(
            result.game, people, effort * budgets.REPLAY, budgets.compiled_round_work(people)
        )
    except SolverError:
        return None
