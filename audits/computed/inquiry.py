"""The course of an audit: every rule in turn, and a closer look at the baseline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...games import Huber, NoFit, SolverError, Within
from ...sim import Run, equilibrium
from ...sim.results.profile import Profile
from ...support.arrays import Array, Indices, frozen
from ...support.progress import Progress
from ...tables import Table
from ...tables.table import FrozenDict
from . import budgets
from .allowed_reports import AllowedReports
from .assessment import Assessment, assess
from .candidates import Candidate
from .evidence import agent_names
from .held_out import held_out
from .levels import with_levels
from .motives import ACCURATE, MOTIVES, SMALL_LIE, ByMotive, by_motive
from .trial import NOT_PLAYED, play_from_truth


@dataclass(frozen=True)
class Inquiry:
    """Assesses rules on `table`. The rows `held` are left out of a second game."""

    table: Table
    limits: AllowedReports
    held: Indices | None
    effort: float
    seed: int
    why_no_fit: Callable[[Table, Candidate, Assessment], str]

    @property
    def _baseline_effort(self) -> float:
        return self.effort * budgets.baseline_factor(len(self.table.rows))

    def evidence(self, candidates: list[Candidate], levels: bool) -> dict[str, Any]:
        """The fields of `Evidence`, but for the table and the options."""
        assessed, key = self._assess(candidates)
        base = assessed[key]
        arena, everyone = base.arena, base.everyone
        facts: dict[str, Any] = dict.fromkeys(("with_levels", "result", "play", "moved"))
        facts["by_motive"] = {}
        if arena and everyone:
            result = everyone.result or equilibrium(arena.candidate.game, arena.candidate.people)
            moved = np.abs(everyone.predictions - arena.predictions)
            facts = {
                "by_motive": FrozenDict(self._motives(base, self._baseline_effort)),
                "with_levels": with_levels(arena, self.effort) if levels else None,
                "result": result,
                "play": self._replay(result, key),
                "moved": frozen(np.where(moved > arena.tolerance, moved, 0.0)),
            }
        pairs = assessed.items()
        return facts | {
            "mechanisms": FrozenDict({name: found.verdict for name, found in pairs}),
            "baseline": key,
            "worst_if_accurate": base.worst,
            "tolerance": arena.tolerance if arena else 0.0,
            "_by_agent": self._by_agent(assessed, key),
            "_by_share": tuple({"mechanism": k} | row for k, f in pairs for row in f.by_share),
            "_by_lie": tuple({"mechanism": k} | row for k, f in pairs for row in f.by_lie),
        }

    def _assess(self, candidates: list[Candidate]) -> tuple[dict[str, Assessment], str]:
        """Each rule's assessment, and the baseline's key."""
        assessed: dict[str, Assessment] = {}
        names, order, baseline = agent_names(self.table), np.arange(len(self.table.people)), None
        with Progress("rules", len(candidates)) as progress:
            for candidate in candidates:
                effort = self.effort if baseline else self._baseline_effort
                found = assess(candidate, order, names, effort, self.seed, self.limits)
                if found.no_fit:
                    found.learn(reason=self.why_no_fit(self.table, candidate, found))
                if self.held is not None:
                    scored = held_out(candidate, self.held, effort * budgets.PLAY, self.seed)
                    found.learn(held_out=scored)
                if baseline:
                    found.arena = found.everyone = None  # a large table's would fill the memory
                elif found.verdict.status != NOT_PLAYED:
                    baseline, order = candidate.key, found.alone.order if found.alone else order
                elif candidate.key == "own":
                    raise ValueError(f"`mechanism` cannot be audited: {found.verdict.reason}")
                assessed[candidate.key] = found
                progress.show(len(assessed))
        return assessed, baseline or candidates[0].key

    def small_lies(self, candidate: Candidate) -> AllowedReports:
        """The limits under which motives are compared. A Yes or No has no small lie."""
        if self.limits.lie or not candidate.graded:
            return self.limits
        return replace(self.limits, lie=Within(SMALL_LIE))

    def _motives(self, base: Assessment, effort: float) -> dict[str, ByMotive]:
        arena, everyone, alone = base.arena, base.everyone, base.alone
        assert arena
        assert everyone
        assert alone
        candidate, known, found = arena.candidate, base.verdict, {}
        if (limits := self.small_lies(candidate)) is not self.limits:
            arena = arena.under(limits.game(candidate.game.mechanism, candidate.people.y))
        if limits is self.limits or known.strategyproof:
            shift = float(np.mean(everyone.predictions - arena.predictions))
            found[ACCURATE] = ByMotive(
                status=known.status,
                rmse=known.rmse,
                mae=known.mae,
                shift=shift,
                sampled_rows=known.sampled_rows,
                worst=base.worst,
            )
        names = agent_names(self.table)
        return {m: found.get(m) or by_motive(arena, m, alone.order, names, effort) for m in MOTIVES}

    def _by_agent(self, assessed: dict[str, Assessment], key: str) -> dict[str, Array]:
        unknown, base = np.full(len(self.table.people), np.nan), assessed[key]
        honest = here = unknown
        if (arena := base.arena) and base.everyone:
            honest, here = (each.each(arena.power) for each in (arena.honest, base.everyone.errors))
            here = np.where(np.abs(honest - here) <= arena.tolerance, honest, here)
        gains, harms = base.alone[:2] if base.alone else (unknown, unknown)
        columns = {"honest_error": honest, "error": here, "gain": honest - here}
        columns |= {"gain_alone": gains, "harm_alone": harms}
        for other, found in assessed.items():
            if other != key:
                columns[f"gain_alone_{other}"] = found.alone.gains if found.alone else unknown
        return {name: frozen(column) for name, column in columns.items()}

    def _replay(self, result: Profile, key: str) -> Run | None:
        """Play to look at, also where least squares was solved without it."""
        if isinstance(result, Run):
            return result
        people, work = result.people, self.effort * budgets.REPLAY
        round_work = budgets.compiled_round_work(people)
        if key != "ols":
            round_work = len(people) * budgets.fit_work(*people.x.shape)
            if 2 * round_work > budgets.REPLAY + work:
                return None
        try:
            return play_from_truth(result.game, people, work, round_work)
        except (NoFit, SolverError):
            return None


def huber_threshold(candidates: list[Candidate]) -> float | None:
    """The threshold of the rule "huber", if it is among `candidates`."""
    losses = (getattr(c.game.mechanism, "loss", None) for c in candidates if c.key == "huber")
    return next((loss.threshold for loss in losses if isinstance(loss, Huber)), None)
