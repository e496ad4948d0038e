"""From a path or a frame to a grid of cells. A file's suffix says what it holds."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .cells import quoted_list
from .delimited import read_delimited
from .frames import read_frame, read_json, read_parquet, read_stata
from .grid import Grid
from .limits import LIMITS, check_limit
from .problems import readable
from .workbook import read_workbook

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_FRAMES = {".parquet": read_parquet, ".pq": read_parquet, ".dta": read_stata}
_JSON = (".json", ".jsonl", ".ndjson")
_HIDDEN = re.compile(r"/$|(^|/)\.[^./]")  # a folder in an archive, or a file that macOS adds


def read_grid(
    source: object, asked: Sequence[str], sheet: str | None, encoding: str | None
) -> Grid:
    """Read a frame or a file. The columns `asked` for, label first, tell a header from a title."""
    suffix, data = _load(source) if isinstance(source, str | os.PathLike) else (None, b"")
    if sheet is not None and suffix not in _WORKBOOKS:
        raise ValueError("`sheet` is for workbooks only. Leave it out.")
    if encoding is not None and suffix in (None, *_WORKBOOKS, *_FRAMES):
        raise ValueError("`encoding` is for text files only. Leave it out.")
    if suffix is None:
        return read_frame(source, asked)
    if suffix in _WORKBOOKS:
        return read_workbook(data, str(source), asked, sheet)
    if suffix in _FRAMES:
        return read_frame(_FRAMES[suffix](data, str(source)), asked, first=1)
    data, remarks = _as_utf8(data, str(source), encoding)
    if suffix in _JSON:
        grid = read_frame(read_json(data, str(source), lines=suffix != ".json"), asked, first=1)
    else:
        grid = read_delimited(data, asked, spaces=suffix == ".txt")
    grid.remarks += remarks
    return grid


def _load(source: "str | os.PathLike[str]") -> tuple[str, bytes]:
    """The file's suffix and content: those of the file inside, if it is compressed."""
    if re.match(r"\w{2,}://", str(source)):
        raise ValueError(f"{source} is a URL. Download the table and give the file's path.")
    path = Path(os.path.expanduser(source))
    name = path.name
    try:
        check_limit(path.stat().st_size, "bytes", str(path))
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "not a regular file"
            raise ValueError(f"{path} is {kind}. Give the path of a table, such as a CSV file.")
        data = path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror or error}.") from None
    if path.suffix.lower() in (*_OPENERS, ".zip"):
        name, data = _unpack(path, data)
    if not data:
        raise ValueError(f"{path} is empty. It needs a header row, and data below it.")
    return Path(name).suffix.lower(), data


def _unpack(path: Path, packed: bytes) -> tuple[str, bytes]:
    """The name and content of the one file inside."""
    suffix, file = path.suffix.lower(), io.BytesIO(packed)
    with readable(str(path), f"a {suffix} file"):
        archive = zipfile.ZipFile(file) if suffix == ".zip" else None
        names = [n for n in archive.namelist() if not _HIDDEN.search(n)] if archive else [path.stem]
        if len(names) == 1:
            inside = archive.open(names[0]) if archive else _OPENERS[suffix](file)
            data = inside.read(LIMITS["bytes"] + 1)
            check_limit(len(data), "bytes", f"{path}, unpacked,")
            return names[0], data
    held = quoted_list(names) or "no file"
    raise ValueError(f"{path} holds {held}. Unpack it, and give the path of one table.")


def _as_utf8(data: bytes, path: str, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text in UTF-8, and a remark if its encoding had to be assumed."""
    from bs4 import UnicodeDammit

    if encoding is None:  # a byte-order mark comes first, then the two named
        found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
        text, used = found.unicode_markup or "", found.original_encoding or "utf-8"
    else:
        try:
            text, used = data.decode(encoding), "utf-8"
        except (LookupError, UnicodeError) as error:
            raise ValueError(
                f"`encoding`: cannot read {path} as {encoding!r} ({error}). Name the encoding "
                "that it was saved in, such as 'utf-8', 'cp1251' or 'shift_jis'."
            ) from None
    if "\0" in text or not used.startswith(("utf", "cp1252")):
        raise ValueError(
            f"{path} holds binary data (such as NUL bytes), or text in an unknown encoding. Name "
            "that with the option `encoding`, or give the file the suffix of its kind: "
            f"{', '.join([*_WORKBOOKS, *_FRAMES, *_OPENERS])} or .zip."
        )
    remark = "The text was taken as Windows-1252. If names look wrong, give its encoding."
    return text.lstrip("\ufeff").encode(), [remark] * (used == "cp1252")
