"""A PettingZoo parallel environment, in which some agents are driven from outside."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..agents import Strategy, View
from ..agents.population import People, as_population
from ..games import Board, Game, Mechanism
from ..games.game import as_game
from ..support.arrays import Array, Indices, finite
from ..support.checks import as_tuple, whole_number
from .core.match import Match
from .play.records import TRACE_LIMIT
from .play.schedulers import AnyScheduler, Simultaneous
from .results.run import Run
from .simulator import Simulator

try:
    from gymnasium import spaces
    from pettingzoo import ParallelEnv
except ImportError as error:
    raise ImportError("the environment needs PettingZoo: pip install pettingzoo") from error

_ByAgent = dict[Hashable, Any]


class _Driven(Strategy):
    """Makes the reports that it is handed, by the agent's name."""

    def __init__(self) -> None:
        self.reports: _ByAgent = {}

    def __call__(self, view: View) -> Any:
        # The next action may be anything, which is a draw as far as the referee can know.
        view.rng_if(lambda: True)
        return view.allowed(self.reports[view.name])

    def __repr__(self) -> str:
        return "Driven()"


class _Episode(Simulator):
    """Plays a round at a time, without the cost of a `Run` for each."""

    def play_round(self) -> None:
        for piece in self._pieces(1, False, lambda: False, False):
            piece()

    @property
    def board(self) -> Board:
        return self._loop.board


class ReportingEnv(ParallelEnv):  # type: ignore[misc]
    """A game as a PettingZoo parallel environment, in which a step is one round.

    The agents named make the reports that you give. The rest keep their strategies.

    An action is the agent's report on each of its rows or coordinates, and one beyond the bounds
    is moved to them, or to the nearest ballot. In a game with `choices`, it is each report's
    position among them. An agent observes its labels, then its reports, then its predictions. Its
    reward is minus its cost.

    Args:
        game: The mechanism and the reports allowed, or a bare mechanism.
        people: All the agents, as a `Population` or a list of `Agent`.
        agents: The names of those who are driven from outside. By default all.
        max_rounds: The steps in an episode, after which it is truncated.
        scheduler: Who moves when. An action has no effect in a round that gives its agent no turn.
        start: The reports at the start of each episode. By default the truth.
        trace_limit: How many changed reports `result()` keeps.
        render_mode: Only None, since nothing is drawn. To see an episode, plot its `result()`.

    Example:
        >>> from bestreply import Game, LpRegression, Population
        >>> from bestreply.sim.environment import ReportingEnv
        >>> env = ReportingEnv(Game(LpRegression(), (0, 1)), Population([0.4, 0.5]), agents=[0])
        >>> observations, infos = env.reset(seed=0)
        >>> env.step({0: [0.1]})[0][0].round(6)  # the other has moved to 0.6
        array([0.4 , 0.1 , 0.35])
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "bestreply_v0", "render_modes": []}
    render_mode = None

    def __init__(
        self,
        game: Game | Mechanism,
        people: People,
        agents: Iterable[Hashable] | None = None,
        max_rounds: int = 100,
        scheduler: AnyScheduler = Simultaneous(),  # noqa: B008
        start: ArrayLike | None = None,
        trace_limit: int = TRACE_LIMIT,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise ValueError(f"render_mode must be None, not {render_mode!r}: nothing is drawn")
        game, people = as_game(game), as_population(people)
        self._max_rounds = whole_number(max_rounds, "max_rounds", 1)
        self._match = match = Match(game, people)
        if isinstance(agents, str):
            raise ValueError(f"agents must be a list: write [{agents!r}]")
        names = people.names.tolist() if agents is None else as_tuple(agents, "agents")
        positions = [people.position(name) for name in names]
        if not positions or len(set(positions)) < len(positions):
            raise ValueError(f"agents must name at least one agent, each once, not {agents!r}")
        self._positions = {people.names.item(k): k for k in positions}
        self._rows: dict[Hashable, Indices] = {
            name: match.by_row.rows(k) for name, k in self._positions.items()
        }
        self.possible_agents: list[Hashable] = list(self._positions)
        self.agents: list[Hashable] = []

        self._driven, strategies = _Driven(), list(people.strategies)
        for position in positions:
            strategies[position] = self._driven
        self._play = game, people.replace(strategy=strategies), scheduler, start
        self._episode = _Episode(*self._play, trace_limit=trace_limit)
        self._trace_limit, self._round, self._seeds = trace_limit, 0, np.random.default_rng()

        self.action_spaces = {name: self._actions(rows) for name, rows in self._rows.items()}
        self.observation_spaces = {
            name: spaces.Box(-np.inf, np.inf, (3 * len(rows),), np.float64)
            for name, rows in self._rows.items()
        }
        self.state_space = spaces.Box(match.setting.lo, match.setting.hi, dtype=np.float64)

    def _choices(self, rows: Indices) -> list[Array]:
        choices = self._match.setting.choices
        return [] if choices is None else [np.unique(choices[row]) for row in rows]

    def _actions(self, rows: Indices) -> Any:
        if not (counts := [len(each) for each in self._choices(rows)]):
            setting = self._match.setting
            return spaces.Box(setting.lo[rows], setting.hi[rows], dtype=np.float64)
        return spaces.Discrete(counts[0]) if len(rows) == 1 else spaces.MultiDiscrete(counts)

    def observation_space(self, agent: Hashable) -> Any:
        """A `Box` of the agent's labels, then its reports, then its predictions.

        Args:
            agent: Its name.
        """
        return self.observation_spaces[agent]

    def action_space(self, agent: Hashable) -> Any:
        """A `Box` of the agent's reports, or positions among the choices in ascending order.

        Args:
            agent: Its name.
        """
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[_ByAgent, _ByAgent]:
        """Begin an episode, with empty memories. Returns observations and infos, by agent.

        Args:
            seed: For the chance in this episode. By default it follows from the last seed, and if
                none was ever given it is unpredictable.
            options: Ignored.
        """
        if seed is None:
            seed = int(self._seeds.integers(2**63))
        else:
            self._seeds = np.random.default_rng(seed := whole_number(seed, "seed", 0))
        self._episode = _Episode(*self._play, seed, trace_limit=self._trace_limit)
        self.agents, self._round = list(self.possible_agents), 0
        return self._observations(), {name: {} for name in self.agents}

    def step(self, actions: Mapping[Hashable, Any]) -> tuple[_ByAgent, ...]:
        """Play a round. Returns observations, rewards, terminations, truncations and infos.

        Args:
            actions: A dict with an action for every driven agent, by name.
        """
        if not self.agents:
            raise ValueError("no episode is under way: call reset() first")
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions must be a dict by agent, not a {type(actions).__name__}")
        for name in actions.keys() ^ self._rows.keys():
            fault = "is not driven from outside" if name in actions else "has no action"
            raise ValueError(f"actions: agent {name!r} {fault}")
        self._driven.reports = {name: self._report(name, actions[name]) for name in self.agents}
        self._episode.play_round()
        self._round += 1
        names, over = self.agents, self._round >= self._max_rounds
        self.agents = [] if over else names
        costs = self._match.costs.of_all(self._episode.board)
        return (
            self._observations(),
            {name: 0.0 - costs.item(self._positions[name]) for name in names},
            dict.fromkeys(names, False),
            dict.fromkeys(names, over),
            {name: {} for name in names},
        )

    def _report(self, name: Hashable, action: Any) -> Array:
        what, rows = f"the action of agent {name!r}", self._rows[name]
        values = finite(np.atleast_1d(action), what).ravel()
        if len(values) != len(rows):
            raise ValueError(f"{what} has {len(values):,} numbers, but needs {len(rows):,}")
        if not (choices := self._choices(rows)):
            return values
        pairs = list(zip(values.tolist(), choices, strict=True))
        if any(value not in range(len(each)) for value, each in pairs):
            raise ValueError(f"{what} must be in {self.action_spaces[name]}, not {action!r}")
        return np.array([each[int(value)] for value, each in pairs])

    def _observations(self) -> _ByAgent:
        board = self._episode.board
        seen = np.array([self._match.setting.y, board.reports, board.predictions()])
        return {name: seen[:, rows].ravel() for name, rows in self._rows.items()}

    def state(self) -> Array:
        """Every agent's standing reports."""
        return self._episode.reports.ravel()

    def result(self) -> Run:
        """The episode so far as a `Run`, with its regret, history and certificate."""
        return self._episode.result()


#: The name by which PettingZoo's users know an environment's constructor.
parallel_env = ReportingEnv
