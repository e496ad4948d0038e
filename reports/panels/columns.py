"""Numbers, columns and long tables, as a page shows them and as its scripts unpack them."""

import base64
import math
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Indices
from ...support.figures import figure
from ..plots.style import shown

if TYPE_CHECKING:
    import pandas as pd

#: How many rows of a long table show at first.
FIRST_ROWS = 100
#: A column longer than this keeps seven digits, where that loses nothing that could be seen.
_EXACT_ROWS = 5000
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
#: A name in quotes, which is left alone, or a number with an exponent.
_EXPONENT = re.compile(
    r"“[^”]*”|(?<!\w)'[^']*'|(?<![\w.])(?P<digits>\d+(\.\d+)?)e(?P<power>[-+]\d\d+)(?!\w)"
)


def number(value: float | None, digits: int = 4) -> str:
    """About `digits` significant digits, as in 1,235 and −0.02 and 6.4 × 10⁻¹⁷ and ∞."""
    if value is not None and math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return typeset(figure(value, digits)).replace("-", "−")


def typeset(text: str) -> str:
    """A sentence written for a terminal, with powers of ten for its exponents."""

    def raised(found: re.Match[str]) -> str:
        if not found["power"]:
            return found[0]
        return f"{found['digits']} × 10{str(int(found['power'])).translate(_RAISED)}"

    return _EXPONENT.sub(raised, text).replace(" <= ", " ≤ ").replace(" >= ", " ≥ ")


def packed(values: ArrayLike) -> dict[str, Any]:
    """Numbers, NaN and infinities among them."""
    column = np.asarray(values, dtype=float)
    length = len(column)
    if length and (column == column[0]).all():
        column = column[:1]
    width = 4 if len(column) > _EXACT_ROWS and _fits_single(column[np.isfinite(column)]) else 8
    data = base64.b64encode(column.astype(f"<f{width}").tobytes()).decode()
    return {"length": length, "width": width, "data": data}


def _fits_single(known: np.ndarray) -> bool:
    if not (sizes := np.abs(known[known != 0])).size:
        return True
    if (known == known.round()).all():
        return bool(sizes.max() < 1e7)
    return bool(sizes.min() > 1e-37 and sizes.max() < min(1e37, 100 * np.ptp(known)))


def packed_texts(values: Iterable[object]) -> dict[str, Any]:
    """Texts. A few that repeat are stored once."""
    texts = [str(value) for value in values]
    if 4 * len(codes := {text: k for k, text in enumerate(dict.fromkeys(texts))}) > len(texts):
        return {"texts": texts}
    return {"texts": list(codes), "codes": packed([codes[text] for text in texts])}


def long_table(
    columns: "Mapping[str, pd.Series[Any]]", order: Indices, keys: int = 1, digits: int = 4
) -> dict[str, Any]:
    """A table to search, sort and download: `columns` by heading, with rows at first in `order`.

    The first `keys` columns name a row, so they are searched, and never rounded.
    """
    data, cells = [], []
    for k, column in enumerate(columns.values()):
        numeric = column.dtype.kind in "iuf"
        if numeric and k >= keys:
            values = column.to_numpy(dtype=float, na_value=np.nan)[order]
            data.append(packed(values))
            cells.append([number(value, digits) for value in values[:FIRST_ROWS].tolist()])
        else:
            texts = column.iloc[order].tolist()
            if column.dtype.kind == "f":
                texts = [str(value).removesuffix(".0") for value in texts]
            data.append(packed_texts(texts) | {"numeric": numeric})
            cells.append([shown(str(text), 120) for text in texts[:FIRST_ROWS]])
    return {
        "headings": list(columns),
        "rows": list(zip(*cells, strict=True)),
        "count": len(order),
        "data": {"columns": data, "keys": keys, "digits": digits, "page": FIRST_ROWS},
    }
