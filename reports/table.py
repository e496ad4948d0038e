"""A page's long table, which a reader can search, sort and download whole."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..support.arrays import Indices
from .columns import packed, packed_texts
from .numbers import number
from .style import shown

if TYPE_CHECKING:
    import pandas as pd

#: How many rows show at first.
FIRST_ROWS = 100


def long_table(
    columns: "Mapping[str, pd.Series[Any]]", order: Indices, keys: int = 1, digits: int = 4
) -> dict[str, Any]:
    """What table.html takes: `columns` by heading, whose rows show in `order` until sorted.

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
