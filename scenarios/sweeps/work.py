"""All that a sweep knows of what it runs: at each grid point, a function of a seed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ...sim import Simulator
from ...sim.results.statistics import Row
from ...support.checks import signature_of, whole_number
from .grid import GridPoint, checked_axes, points, short_seed
from .rows import RESERVED, row_from
from .store import Launch
from .workers import Job, one_thread


class Point(NamedTuple):
    """A grid point, the `job` that makes its rows, and the `whole` result of a seed."""

    at: GridPoint
    job: Job
    whole: Callable[[int], Any]
    #: All that its rows depend on. They are stored under a digest of it.
    identity: Any
    #: How the rest of the grid has it scored. One point may have rows on several yardsticks.
    scoring: str = ""


@dataclass(frozen=True)
class Work:
    """The points of a sweep, and the `settings` that were written for all of them."""

    settings: dict[str, Any]
    points: Sequence[Point]
    replications: int
    #: Whether it is no error if every run fails, as when other points of the same job have worked.
    may_fail: bool = False

    def launch(self, keys: Iterable[str]) -> Launch:
        """What a store records of it, if its points have those keys."""
        labels = [[*point.at.labels.values()] for point in self.points]
        keyed = list(zip(keys, labels, strict=True))
        return Launch(self.settings, [*self.points[0].at.labels], keyed, self.replications)

    def replay(self, position: int, replication: int) -> Any:
        """The whole result behind a row of the point at that position."""
        point = self.points[position]
        with one_thread():
            result = point.whole(point.job.seed(replication))
            return result.run() if isinstance(result, Simulator) else result


def function_work(
    function: Callable[..., Any],
    axes: Mapping[str, Any],
    replications: int,
    seed: int,
    seeds: Callable[[int, int], int] = short_seed,
) -> Work:
    """The jobs that call `function(seed=seeds(seed, replication), **point)`."""
    seed = whole_number(seed, "seed", 0)
    replications = whole_number(replications, "replications", 1)
    axes = checked_axes(axes, replications)
    if taken := axes.keys() & {*RESERVED, "status"}:
        raise ValueError(f"an axis cannot be called {min(taken)!r}: the table has such a column")
    try:
        signature_of(function).bind(seed=seed, **axes)
    except TypeError as error:
        keywords = ", ".join(["seed", *axes])
        raise ValueError(f"the function must take the keywords {keywords}: {error}") from None

    def point(at: GridPoint) -> Point:
        whole = partial(_call, function, at.values)
        values = {key: _as_written(at.values[key]) for key in sorted(axes)}
        job = Job(partial(seeds, seed), partial(_row, whole))
        return Point(at, job, whole, (function, values, seed))

    name = getattr(function, "__qualname__", type(function).__qualname__)
    return Work({"function": name, "seed": seed}, [*map(point, points(axes))], replications)


def _as_written(value: Any) -> Any:
    """1.0 is the grid point 1, so that a list of values can grow into a `linspace`."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _call(function: Callable[..., Any], values: dict[str, Any], seed: int) -> Any:
    return function(seed=seed, **values)


def _row(whole: Callable[[int], Any], seed: int, in_words: bool) -> Row:
    return row_from(whole(seed), in_words)
