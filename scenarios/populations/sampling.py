"""Learning from samples (Balkanski and Zhu, §5): agents care about their distributions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...agents import Population
from ...games import CFA, ERM, LFA, RCA, Game, Interval, LinearModel, Mechanism
from ...games.models import Model, possible_models
from ...support.arrays import Array, features, finite
from ...support.checks import require_number, whole_number
from .generators import require_cells

if TYPE_CHECKING:
    import pandas as pd


class _Points(NamedTuple):
    """Labelled points whose chances sum to 1."""

    x: Array
    y: Array
    chances: Array

    def risk(self, fitted: Model) -> float:
        return sum(
            p * float(self.chances @ np.abs(model.predict(self.x) - self.y))
            for p, model in possible_models(fitted)
        )


@dataclass(frozen=True, eq=False)
class Source:
    """An agent who holds a distribution of labelled points, rather than fixed rows.

    Args:
        x: A list of the possible points, or a function of (generator, count) that draws points.
            Only a list makes true risks exact.
        label: A function from an array of points to their true labels.
        probabilities: The chance of each listed point. By default they are equal.

    Example:
        >>> import numpy as np
        >>> from bestreply.scenarios import Source, sample
        >>> sample([Source([1, 4, 9], np.sqrt), Source([1, 2], np.square)], m=10).y.shape
        (20,)
    """

    x: ArrayLike | Callable[[np.random.Generator, int], ArrayLike]
    label: Callable[[Array], ArrayLike]
    probabilities: ArrayLike | None = None

    def __post_init__(self) -> None:
        if not callable(self.label):
            raise ValueError(f"label must be a function of an array of x, not {self.label!r}")
        if callable(self.x):
            if self.probabilities is not None:
                raise ValueError("probabilities go with a list of points x, not with a function")
            return
        points = finite(self.x, "x").copy()
        if not points.ndim or not len(points):
            raise ValueError("x must list at least one point, or be a function that draws points")
        even = np.full(len(points), 1 / len(points))
        given = even if self.probabilities is None else self.probabilities
        chances = finite(given, "probabilities")
        if chances.shape != even.shape or chances.min() < 0 or abs(chances.sum() - 1) > 1e-9:
            raise ValueError("probabilities must be one for each point, at least 0, and sum to 1")
        vars(self).update(x=points, probabilities=chances / chances.sum())

    def _draw(self, rng: np.random.Generator, count: int) -> _Points:
        if callable(self.x):
            x = finite(self.x(rng, count), "x")
        else:
            x = rng.choice(np.asarray(self.x), count, p=np.asarray(self.probabilities))
        return self._labelled(x, np.full(count, 1 / count))

    def _whole(self, rng: np.random.Generator, count: int) -> _Points:
        """The distribution itself if it is finite, else `count` draws."""
        if callable(self.x):
            return self._draw(rng, count)
        return self._labelled(np.array(self.x), np.asarray(self.probabilities))

    def _labelled(self, x: Array, chances: Array) -> _Points:
        y = finite(self.label(x), "label")
        if x.shape[:1] != chances.shape or y.shape != chances.shape:
            raise ValueError(
                f"a source must give {len(chances)} points and a label for each,"
                f" not x of shape {x.shape} and labels of shape {y.shape}"
            )
        return _Points(features(x), y, chances)


def _power(exponent: float, x: Array) -> Array:
    return x**exponent


def _below(threshold: float, x: Array) -> Array:
    return (x < threshold).astype(float)


def default_sources(binary: bool = False) -> list[Source]:
    """Five sources whose x is uniform on 0.001, 0.002, …, 1. Each labels x by a different power.

    Args:
        binary: Whether each instead gives the label 1 below a threshold of its own, and 0 above.
    """
    x = np.arange(1, 1001) / 1000
    if binary:
        return [Source(x, partial(_below, cut)) for cut in (0.3, 0.45, 0.55, 0.6, 0.8)]
    return [Source(x, partial(_power, exponent)) for exponent in (0.5, 0.75, 1.0, 1.5, 2.0)]


def sample_size(epsilon: float, delta: float, n: int, spread: float = 1.0) -> int:
    """How many draws from each agent leave little to gain by lying to `CFA` or `RCA`.

    It is ⌈2B² ln(2n/δ)/ε²⌉. With probability 1 − δ, no agent then gains more than ε, and the true
    risk is at most α · optimum + (α + 1)ε/2, where α is the robustness. No such constant is known
    for `LFA`.

    Args:
        epsilon: ε, the gain that you can tolerate, in the labels' units.
        delta: δ, the chance that the promise fails.
        n: The number of agents.
        spread: B, the most that the labels span. For classes it is 1.
    """
    require_number(epsilon, "epsilon", 0, open_=True)
    require_number(spread, "spread", 0, open_=True)
    return math.ceil(_hoeffding(delta, n) * (spread / epsilon) ** 2)


def _hoeffding(delta: float, n: int) -> float:
    """2 ln(2n/δ), which is m ε²/B²."""
    require_number(delta, "delta", 0, 1, open_=True)
    whole_number(n, "n", 1)
    return 2 * math.log(2 * n / delta)


def sample(sources: Sequence[Source], m: int, seed: int | Sequence[int] = 0) -> Population:
    """A `Population` with an agent for each source, who holds labelled draws from it.

    Args:
        sources: A list of `Source` objects.
        m: The number of draws from each.
        seed: The source of all randomness.
    """
    whole_number(m, "m", 1)
    _require_sources(sources)
    require_cells(2 * m * len(sources), "2 × m × the number of sources")
    rng = np.random.default_rng(seed)
    drawn = _joined([source._draw(rng, m) for source in sources])
    return Population(drawn.y, drawn.x, np.repeat(np.arange(len(sources)), m))


def _require_sources(sources: Any) -> None:
    all_sources = isinstance(sources, Sequence) and all(
        isinstance(each, Source) for each in sources
    )
    if not (all_sources and sources):
        raise ValueError(f"sources must be a list of at least one Source, not {sources!r}")


def _joined(parts: Sequence[_Points]) -> _Points:
    if len({part.x.shape[1] for part in parts}) > 1:
        raise ValueError("x must have the same number of features for every source")
    x, y, chances = map(np.concatenate, zip(*parts, strict=True))
    return _Points(x, y, chances / len(parts))


def _best_model(mechanism: Mechanism, points: _Points) -> LinearModel:
    """The mechanism's model with the least risk on `points`."""
    over = getattr(mechanism, "over", None)
    slopes = isinstance(mechanism, LFA) or over == "slopes"
    if not (slopes or isinstance(mechanism, CFA | RCA) or over in ("constants", "classes")):
        raise ValueError(f"mechanism must fit a constant, a slope or a class, not {mechanism!r}")
    # A weighted median is the slope of the points scaled by their weights.
    x = points.chances[:, None] * (points.x if slopes else 1.0)
    fitted: Any = ERM("slopes").fit(x, points.chances * points.y)
    if slopes:
        return LinearModel(fitted.weights)
    values = getattr(mechanism, "values", None) or mechanism.choices or Interval()
    if isinstance(values, Interval):
        values = [min(max(float(fitted.weights[0]), values.lo), values.hi)]
    return min((LinearModel(np.empty(0), value) for value in values), key=points.risk)


def learning_curve(
    mechanism: Mechanism | Game,
    sources: Sequence[Source] | None = None,
    sizes: Sequence[int] = (5, 15, 51, 151, 501),
    replications: int = 100,
    seed: int = 0,
    delta: float = 0.05,
    spread: float | None = None,
    reference: int = 100_000,
) -> "pd.DataFrame":
    """How the true risk and the gain from lying fall as each agent's sample grows.

    Args:
        mechanism: `CFA`, `LFA`, `RCA`, or a baseline over constants, slopes or classes. Or a
            `Game` that sets nothing else.
        sources: A list of `Source` objects. By default they are `default_sources`.
        sizes: The numbers of draws from each source to try.
        replications: How many samples to draw of each size.
        seed: The source of all randomness.
        delta: The chance that the promised `epsilon` and `risk_bound` fail.
        spread: The most that the labels span. By default it is read from the listed points.
        reference: For a source that draws by a function, how many further draws estimate its risk.

    Returns:
        A DataFrame with a row for each size `m` and each `replication`, and these columns.

        - `risk`, `optimal_risk`, `ratio`: of the fit to truthful samples, averaged over the
          agents' whole distributions.
        - `gain`: the most true risk that any one agent could shed by any report on its sample.
        - `epsilon`, `risk_bound`: what `sample_size` promises. They are NaN unless the mechanism
          is CFA or RCA and the spread is known.
        - `exact`: whether every source lists its points, so that the row is exact for its sample.
          A mean over rows is an estimate either way.
    """
    import pandas as pd

    if isinstance(game := mechanism, Game):
        if any(part is not None for part in (game.bounds, game.choices, game.benchmark, game.q)):
            raise ValueError(f"a learning curve would ignore all but the mechanism of {game!r}")
        mechanism = game.mechanism
    if not isinstance(mechanism, Mechanism):
        raise ValueError(f"mechanism must be one such as CFA(1, 0.5), not {mechanism!r}")
    sources = default_sources(bool(mechanism.choices)) if sources is None else sources
    _require_sources(sources)
    if np.ndim(sizes) != 1 or not len(sizes):
        raise ValueError(f"sizes must list at least one sample size, not {sizes!r}")
    for name, count in (("replications", replications), ("reference", reference)):
        whole_number(count, name, 1)
    for m in sizes:
        whole_number(m, "each of sizes", 1)
    whole_number(seed, "seed", 0)
    constant = _hoeffding(delta, len(sources))
    rng = np.random.default_rng([seed, 0])
    truths = [source._whole(rng, reference) for source in sources]
    everyone = _joined(truths)
    least = everyone.risk(_best_model(mechanism, everyone))
    favourites = [_best_model(mechanism, truth) for truth in truths]
    exact = not any(callable(source.x) for source in sources)
    seen = float(np.ptp(everyone.y))
    if spread is not None:
        require_number(spread, "spread, the span of the labels,", seen)
    width = 1.0 if mechanism.choices else spread or (seen if exact else math.nan)
    alpha = mechanism.robustness if isinstance(mechanism, CFA | RCA) else math.nan

    records = []
    for m in sizes:
        epsilon = math.nan if math.isnan(alpha) else width * math.sqrt(constant / m)
        for replication in range(replications):
            people = sample(sources, m, [seed, m, replication])
            honest, gain = mechanism.fit(people.x, people.y, people.owner), 0.0
            # An agent can do no better than report its true best model.
            for agent, (truth, favourite) in enumerate(zip(truths, favourites, strict=True)):
                reports = np.where(people.owner == agent, favourite.predict(people.x), people.y)
                lied = mechanism.fit(people.x, reports, people.owner)
                gain = max(gain, truth.risk(honest) - truth.risk(lied))
            risk = everyone.risk(honest)
            records.append(
                {
                    "m": m,
                    "replication": replication,
                    "risk": risk,
                    "optimal_risk": least,
                    "ratio": _ratio(risk, least, 1e-12 * float(np.abs(everyone.y).max())),
                    "gain": gain,
                    "epsilon": epsilon,
                    "risk_bound": alpha * least + (alpha + 1) * epsilon / 2,
                    "exact": exact,
                }
            )
    return pd.DataFrame(records)


def _ratio(risk: float, least: float, zero: float) -> float:
    if least > zero:
        return risk / least
    return math.inf if risk > zero else 1.0
