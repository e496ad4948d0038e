"""Assessing one rule: its errors with and without strategic reports, and who could gain."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...games import NoFit, SolverError
from ...games.mechanism import is_strategyproof
from ...sim import Run, Status
from ...sim.core.outcome import outcome_of
from ...sim.results.statistics import ERROR, Row
from ...support.arrays import Indices
from . import budgets
from .allowed_reports import AllowedReports
from .alone import Alone, each_alone
from .candidates import Candidate, Method
from .curves import by_lie, by_share
from .lies import SimpleLiar
from .model_check import is_exact
from .trial import NOT_PLAYED, Arena, Trial, loss_power
from .verdict import Verdict
from .worst import GroupSearch, Worst


@dataclass
class Assessment:
    """A verdict with the detail behind it, as far as the assessment got."""

    verdict: Verdict
    arena: Arena | None = None
    everyone: Trial | None = None
    alone: Alone | None = None
    worst: Worst | None = None
    no_fit: NoFit | None = None
    by_share: list[Row] = field(default_factory=list)
    by_lie: list[Row] = field(default_factory=list)

    def learn(self, **facts: object) -> None:
        """Add to the verdict."""
        self.verdict = replace(self.verdict, **facts)  # type: ignore[arg-type]


def assess(
    candidate: Candidate,
    order: Indices,
    names: np.ndarray,
    effort: float,
    seed: int,
    curves: AllowedReports | None = None,
) -> Assessment:
    """Assess `candidate`, trying agents in `order`. `curves` are drawn within the limits given."""
    loss = "squared" if loss_power(candidate.game) == 2 else "absolute"
    found = Assessment(Verdict(name=candidate.name, status=NOT_PLAYED, loss=loss))
    try:
        arena = Arena(candidate, seed)
        if (
            candidate.people.items is None
            and candidate.people.x.shape[1]
            and is_exact(candidate.people.y, arena.honest.overall(2))
        ):
            found.learn(reason="it fits every row exactly, which leaves no error to bend")
            return found
        _honest(found, arena)
        _strategic(found, arena, order, names, effort, curves)
    except NoFit as error:
        found.no_fit = error.with_traceback(None)
        found.learn(status=NOT_PLAYED, reason=str(error))
    except SolverError as error:
        found.learn(status=ERROR, error=str(error))
    return found


def _honest(found: Assessment, arena: Arena) -> None:
    outcome, setting = outcome_of(arena.match, arena.board), arena.match.setting
    could_vary = bool(np.ptp(setting.x, axis=0).any() and np.ptp(setting.y))
    found.arena = arena
    found.learn(
        honest_ratio=outcome.ratio,
        ratio_of=outcome.risk_name,
        honest_rmse=arena.honest.overall(2),
        honest_mae=arena.honest.overall(1),
        tied=outcome.tied,
        flat=could_vary and bool(np.ptp(arena.predictions) <= 1e-5 * setting.y.std()),
        bounds=(float(setting.lo.min()), float(setting.hi.max())),
        strategyproof=is_strategyproof(outcome.guarantees),
        guarantees=outcome.guarantees,
    )


def _strategic(
    found: Assessment,
    arena: Arena,
    order: Indices,
    names: np.ndarray,
    effort: float,
    curves: AllowedReports | None,
) -> None:
    candidate, known = arena.candidate, found.verdict
    agents, y = len(candidate.people), candidate.people.y
    if known.strategyproof:
        found.alone = Alone(np.zeros(agents), np.zeros(agents), y)
        everyone = Trial(arena.everyone, arena.honest, arena.predictions, y, 0.0)
        (search := GroupSearch(arena, lambda _: everyone)).note(everyone)
        found.learn(ratio=known.honest_ratio, exact=True)
    else:
        everyone = arena.play(arena.everyone, effort * budgets.PLAY)
        search, found.alone = search_for_accuracy(arena, everyone, order, effort)
        result, work = everyone.result, effort * budgets.CURVES
        assert result is not None
        settled = everyone.status == Status.EQUILIBRIUM
        found.learn(
            ratio=arena.ratio(everyone),
            rounds=result.rounds if isinstance(result, Run) else None,
            exact=candidate.method is Method.EXACT and (not settled or result.certificate.exact),
            which_equilibrium=everyone.which_equilibrium,
            simple_lies=SimpleLiar() in result.people.strategies.kinds,
            tied=known.tied or result.outcome.tied,
            sampled_rows=None if everyone.sample is None else len(everyone.sample),
        )
        if curves and settled and everyone.sample is None and everyone.work <= work / 4:
            found.by_share = by_share(arena, everyone, search, work)
            found.by_lie = by_lie(arena, curves, work) if candidate.graded else []
    found.everyone, found.worst = everyone, search.result(names)
    assert found.worst is not None
    tried = int(np.isfinite(found.alone.gains).sum())
    found.learn(
        status=everyone.status,
        rmse=everyone.errors.overall(2),
        mae=everyone.errors.overall(1),
        worst_rmse=found.worst.rmse,
        worst_mae=found.worst.mae,
        worst_status=found.worst.status,
        best_gain=float(np.nanmax(found.alone.gains)),
        agents_tried=tried,
        gain_is_lower_bound=not (found.verdict.exact and tried == agents),
    )


def search_for_accuracy(
    arena: Arena, everyone: Trial, order: Indices, effort: float
) -> tuple[GroupSearch, Alone]:
    """Search for the worst case among agents who want accuracy: all, each alone, and groups."""
    work = effort * budgets.GROUPS
    each = max(work / 4, min(everyone.work, effort * budgets.PLAY / 8))
    search = GroupSearch(arena, lambda group: arena.play(group, each))
    search.note(everyone)
    alone = each_alone(arena, order, budgets.Allowance(effort * budgets.ALONE))
    if arena.error() + np.nanmax(alone.harms) > arena.error(everyone):
        search.note(arena.lone_lie(int(np.nanargmax(alone.harms)), alone.reports))
    search.explore(alone.order, budgets.Allowance(work), at_least=2)
    return search, alone
