"""Long columns, in the short forms that templates/shared.js unpacks."""

import base64
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

#: A column longer than this keeps seven digits, where that loses nothing that could be seen.
_EXACT_ROWS = 5000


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
