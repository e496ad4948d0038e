"""A scenario: the same value whether it is written in Python or in a TOML file."""

import os
import reprlib
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import resources
from pathlib import Path
from typing import Any

from ...agents.population import People, is_people
from ...games import Game, Mechanism
from ...games.game import as_game
from ...sim import Run, Solution
from ...sim.core.match import Match
from ...support.checks import whole_number
from ...support.figures import counted
from ...support.printout import Facts, Part, Printable, Printout
from ...tables import Table
from ..evolution.contest import REPLICATIONS, Terms
from ..keys import copied, dotted, nearest
from ..sweeps.grid import GridPoint, checked_axes, label_of, points
from ..sweeps.work import Point, Work
from ..sweeps.workers import Job, one_thread
from .behaviour import checked_terms
from .game import keys_of
from .plan import Plan
from .values import Place, keyed, typed, with_value
from .yardstick import on_one_yardstick

MAX_BYTES = 20_000_000
_TABLES = ("population", "game", "play", "events")
_KEYS = ("description", "seed", "replications", *_TABLES, "sweep", "evolution")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Scenario(Printable):
    """Who plays, under which rule, and how: a scenario file, as a Python value.

    The arguments are the file's tables and keys. Where a file names a kind, Python may also give a
    ready object, or a class of your own as the `kind`. Every grid point is checked at once, and
    any table of data is read.

    Args:
        population: The keys of `[population]`, a `Population`, a list of `Agent`, or a function
            that returns one, which is passed `seed` if it takes that. The key `source` may also be
            any of those. By default, `synthetic()`.
        game: The keys of `[game]`, a `Game` or a mechanism. By default least squares, within the
            labels' range.
        play: The keys of `[play]`. By default, agents take turns until play settles.
        events: The tables of `[[events]]`.
        sweep: A list of values for each dotted key to vary, such as `{"game.p": [2, 3]}`.
        seed: The seed of the population, the deal of strategies, graphs and play.
        replications: Runs at each grid point, by default 1. With `evolution`, deals at each mix,
            by default 200.
        description: A line for the printout, and the title of the page.
        evolution: The keys of `[evolution]`, if strategies are to compete.
        folder: Where the paths of tables start from.

    Raises:
        ValueError: For an unknown key, a wrong value, or a key that would be ignored.

    Example:
        >>> from bestreply import Scenario
        >>> scenario = Scenario({"source": "rows", "y": [0.4, 0.5]}, {"bounds": [0, 1]})
        >>> scenario.run().reports
        array([0., 1.])
    """

    description: str
    seed: int
    replications: int
    #: Each grid point, with its checked plan. A scenario with no sweep has one.
    grid: tuple[tuple[GridPoint, Plan], ...]
    #: The checked `[evolution]`, if strategies are to compete.
    evolution: Terms | None
    _data: dict[str, Any]
    _place: Place

    def __init__(
        self,
        population: Mapping[str, Any] | People | Callable[..., People] | None = None,
        game: Mapping[str, Any] | Game | Mechanism | Callable[..., Any] | None = None,
        play: Mapping[str, Any] | None = None,
        events: Sequence[Any] = (),
        sweep: Mapping[str, Any] | None = None,
        seed: int = 0,
        replications: int | None = None,
        description: str = "",
        *,
        evolution: Mapping[str, Any] | None = None,
        folder: str | os.PathLike[str] = ".",
    ) -> None:
        place = Place(folder=Path(folder))
        if is_people(population) or callable(population):
            population = {"source": population}
        if isinstance(game, Game) or hasattr(game, "fit") or callable(game):
            ready = as_game(game)
            game = keys_of(ready)
            if ready.q is not None:
                play = {"q": ready.q} | keyed({} if play is None else play, place / "play")
        given = zip(_TABLES, (population, game, play, events), strict=True)
        data: dict[str, Any] = {key: {} if table is None else copied(table) for key, table in given}
        section = None
        if evolution is not None:
            data["evolution"] = copied(evolution)
            section = checked_terms(data["evolution"], place / "evolution")
        if replications is None:
            replications = REPLICATIONS if section else 1
        vars(self).update(
            evolution=section,
            description=typed(description, str, place / "description"),
            seed=whole_number(seed, "seed", 0),
            replications=whole_number(replications, "replications", 1),
            _place=place,
        )
        axes = swept_keys(checked_axes({} if sweep is None else sweep, self.replications))
        vars(self)["_data"] = data | {"sweep": axes}
        vars(self)["grid"] = tuple((point, self._plan(point)) for point in points(axes))
        if section:
            self._refuse_beside_evolution()

    def _refuse_beside_evolution(self) -> None:
        plan = self.grid[0][1]
        for key in ("strategic", "strategy", "mix"):
            if getattr(plan.population, key) is not None:
                raise ValueError(
                    f"population.{key} would be ignored: [evolution] deals out the strategies"
                )
        if plan.population.held_out:
            raise ValueError("population.held_out would be ignored: [evolution] scores no rule")
        for key in ("sweep", "events"):
            if self._data[key]:
                raise ValueError(f"give {key} or evolution, not both")

    def refuse_evolution(self) -> None:
        """Refuse to treat a contest of strategies as one game or a sweep."""
        if self.evolution:
            raise ValueError(
                "this scenario has an [evolution] table: use `bestreply run`, or evolve_scenario"
            )

    def _plan(self, point: GridPoint) -> Plan:
        data = self._data
        try:
            for key in sorted(point.values):  # a table comes before the keys inside it
                data = with_value(data, key.split("."), point.values[key], self._place)
            plan = Plan.check(data, self._place)
            plan.rehearse(plan.seed(self.seed, 0))
        except ValueError as error:
            if not point.labels:
                raise
            at = ", ".join(f"{key} = {label}" for key, label in point.labels.items())
            raise ValueError(f"{error} (At the grid point {at}.)") from error
        return plan

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> "Scenario":
        """Read a scenario file, or take a built-in scenario.

        Args:
            source: A TOML file's path, or a name that `bestreply list` shows. For a file that has
                a built-in's name, write "./NAME".
        """
        known, path = builtin_scenarios(), Path(os.path.expanduser(source))
        if isinstance(source, str) and source in known:
            return cls._parse(known[source], Path())
        if not os.path.exists(path):
            raise ValueError(
                f"{source} is neither a file nor a built-in scenario.{nearest(source, known)}"
                " `bestreply list` shows those."
            )
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise ValueError(f"a scenario file may hold at most {MAX_BYTES:,} bytes")
            return cls._parse(content.decode("utf-8-sig"), path.parent)
        except OSError as error:
            raise ValueError(f"cannot read {source}: {error.strerror or error}.") from None
        except UnicodeDecodeError:
            raise ValueError(f"{source} is not UTF-8 text, as TOML is. Save it as UTF-8.") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ValueError(f"{source} is not valid TOML: {error}") from None
        except ValueError as error:
            raise ValueError(f"{source}: {error}") from error

    @classmethod
    def _parse(cls, text: str, folder: Path) -> "Scenario":
        data = keyed(tomllib.loads(text), Place())
        if not data:
            raise ValueError("it is empty. `bestreply show tug-of-war` prints one to start from.")
        for key in data:
            if key not in _KEYS:
                raise ValueError(
                    f"{key} is not a known key.{nearest(key, _KEYS)}"
                    f" At the top of a scenario, the keys are: {', '.join(_KEYS)}."
                )
        return cls(**data, folder=folder)

    @property
    def axes(self) -> tuple[str, ...]:
        """The swept keys."""
        return tuple(self._data["sweep"])

    @cached_property
    def plans(self) -> tuple[Plan, ...]:
        """The plan of each grid point, with all mechanisms scored on one yardstick."""
        return self._scored(self.grid)

    def _scored(self, grid: Sequence[tuple[GridPoint, Plan]]) -> tuple[Plan, ...]:
        plans, keys = [plan for _, plan in grid], grid[0][0].labels
        sources = any(plan.population.brings_game for plan in plans)
        tables = ("game", "events", *["population"] * sources)
        if any(key.startswith(tables) for key in keys):
            plans = on_one_yardstick(plans, self.seed, "game.mechanism" in keys)
        return tuple(plans)

    @property
    def is_sweep(self) -> bool:
        """Whether it asks for a table of runs, rather than for one run."""
        return bool(self.axes or self.replications > 1 or self.grid[0][1].population.held_out)

    @property
    def tables(self) -> tuple[Table, ...]:
        """Each `Table` of data that was read."""
        return tuple(self._place.tables.values())

    def as_dict(self) -> dict[str, Any]:
        """A copy of the arguments that make this scenario."""
        top = {"description": self.description, "seed": self.seed}
        return top | {"replications": self.replications} | copied(self._data)  # type: ignore[no-any-return]

    def replace(
        self,
        sweep: Mapping[str, Any] | None = None,
        replications: int | None = None,
        seed: int | None = None,
    ) -> "Scenario":
        """A copy that sweeps more keys, or has other replications or another seed.

        Args:
            sweep: Axes to add. One that the scenario has already gets the new values.
            replications: Runs at each grid point. By default, as before.
            seed: By default, as before.
        """
        changes: dict[str, Any] = {"replications": replications, "seed": seed}
        if sweep is not None:
            changes["sweep"] = self._data["sweep"] | swept_keys(checked_axes(sweep, 1))
        if not (changes := {key: value for key, value in changes.items() if value is not None}):
            return self
        return Scenario(**self.as_dict() | changes, folder=self._place.folder)

    def plan(self, at: Mapping[str, Any] | None = None) -> Plan:
        """The checked settings of one grid point.

        Args:
            at: The value of each swept key, as the table of runs shows it.
        """
        self.refuse_evolution()
        wanted = swept_keys(at or {})
        for key in wanted:
            if key not in self.axes:
                swept = ", ".join(self.axes) or "none"
                raise ValueError(f"{key} is not swept.{nearest(key, self.axes)} The axes: {swept}.")
        left = [(point, plan) for (point, _), plan in zip(self.grid, self.plans, strict=True)]
        for key in self.axes:
            options = list(dict.fromkeys(point.labels[key] for point, _ in left))
            offered = ", ".join(map(str, options[:30]))
            if key not in wanted and len(options) > 1:
                raise ValueError(f"choose a value of {key}: one of {offered}")
            left = [
                pair for pair in left if _same(pair[0].labels[key], wanted.get(key, options[0]))
            ]
            if not left:
                raise ValueError(
                    f"{key} takes the values {offered}; not {reprlib.repr(wanted[key])}"
                )
        return left[0][1]

    def run(self, at: Mapping[str, Any] | None = None, replication: int = 0) -> Run | Solution:
        """Make one run, with its full trace. To make all the runs of a sweep, use `sweep`.

        Args:
            at: For a sweep, the value of each swept key, as the table of runs shows it.
            replication: Which replication to run, from 0.

        Returns:
            A `Run`, or a `Solution` if `play.method` is "direct".
        """
        replication = whole_number(replication, "replication", 0)
        with one_thread() if self.is_sweep else nullcontext():
            plan = self.plan(at)
            return plan.run(plan.seed(self.seed, replication))

    def _work(
        self,
        axes: Mapping[str, Any] | None = None,
        replications: int | None = None,
        seed: int | None = None,
    ) -> Work:
        """What `sweep` runs, with the changes that `replace` takes."""
        self.refuse_evolution()
        swept = self.replace(axes, replications, seed)
        return swept._work_of(swept.grid, swept.plans)

    def _work_at(self, points: Sequence[GridPoint]) -> Work:
        """The same at other points than its own, which need not make a whole grid."""
        grid = [(point, self._plan(point)) for point in points]
        return self._work_of(grid, self._scored(grid))

    def _work_of(self, grid: Sequence[tuple[GridPoint, Plan]], scored: Sequence[Plan]) -> Work:
        points = []
        for (at, given), plan in zip(grid, scored, strict=True):
            job = Job(partial(plan.seed, self.seed), plan.row)
            scoring = f"{plan.game.q},{plan.game.benchmark},{plan.loss_q}"
            if plan.game.bounds is not given.game.bounds:  # it has joined the others' simplex
                scoring += f",{plan.game.bounds}"
            points.append(Point(at, job, plan.run, (given, self.seed), scoring))
        return Work(self.as_dict(), points, self.replications)

    def __repr__(self) -> str:
        given = [f"{key}={reprlib.repr(value)}" for key, value in self.as_dict().items() if value]
        return f"Scenario({', '.join(given)})"

    def _printout(self) -> Printout:
        kind = "one run"
        if self.evolution:
            kind = f"a contest of {len(self.evolution.strategies)} strategies"
        elif self.is_sweep:
            repeats = counted(self.replications, "replication")
            kind = f"a sweep of {counted(len(self.grid), 'grid point')} × {repeats}"
        given = {key: table for key, table in self._data.items() if key not in ("sweep", "events")}
        given["events"] = dict(enumerate(self._data["events"]))
        facts = {"seed": str(self.seed)}
        facts |= {key: str(label_of(value, "…")) for key, value in dotted(given)}
        facts |= {
            key: f"each of {label_of(axis, '…')}" for key, axis in self._data["sweep"].items()
        }
        description = [self.description] * bool(self.description)
        parts: list[Part] = [*description, Facts([*facts.items()])]
        title = f"A scenario for {kind}"
        return Printout(title, parts, finding=self.description, about=self._about())

    def _about(self) -> list[tuple[str, str]]:
        """The rule, the population and the bounds of the first run."""
        plan = self.grid[0][1]
        about = Match(*plan.draw(plan.seed(self.seed, 0))).about()
        first = " (in the first run)" * bool(self.is_sweep or self.evolution)
        return [(topic, text + first) for topic, text in about]


def _same(label: Any, wanted: Any) -> bool:
    if isinstance(label, str | bool):
        return str(label).lower().replace(" ", "") == str(wanted).lower().replace(" ", "")
    try:
        return bool(label == float(wanted))
    except (TypeError, ValueError):
        return False


def swept_keys(axes: Mapping[str, Any]) -> dict[str, Any]:
    """The same under the keys' `spelling`, once each is known to lead into a table."""
    swept = keyed(axes, Place("sweep"))
    for key in swept:
        if (table := key.partition(".")[0]) not in _TABLES:
            hint = " For other seeds, raise replications." if table == "seed" else ""
            raise ValueError(
                f"the swept key {key} must start with one of {', '.join(_TABLES)},"
                f" as game.p does.{hint or nearest(table, _TABLES)}"
            )
    return swept


def builtin_scenarios() -> dict[str, str]:
    """The text of each built-in scenario, by name."""
    folder = resources.files(__name__.rsplit(".", 2)[0]) / "builtin"
    files = sorted(folder.iterdir(), key=lambda file: file.name.removesuffix(".toml"))
    return {
        file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
        for file in files
        if file.name.endswith(".toml")
    }
