"""Whether a table's model leaves anything to play for."""

import numpy as np

from ...games import LpRegression
from ...games.linear.basis import basis
from ...support.arrays import EPS, Array
from ...support.figures import counted
from ...tables import Table
from ...tables.cells import quoted_list

#: Errors below this share of the labels' spread make a fit exact.
_EXACT = 1e-6
_NO_FINDING = (
    "With no error to bend, an audit would find nothing, however easy the real model is to bend."
)


def is_exact(y: Array, rmse: float) -> bool:
    """Whether a fit with this error meets labels that vary, but for rounding."""
    return bool(np.ptp(y) and rmse <= _EXACT * y.std() + 16 * EPS * np.abs(y).max())


def r_squared(y: Array, rmse: float) -> float | None:
    """The share of the labels' variance that a fit with this error explains, if they vary."""
    return float(1 - (rmse / y.std()) ** 2) if np.ptp(y) else None


def check_model(table: Table, intercept: bool) -> None:
    """Refuse a table that the usual fit meets exactly, with the cause and the ways forward."""
    x, y = table.people.x, table.people.y
    if table.item and len(np.unique(x)) == len(y) > 1:
        raise ValueError(
            f"no value of {table.item!r} is on more than one row, so each item's value would be its"
            " one label. Name a column of shared items in `item`, or leave that option out."
        )
    if not table.features:
        return
    model = LpRegression(2, None, intercept).fit(x, y)
    if not is_exact(y, float(np.sqrt(np.mean((y - model.predict(x)) ** 2)))):
        return
    if basis(x, intercept).q.shape[1] == len(y):
        raise ValueError(
            f"{counted(x.shape[1], 'feature')} for {counted(len(y), 'row')} can fit any values of"
            f" {table.label!r} exactly. {_NO_FINDING} Add rows, or name fewer in `features`: they"
            f" are {quoted_list(table.features, 20)}."
        )
    used = np.abs(model.weights) * x.std(axis=0) > 1e-4 * y.std()
    names = [name for name, needed in zip(table.features, used, strict=True) if needed]
    if np.allclose(x[:, used].sum(axis=1), y, 0, 1e-4 * y.std()):
        verb = "add up to" if names[1:] else "is a copy of"
    else:
        verb = "exactly determine" if names[1:] else "exactly determines"
    raise ValueError(
        f"{quoted_list(names, 20)} {verb} the label {table.label!r}. {_NO_FINDING} Name in"
        " `features` only what is known before the label is reported, or put the rest in `exclude`."
    )
