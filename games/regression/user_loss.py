"""A user's own loss: tried, to find its shape or refuse it, and then scaled for the solvers."""

import math
from collections.abc import Iterator

import numpy as np

from ...support.arrays import Array
from ..setting import Setting
from .losses import KINKED, PINBALL, Loss, LossShape, built_in_shape

#: Within this of zero a force is taken as linear, so that its slope is finite and positive.
LINEAR_ZONE = 1e-12


def shape_of(loss: Loss, setting: Setting) -> LossShape:
    """The shape of a built-in loss, or what trying it shows of a user's own."""
    return built_in_shape(*code) if (code := loss.code()) else _probed_shape(loss, setting)


def _probed_shape(loss: Loss, setting: Setting) -> LossShape:
    """Try the loss on the labels and out to the bounds. Refuses one that breaks the theory."""
    with np.errstate(all="ignore"):
        scale, probe = setting.scale, np.array([-0.7, 0.3, 1.9])
        linked = not np.array_equal(loss.mean(probe), probe)
        by_residual, smooth = not linked and loss.domain == Loss.domain, True
        for number, (lo, hi) in enumerate(_spans(loss, setting)):
            levels = lo + (hi - lo) * np.linspace(0.01, 0.99, 23)
            reports, means = np.repeat(levels, 22), np.tile(levels[1:] - 0.013 * (hi - lo), 23)
            scores = _called(loss, "link", means)
            if not number:
                if not np.allclose(loss.mean(scores), means, rtol=1e-9, atol=1e-9 * scale):
                    raise ValueError(f"{loss!r}: link must be the inverse of mean")
                _check_slopes(loss, reports, scores, 1e-6 if linked else 1e-5 * scale)
            forces = _called(loss, "force", reports, scores)
            if number and not np.isfinite(forces).all():
                continue  # its formula overflows there, as it then would in a fit
            size, grid = np.abs(forces).max(), forces.reshape(23, 22)
            where = f"for reports from {lo:.3g} to {hi:.3g}"
            if not np.isfinite(size) or (np.diff(grid, axis=1) > 1e-9 * size).any():
                raise ValueError(
                    f"{loss!r} must be finite and convex in the score, but is not {where}"
                )
            if (np.diff(grid, axis=0) < -1e-9 * size).any() or not np.diff(grid, axis=0).any():
                raise ValueError(
                    f"{loss!r}: a higher report must pull the fit upwards, but does not {where}"
                )
            if by_residual:
                moved = loss.force(reports - scores, np.zeros(len(scores)))
                by_residual = np.allclose(moved, forces, rtol=1e-7, atol=1e-9 * size)
            rises = (np.diff(grid, axis=0) > 0).all() and (np.diff(grid, axis=1) < 0).all()
            smooth = smooth and bool(rises) and not _jumps(loss, levels[11], scores[:22])
        shape = _shape_of_residuals(loss, scale) if by_residual else None
        return shape or LossShape("smooth" if smooth else "rough", linked, by_residual=False)


def _spans(loss: Loss, setting: Setting) -> Iterator[tuple[float, float]]:
    """The labels' range, and then ranges that grow tenfold until they hold the bounds."""
    scale, (least, most) = setting.scale, loss.domain
    lo, hi = np.clip([setting.y.min(), setting.y.min() + scale], least, most)
    lo = lo if lo < hi else max(hi - scale, least)
    span = lo, hi
    yield span
    least, most = min(setting.lo.min(), lo), max(setting.hi.max(), hi)
    for reach in scale * np.logspace(0, 6, 7):
        if (wider := (max(lo - reach, least), min(hi + reach, most))) != span:
            yield (span := wider)


def _jumps(loss: Loss, report: float, scores: Array) -> bool:
    """Whether the force on `report` jumps between two neighbours among `scores`.

    Each interval is narrowed to its steepest part. Only a jump keeps its height as that goes on.
    """
    lo, hi, columns = scores[:-1], scores[1:], np.arange(len(scores) - 1)
    heights = []
    for _ in range(8):
        levels = np.linspace(lo, hi, 17)
        forces = loss.force(np.full(levels.size, report), levels.ravel()).reshape(levels.shape)
        steps = np.abs(np.diff(forces, axis=0))
        steepest = steps.argmax(axis=0)
        lo, hi = levels[steepest, columns], levels[steepest + 1, columns]
        heights.append(steps.max(axis=0))
    rounding = 1e-2 * heights[0] + 1e-9 * np.abs(forces[0])
    return bool((heights[-1] > np.maximum(0.9 * heights[-4], rounding)).any())


def _called(loss: Loss, name: str, *arrays: Array) -> Array:
    try:
        result = np.asarray(getattr(loss, name)(*arrays), dtype=float)
    except NotImplementedError:
        raise ValueError(f"{loss!r} needs the method {name}(reports, scores)") from None
    if result.shape != arrays[0].shape:
        raise ValueError(f"{loss!r}: {name} must return one number for each row")
    return result


def _check_slopes(loss: Loss, reports: Array, scores: Array, step: float) -> None:
    """See that the forces are the slopes of the values, and likewise the curvature."""
    for name, source in (("force", "value"), ("curvature", "force")):
        if name == "force" or loss.curvature(reports, scores) is not None:
            below, above = (_called(loss, source, reports, scores + s) for s in (-step, step))
            slope = (below - above) / ((scores + step) - (scores - step))
            slack = 1e-3 * np.abs(slope) + 1e-14 * np.abs(below) / step
            if np.mean(np.abs(_called(loss, name, reports, scores) - slope) > slack) > 0.1:
                raise ValueError(
                    f"{loss!r}: {name} must be minus the derivative of {source} in the score,"
                    " but is not. Check its sign and its factors"
                )


def _shape_of_residuals(loss: Loss, scale: float) -> LossShape | None:
    """The shape of a loss of r − η, or None if its least value is not at the report."""
    sizes = scale * np.append(1e-200, np.logspace(-8, 2, 101))
    reach, kinds, steepness = [], set(), 1.0
    for side in (-1.0, 1.0):

        def force(sizes: Array, side: float = side) -> Array:
            return side * loss.force(side * sizes, np.zeros(len(sizes)))

        forces, (most, beyond) = force(sizes), force(scale * np.array([1e9, 1e10]))
        pulls = np.append(forces, [most, beyond])
        strongest = np.fmax.accumulate(pulls)
        if (weaker := pulls < strongest - 1e-6 * np.fmax(abs(strongest), abs(forces[81]))).any():
            raise ValueError(
                f"{loss!r} must be convex in the score, but its force weakens as a residual grows"
                f" past {sizes[min(weaker.argmax(), len(sizes)) - 1]:.2g}"
            )
        if forces[0] == beyond > 0:
            kinds.add("kinked")
        elif forces[0] < 0 or (forces[0] > 0 and force(-sizes[:1])[0] == forces[0]):
            return None
        else:
            rising = forces[1:][forces[1:] < min(most * (1 - 1e-6), 1e300)]
            gentle = forces[0] <= 1e-6 * forces[81] and (np.diff(rising) > 0).all()
            gentle = gentle and not _jumps(loss, 0.0, -side * sizes[41:])
            kinds.add("smooth" if gentle else "rough")
        near, far = 0.0, 1e9 * scale if most == beyond < math.inf else math.inf
        while near < (middle := (near + far) / 2) < far and far > 1e-20 * scale:
            near, far = (near, middle) if force(np.array([middle]))[0] == most else (middle, far)
        reach.append(side * far)
        steepness = max(steepness, min(np.log10(forces[81] / forces[71]), 20.0))
    if kinds == {"kinked"}:
        return KINKED
    (below, above), smooth = reach, kinds == {"smooth"}
    return LossShape("smooth" if smooth else "rough", below=below, above=above, steepness=steepness)


class ScaledUserLoss(Loss):
    """`loss` of reports and scores that are measured in `unit`, divided by a typical `size`."""

    def __init__(self, loss: Loss, shape: LossShape, unit: float, labels: Array) -> None:
        self._loss, self._shape, self._unit, self.size = loss, shape, unit, 1.0
        self.domain = loss.domain[0] / unit, loss.domain[1] / unit
        with np.errstate(all="ignore"):
            reports = np.array([-1.0, 1.0]) if shape.by_residual else labels
            scores = np.full(len(reports), self.link(reports.mean(keepdims=True)))
            size = float(np.abs(self.force(reports, scores)).mean())
        self.size = size if 0 < size < math.inf else 1.0

    def value(self, reports: Array, scores: Array) -> Array:
        return self._loss.value(self._unit * reports, self._unit * scores) / self.size

    def force(self, reports: Array, scores: Array) -> Array:
        unit = self._unit
        return self._loss.force(unit * reports, unit * scores) * (unit / self.size)

    def curvature(self, reports: Array, scores: Array) -> Array:
        unit = self._unit
        if (given := self._loss.curvature(unit * reports, unit * scores)) is not None:
            return given * (unit**2 / self.size)
        if self._shape.by_residual:
            reports, scores = reports - scores, np.zeros(len(scores))
        step = 1e-6 * (np.abs(reports) + 1e-12 if self._shape.by_residual else np.abs(scores) + 1)
        return (self.force(reports, scores - step) - self.force(reports, scores + step)) / step / 2

    def mean(self, scores: Array) -> Array:
        return self._loss.mean(scores)

    def link(self, predictions: Array) -> Array:
        return self._loss.link(predictions)

    def code(self) -> tuple[int, float] | None:
        """A kinked loss is a quantile loss, whoever wrote it."""
        if self._shape.kind != "kinked":
            return None
        return PINBALL, float(self.force(np.ones(1), np.zeros(1))[0]) / 2

    def evaluate(self, reports: Array, scores: Array) -> tuple[Array, Array, Array]:
        """The forces, tangents and secants of `forces.evaluate`."""
        if self._shape.by_residual:
            errors, scores = reports - scores, np.zeros(len(scores))
            reports = np.copysign(np.maximum(np.abs(errors), LINEAR_ZONE), errors)
        forces, tangents = self.force(reports, scores), self.curvature(reports, scores)
        if self._shape.by_residual:
            secants = np.maximum(forces / reports, 1e-250)
            forces, tangents = secants * errors, np.where(reports == errors, tangents, secants)
        else:
            secants = np.maximum(np.maximum(tangents, np.abs(forces)), 1e-250)
        return forces, np.maximum(tangents, 1e-14 * secants), secants


def reports_with_force(loss: Loss, forces: Array, scores: Array, lo: Array, hi: Array) -> Array:
    """The reports from `lo` to `hi` that pull at `scores` most nearly with `forces`.

    It narrows a bracket, by many levels at a time if the rows are few.
    """
    shares = np.linspace(0, 1, max(3, 256 // max(len(forces), 1)))[:, None]
    rows, least, most = np.arange(len(forces)), lo, hi
    for _ in range(int(80 / math.log2(len(shares) - 1))):
        levels = np.clip(lo + shares * (hi - lo), least, most)
        pulls = loss.force(levels.ravel(), np.tile(scores, len(shares))).reshape(levels.shape)
        first = np.clip((pulls < forces).sum(axis=0), 1, len(shares) - 1)
        lo, hi = levels[first - 1, rows], levels[first, rows]
    found = np.where(loss.force(most, scores) <= forces, most, hi)
    return np.where(loss.force(least, scores) >= forces, least, found)
