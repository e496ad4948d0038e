"""The course of an audit: which games are played, each for a row of the table of games."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..agents import Population
from ..games import Impartial, NoFit, SolverError
from ..games.mechanism import is_strategyproof
from ..games.models import possible_models, weighing
from ..sim import Status, influence
from ..sim.analysis.published import is_monotone
from ..sim.results.statistics import ERROR, Row
from ..support.arrays import Indices, Mask
from ..tables import Table
from .games import NOT_PLAYED, PLAY, Allowance, Arena, Errors, Trial, draw_rows
from .rules import Method, Rule, agent_names, is_exact, is_yes_no, spread, why_no_fit
from .search import Alone, GroupSearch, each_alone

#: The work for trying each agent alone, for the worst group, and for each curve, at an effort of 1.
_ALONE, _GROUPS, _CURVES = 0.5, 0.2, 0.1
#: The further work for the worst group under a rule that would be advised.
_ADVISED = 2.0
#: The strategic shares and the limits on lies of the two curves, and the most draws of a share.
_SHARES, _LIES, _MOST_DRAWS = (0.1, 0.25, 0.5, 0.75), (0.01, 0.05, 0.1, 0.25, 0.5, 1.0), 20
#: For a level for each agent, a larger table is sampled down to about this many agents and rows.
_MOST_LEVELS, _MOST_ROWS = 60, 20_000
#: Outliers are at most this many rows, and leave at least this many.
_MOST_OUTLIERS, _FEWEST_LEFT = 10, 7
#: A row is far out if its error is this many times the typical error of the rest.
_FAR = 5


@dataclass
class Assessment:
    """What lies behind a rule's rows of the table, as far as its assessment got."""

    #: The row of the game with everyone strategic.
    row: Row
    arena: Arena | None = None
    everyone: Trial | None = None
    worst: Trial | None = None
    alone: Alone | None = None


@dataclass
class Inquiry:
    """Assesses rules on `table`, and gathers a row for each game in `games`."""

    table: Table
    seed: int
    games: list[Row] = field(default_factory=list)
    #: The baseline's assessment, once there is one. Its agents and worst group are tried first.
    base: Assessment | None = None
    #: By key, the other rules' searches that are quick enough to take further.
    searches: dict[str, tuple[GroupSearch, Alone, Row]] = field(default_factory=dict)

    def assess(self, rule: Rule, motive: str, effort: float, variant: str) -> Assessment:
        """Add the games in which nobody, everyone and the worst group have the motive."""
        place = {"mechanism": rule.key, "motive": motive, "variant": variant}
        found = Assessment(place | {"group": "all", "status": NOT_PLAYED})
        self.games.append(row := found.row)
        try:
            arena = Arena(rule, motive, effort, self.seed)
            people, honest = rule.people, arena.cells(arena.honest)
            if people.items is None and people.x.shape[1] and is_exact(people.y, honest["rmse"]):
                row["reason"] = "it fits every row exactly, which leaves no error to bend"
                return found
            found.arena = arena
            row |= _facts(arena)
            self.games.append(place | {"group": "honest"} | honest)
            self._strategic(found, arena, place)
        except NoFit as error:
            row["reason"] = why_no_fit(self.table, rule.key, error)
        except SolverError as error:
            row |= {"status": ERROR, "error": str(error)}
        return found

    def _strategic(self, found: Assessment, arena: Arena, place: Row) -> None:
        row, effort, agents = found.row, arena.effort, len(arena.everyone)
        y, proved = arena.match.setting.y, found.row["strategyproof"]
        try:
            everyone = found.everyone = (
                arena.score(arena.everyone, y)
                if proved
                else arena.trial(arena.everyone, effort * PLAY)
            )
        except NoFit:
            everyone, row["reason"] = None, "no fit exists once every agent lies"
        each = max(effort * _GROUPS, min(everyone.work if everyone else 0, effort * PLAY / 8))
        # An agent for each row makes the most groups, so that search is given longest.
        many = 3 if arena.match.setting.row_each and not self.base else 1
        search = GroupSearch(arena, each)
        if everyone:
            search.note(everyone)
        alone = Alone(np.zeros(agents), np.zeros(agents), y)
        if not proved:
            order, hints = self._leads(agents)
            alone = each_alone(arena, order, Allowance(effort * _ALONE))
            if everyone and place["variant"] == "main":
                self._curves(arena, everyone, search, place)
            search.explore(alone, hints, many * effort * _GROUPS)
        exact = proved or _is_exact(arena, everyone)
        tried = int(np.isfinite(alone.gains).sum())
        row |= {"exact": exact, "best_gain": float(np.nanmax(alone.gains)), "agents_tried": tried}
        row |= {"gain_is_lower_bound": not (exact and tried == agents)}
        if everyone:
            row |= arena.cells(everyone) | {"tied": row["tied"] or everyone.result.outcome.tied}
        if search.worst:
            cells = search.cells(agent_names(self.table, arena.people), alone)
            self.games.append(worst := place | {"group": "worst"} | cells)
            other = self.base and place["variant"] == "main" and not proved
            if other and search.work <= effort * PLAY / 8:
                self.searches[arena.rule.key] = search, alone, worst
        found.alone, found.worst = alone, search.worst

    def search_longer(self, key: str, effort: float) -> None:
        """Take one of the `searches` further, and amend its worst case."""
        search, alone, worst = self.searches.pop(key)
        search.explore(alone, [], effort * _ADVISED)
        worst |= search.cells(agent_names(self.table), alone)

    def _leads(self, agents: int) -> tuple[Indices, list[Mask]]:
        """The order in which to try agents, and groups to try first, from the baseline's search."""
        base = self.base
        if base and base.alone and base.worst and len(base.worst.strategic) == agents:
            return base.alone.order, [base.worst.strategic]
        return np.arange(agents), []

    def _curves(self, arena: Arena, everyone: Trial, search: GroupSearch, place: Row) -> None:
        """If games are quick, add those of random groups, and of all under limits on lies.

        Within a draw, a larger share contains every agent of a smaller one.
        """
        work, agents = arena.effort * _CURVES, len(arena.everyone)
        if everyone.status != Status.EQUILIBRIUM or everyone.sample is not None:
            return
        if everyone.work > work / 3:
            return

        def add(arena: Arena, liars: Mask, **where: object) -> float:
            try:
                trial = arena.trial(liars, work)
            except (NoFit, SolverError):
                self.games.append(place | where | {"status": ERROR})
                return everyone.work
            if "share" in where:
                search.note(trial)
            self.games.append(place | where | arena.cells(trial))
            return 2e-3 + trial.work

        counts = sorted({round(share * agents) for share in _SHARES} - {0, agents})
        budget = Allowance(work)
        for draw in range(1, _MOST_DRAWS + 1):
            dealt = np.random.default_rng(self.seed * _MOST_DRAWS + draw).permutation(agents)
            for count in counts:
                group = np.isin(np.arange(agents), dealt[:count])
                budget.left -= add(arena, group, group="drawn", share=count / agents)
            if not budget.allows((work - budget.left) / draw):
                break
        for size in () if self.table.total or is_yes_no(arena.people.y) else _LIES:
            if size <= (arena.rule.limits.share or 1):
                narrow = Arena(arena.rule.narrowed(size), arena.motive, arena.effort, self.seed)
                add(narrow, arena.everyone, group="all", variant="limit", max_lie=size)

    def with_levels(self, rule: Rule, effort: float) -> None:
        """Add the games of `rule` with a level for each agent, who wants accuracy."""
        whole = rule.people
        agents = min(len(whole), _MOST_LEVELS)
        share = min(_MOST_ROWS / (agents * whole.sizes.mean()), 1.0)
        if sampled := agents < len(whole) or share < 1:
            rule = rule.on_rows(draw_rows(whole, agents, share, self.seed))
        people = rule.people
        x = np.column_stack([people.x, people.owner[:, None] == np.arange(1, agents)])
        row = self.assess(rule.on_features(x), "accurate", effort, "levels").row
        row["table_rows"] = len(people.y) if sampled else None

    def held_out(self, rule: Rule, motive: str, effort: float, held: Indices) -> None:
        """Add the games of `rule` on all rows but those `held`, scored on those."""
        place = {"mechanism": rule.key, "motive": motive, "variant": "held_out"}
        self.games.append(row := place | {"group": "all", "status": NOT_PLAYED})
        part = rule.on_rows(np.setdiff1d(np.arange(len(rule.people.y)), held))
        unseen = rule.people.take(held)
        try:
            if isinstance(rule.mechanism, Impartial):
                if len(unseen) * part.fit_work <= effort * PLAY:
                    errors = _impartial_errors(rule.mechanism, part.people, unseen)
                    self.games.append(place | {"group": "honest"} | errors)
                    row |= errors | {"status": str(Status.EQUILIBRIUM)}
                return
            arena = Arena(part, motive, effort, self.seed)
            self.games.append(place | {"group": "honest"} | _scored(arena.honest, unseen))
            if (trial := arena.trial(arena.everyone, effort * PLAY)).sample is None:
                row |= _scored(trial, unseen) | {"status": trial.status}
        except NoFit:
            pass
        except SolverError:
            row["status"] = ERROR


def _facts(arena: Arena) -> Row:
    """What holds of a rule on this table, whoever lies."""
    outcome, setting, people = arena.honest.result.outcome, arena.match.setting, arena.people
    could_vary = bool(np.ptp(setting.x, axis=0).any() and np.ptp(setting.y))
    impartial = isinstance(arena.rule.mechanism, Impartial)
    varies = np.ptp(setting.y) and not people.dimensions
    rmse = arena.honest.errors.overall(2)
    return {
        "loss": "squared" if arena.power == 2 else "absolute",
        "ratio_of": outcome.risk_name,
        "r_squared": float(1 - (rmse / spread(people.y, people)) ** 2) if varies else None,
        "tied": outcome.tied,
        "flat": could_vary and bool(np.ptp(outcome.predictions) <= 1e-5 * setting.y.std()),
        "bounds": (float(setting.lo.min()), float(setting.hi.max())),
        "strategyproof": is_strategyproof(outcome.guarantees) and (impartial or not arena.sign),
        "guarantees": outcome.guarantees,
    }


def _is_exact(arena: Arena, everyone: Trial | None) -> bool:
    """Whether the lies are proved best, and not just found by search or taken to be bounds."""
    if arena.sign:
        return arena.board.linear is not None or is_monotone(arena.match)
    if everyone is None or arena.rule.method is not Method.EXACT:
        return False
    return everyone.status != Status.EQUILIBRIUM or everyone.result.certificate.exact


def _scored(trial: Trial, unseen: Population) -> Row:
    models = possible_models(trial.result.model)
    return Errors.of(
        [(p, np.ravel(model.predict(unseen.x))) for p, model in models], unseen
    ).cells()


def _impartial_errors(rule: Impartial, people: Population, unseen: Population) -> Row:
    """Each agent's held rows are predicted without its other rows, which takes a fit of its own."""
    predictions = np.empty(len(unseen.y))
    for agent, name in enumerate(unseen.names.tolist()):
        rest, rows = people.take(people.names[people.owner] != name), unseen.rows(agent)
        model = rule.mechanism.fit(rest.x, rest.y, rest.owner, **weighing(rest.sample_weight))
        predictions[rows] = model.predict(unseen.x[rows])
    return Errors.of([(1.0, predictions)], unseen).cells()


def reach(table: Table, arena: Arena, worst: Trial) -> list[Row]:
    """How far 1 to 3 agents can move one published figure, by `influence`.

    That is the item which one agent can move furthest, or else what moves most in the `worst` case.
    """
    game, people, setting = arena.rule.game, arena.people, arena.match.setting
    if np.isinf(setting.hi - setting.lo).any():
        return []
    moves = np.abs(worst.predictions - arena.honest.predictions)
    row = int((moves >= moves.max() - arena.tolerance).argmax())
    fits = int(np.clip(arena.effort * _GROUPS / 12 / arena.rule.fit_work, 10, 2000))
    ask: dict[str, Any] = {"agents": min(3, len(people)), "fits": fits}
    means: Any = None
    name: object
    if people.dimensions:
        name, ask["coordinate"] = table.columns[row], row
    elif people.items is None:
        name, ask["row"] = table.rows.item(row), row
    else:
        name = people.items.item(int(people.x[row, 0]))
        if game.mechanism.separable:
            items = influence(game, people, item=name, **ask).by_item
            alone = items[items["agents"] == 1]
            sizes = alone[["up", "down"]].abs().max(axis=1).to_numpy()
            name = alone["item"].tolist()[(sizes >= sizes.max() - arena.tolerance).argmax()]
            means = items.groupby("agents")[["up", "down"]].mean().add_prefix("mean_")
        ask["item"] = name
    with suppress(SolverError):
        found = influence(game, people, **ask)
        rows: list[Row] = found.to_dict()["table"]
        for each in rows:
            each |= {} if means is None else means.loc[each["agents"]].to_dict()
            for key in () if table.agent else ("who_up", "who_down"):
                each[key] = tuple(table.rows[list(each[key])].tolist())
        about = {"mechanism": arena.rule.key, "figure": name, "honest": found.honest}
        return [about | each for each in rows]
    return []


def outliers(arena: Arena) -> Indices:
    """The few rows, if any, that lie far beyond the other labels, or make up most of the error."""
    people = arena.people
    kept = np.arange(len(people.y))
    most = min(_MOST_OUTLIERS, len(kept) // 3, len(kept) - _FEWEST_LEFT)
    if people.dimensions or is_yes_no(people.y):
        return kept[:0]
    with suppress(NoFit, SolverError):
        while most > 0 and len(far := _beyond(arena, most) or _dominant(arena, most)):
            rest, most = np.delete(kept, far), most - len(far)
            arena = Arena(
                arena.rule.on_rows(np.delete(np.arange(len(kept)), far)), "accurate", 1, 0
            )
            kept = rest
    return np.setdiff1d(np.arange(len(people.y)), kept)


def _beyond(arena: Arena, most: int) -> list[int]:
    """The most rows that each lie further from the other labels than those span."""
    y = arena.people.y
    order = np.argsort(-np.abs(y - np.median(y)), kind="stable")
    for count in range(most, 0, -1):
        far, lo, hi = y[order[:count]], y[order[count:]].min(), y[order[count:]].max()
        if np.maximum(lo - far, far - hi).min() > 1.001 * (hi - lo) > 0:
            return list(order[:count].tolist())
    return []


def _dominant(arena: Arena, most: int) -> list[int]:
    """The fewest rows that make up most of the squared error, if each is far out."""
    weight, squares = arena.people.weight, (arena.people.y - arena.honest.predictions) ** 2
    order = np.argsort(-weight * squares, kind="stable")
    sums = np.cumsum((weight * squares)[order])
    far, rest = np.split(order, [np.searchsorted(sums, sums[-1] / 2, "right") + 1])
    if len(far) > most or arena.error(arena.honest) <= arena.tolerance:
        return []
    typical = np.average(squares[rest], weights=weight[rest])
    return list(far.tolist()) if squares[far].min() > _FAR**2 * typical else []
