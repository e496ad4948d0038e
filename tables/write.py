"""`write_table`: CSV in which no text is run as a formula."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    import pandas as pd

#: Where a formula could begin. A spreadsheet that splits at semicolons or tabs heeds no quote in
#: the middle of what it takes for a cell, so a cell may begin at those or at a line break too.
_FORMULA = re.compile(r'^(?=[\t\r\n])|(?<![^;\t\r\n])(?=(?:[^\S\t\r\n]|")*[-=+@－＝＋＠])')


def write_table(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write a DataFrame as a CSV file that is safe to open in a spreadsheet.

    A cell or header that a spreadsheet would run as a formula gets an apostrophe in front. So
    does such text after a semicolon, a tab or a line break, where some spreadsheets start a new
    cell. Numbers keep every digit, and the encoding is UTF-8.

    Args:
        frame: A pandas DataFrame. Its index is written if it has a name.
        path: The file to write. Missing folders are made. A file that is already there is replaced
            in one step, or not at all.

    Example:
        >>> from pathlib import Path
        >>> import pandas as pd
        >>> from bestreply.scenarios import write_table
        >>> write_table(pd.DataFrame({"agent": ["=1+1"], "gain": [-0.25]}), "gains.csv")
        >>> Path("gains.csv").read_text().splitlines()
        ['agent,gain', "'=1+1,-0.25"]
    """
    import pandas as pd

    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = {
        j: column if column.dtype.kind in "biufM" else pd.Series(map(_inert, column), dtype=object)
        for j, (_, column) in enumerate(frame.reset_index(drop=True).items())
    }
    header = [str(_inert(name)) for name in frame.columns]
    with replacing(path) as file:
        # With both characters in the line end, a cell that holds either one is quoted.
        pd.DataFrame(columns).to_csv(file, header=header, index=False, lineterminator="\r\n")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """A UTF-8 text file that takes the place of `path` once it is complete."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not target.is_file():
            raise ValueError(f"cannot write {path}: it is a folder or a device. Name a file.")
        try:
            with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)  # a private file stays private
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror or error}.") from None


def _inert(value: Any) -> Any:
    if isinstance(value, Number) or not _FORMULA.search(str(value)):
        return value
    return _FORMULA.sub("'", str(value))
