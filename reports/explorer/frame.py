"""A state, solved by the engine: what to draw, and what to say of it."""

from contextlib import suppress
from typing import Any

import numpy as np

from ...agents import BestResponse, Exaggerate, Population
from ...games.mechanism import is_strategyproof
from ...scenarios import Scenario
from ...scenarios.files.timing import SCHEDULERS
from ...scenarios.files.writing import as_table, rows_table, scenario_text
from ...sim import NoDirectMethod, Run, Status, equilibrium
from ...sim.core.match import Match
from ...sim.core.responses import gaps, respond
from ...sim.results.profile import Profile
from ...support.arrays import Array
from ...support.figures import capitalised, figure
from ...support.interrupts import at_most
from .state import State

#: Play that has not settled is cut short after the first of these seconds, and all work after both.
PLAY_SECONDS, PATIENCE = 2.0, 30.0
_MOST_GAPS, _MOST_STATES = 30, 12
_SETTLED = Status.EQUILIBRIUM, Status.REST


class Frame:
    """All that is shown of a `state`. If there is no `result`, `problem` says why."""

    def __init__(self, state: State) -> None:
        self.state, self.settled = state, True
        self.result: Profile | None = None
        #: Places to draw, by name. NaN breaks a line.
        self.marks: dict[str, Any] = {}
        #: For each agent: 1 if it is better off than when all are honest, -1 if worse, and else 0.
        self.gains = np.zeros(len(state.people), dtype=int)
        #: Figures by name, and sentences, of which the first is the finding.
        self.figures: dict[str, str] = {}
        self.words = [""]
        self.problem = f"This took over {PATIENCE:g} seconds. Try fewer agents, or another rule."
        try:
            with at_most(PATIENCE):
                self.result, self.problem = self._solved(), ""
        except Exception as error:  # a user's rule may raise anything
            self.problem = f"This game has no result. {type(error).__name__}: {error}"
        if self.problem:
            self.marks, self.figures, self.words, self.settled = {}, {}, [""], True

    def scenario(self) -> str:
        """The scenario file that runs to the result."""
        assert self.result
        game, play, people = dict(self.state.game), dict(self._play), self.result.people
        if callable(game.get("bounds")):
            game["bounds"] = self.result.bounds
        play["scheduler"] = as_table(play.get("scheduler"), SCHEDULERS, people)
        return scenario_text(self.state.seed, population=rows_table(people), game=game, play=play)

    def _solved(self) -> Profile:
        state, people = self.state, self.state.people
        if state.mode == "liar":
            people = people.replace(strategy={state.agent: Exaggerate(shift=state.lie)})
        result, self._play = _result(state, people)
        gain = np.subtract(*result.costs)
        self.gains = np.sign(gain).astype(int) * (np.abs(gain) > result.cost_noise())
        self.settled = result.status in _SETTLED
        self._mark(result)
        self._describe(result)
        if state.mode == "liar":
            self._judge_liar(result)
        return result

    def _mark(self, result: Profile) -> None:
        state, match, cycle = self.state, result._match, getattr(result, "cycle", None)
        states = cycle.states[:_MOST_STATES] if cycle else []
        truth, told = state.places(result.people.y), state.places(result.reports)
        self.marks = {
            "reports": told[(told != truth).any(axis=1)],
            "lies": np.hstack([truth, told, truth * np.nan]),
            "honest": _fit(state, result.honest.predictions),
            "fit": _fit(state, result.outcome.predictions),
            "cycle": [
                _fit(state, match.setting.shaped(match.board(s).predictions())) for s in states
            ],
            "cycle reports": [*map(state.places, states)],
            "gaps": [],
        }
        if state.drawing != "ballots":
            lo, hi = (state.places(np.asarray(end)) for end in result.bounds)
            (left, low), (right, high) = np.clip([lo.min(0), hi.max(0)], *state.window).tolist()
            left, right = (left, right) if state.drawing == "plane" else state.window[:, 0]
            self.marks["allowed"] = [(left, low), (right, low), (right, high), (left, high)]
        if isinstance(result, Run) and state.mode == "play":
            rounds = [*range(0, result.rounds, 1 + result.rounds // _MOST_GAPS), result.rounds]
            for number, reports in zip(rounds, result.replay(rounds), strict=True):
                if reports is not None:
                    self.marks["gaps"].append((number, gaps(match, match.board(reports))[0].max()))

    def _describe(self, result: Profile) -> None:
        outcome, words = result.outcome, [result._finding(), result._headline() + "."]
        self.figures = {
            "ratio": _ratio(outcome.ratio),
            "if all were honest": _ratio(result.honest.ratio),
            "gain": str((self.gains > 0).sum()),
            "lose": str((self.gains < 0).sum()),
        }
        if result.status is Status.CYCLE:
            words.append(f"over the whole cycle, the ratio is {_ratio(result.average.ratio)}.")
        if is_strategyproof(result._match.guarantees):
            words.append("the rule is strategyproof here, though other equilibria may exist.")
        elif result.status is Status.EQUILIBRIUM and (result._one_of_many or result.searched):
            words.append(f"{result._others}.")
        if outcome.withheld:
            words.append(f"the ratio is withheld: {outcome.withheld}.")
        elif outcome.benchmark:
            words.append(f"the ratio is against the best {outcome.benchmark}.")
        words += f"rule: {result.game.mechanism.words}.", f"bounds: {result.bounds_words.line}."
        self.words = [*map(capitalised, words)]

    def _judge_liar(self, result: Profile) -> None:
        """Put the liar's cost beside those of its best response and of the truth."""
        state, people = self.state, self.state.people
        you = people.position(state.agent)
        match = Match(result.game, people.replace(strategy={state.agent: BestResponse()}))
        board = match.board(result.reports)
        best, reports = respond(match, board, you), board.reports.copy()
        reports[match.players.rows(you)] = best.report
        self.marks["best"] = state.places(match.setting.shaped(reports))[people.rows(you)]
        # Played like the lie and not solved, since the two ways may pick different equilibria.
        truthful = _result(state, people.replace(strategy={state.agent: Exaggerate()}))[0]
        cost, honest = result.costs[1][you], truthful.costs[1][you]
        doubt = result.cost_noise()[you] + truthful.cost_noise()[you]
        costs = {"your cost": cost, "with the truth": honest}
        name = "best response" if best.exact else "best found by search"
        costs[name] = match.costs.of_player(board, you, best.report)
        self.figures = {key: figure(c if abs(c) > doubt else 0, 3) for key, c in costs.items()}
        self.words[0] = "Your lie pays." if cost < honest else "Your lie backfires."
        if not (self.settled and truthful.status in _SETTLED):
            self.words[0] = "The others did not settle, so these costs are not final."
        elif not np.any(state.lie):
            self.words[0] = "You are telling the truth. Drag your dot to lie."
        elif abs(cost - honest) <= doubt:
            self.words[0] = "Your lie gains you nothing."
        self.words.insert(1, "Your best response is to the reports shown. Others may answer it.")


def _result(state: State, people: Population) -> tuple[Profile, dict[str, Any]]:
    """The direct equilibrium if it is wanted and known, or else play; with the `[play]` for it."""
    play = state.play | ({"start": None} if state.mode == "liar" else {})

    def scenario(**limits: Any) -> Scenario:
        return Scenario(people, state.game, play | limits, seed=state.seed)

    if state.mode != "play":
        with suppress(NoDirectMethod):
            found = equilibrium(scenario().plan().draw(0)[0], people, play["tol"])
            return found, {"method": "direct", "tol": play["tol"], "q": play["q"]}
    if state.rounds is not None:
        play |= {"max_rounds": state.rounds, "until_settled": False}
    elif isinstance(run := scenario(max_seconds=PLAY_SECONDS).run(), Run) and run.timed_out:
        play |= {"max_rounds": run.rounds + 1}  # whole rounds, so that a file can repeat them
    else:
        return run, play
    return scenario().run(), play


def _fit(state: State, predictions: Array) -> Array:
    """The places along a fit, from left to right, and then a break. For points there is one."""
    places = state.places(predictions)
    if state.drawing == "number":  # each agent's prediction spans its own lane
        half = np.array([0.5 / len(places), 0])
        places = np.hstack([places - half, places + half]).reshape(-1, 2)
    elif state.drawing == "line":
        places = places[places[:, 0].argsort()]
    return np.vstack([places[:1] if state.people.dimensions else places, [np.nan, np.nan]])


def _ratio(ratio: float | None) -> str:
    return "none" if ratio is None else "∞" if ratio == np.inf else f"{ratio:.3f}"
