"""Output that replaces nothing but what the same kind of call wrote."""

import hashlib
import os
import re
import shutil
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

#: A line for each file that was ever put in its folder: digest, name and kind, between tabs.
LEDGER = "written-by-bestreply.txt"


class Folder:
    """The folder `path`, made if need be, as one `kind` of call may use it.

    Calls of several kinds can share a folder. Each replaces only its own files, and only if
    nobody has edited them. It refuses at once if it could not write `names`.
    """

    def __init__(self, path: str | os.PathLike[str], kind: str, names: Iterable[str] = ()) -> None:
        if not os.fspath(path):
            raise ValueError("`out` must name a folder")
        self.path, self._kind = Path(os.path.expanduser(path)), kind
        #: The files that `drafts` last put in place.
        self.written: list[Path] = []
        if os.path.exists(self.path) and not os.path.isdir(self.path):
            raise ValueError(f"cannot write to {self.path}: it is a file. Name a folder.")
        with self._scratch():
            self._refuse_others(names)

    @contextmanager
    def drafts(self, whole: bool = False) -> Iterator[Path]:
        """A scratch folder. On leaving, each file written there takes its place in one step.

        If they are the `whole` result, this kind's other files are out of date, and are removed.
        """
        with self._scratch() as scratch:
            yield scratch
            drafts = {file.name: _digest(file) for file in sorted(scratch.iterdir())}
            self._refuse_others(n for n in drafts if _digest(self.path / n) != drafts[n])
            known = self._ledger()
            with (self.path / LEDGER).open("a", encoding="utf-8") as ledger:
                new = [(name, sha) for name, sha in drafts.items() if (name, sha) not in known]
                ledger.writelines(f"{sha}\t{name}\t{self._kind}\n" for name, sha in new)
            for name in drafts:
                if (target := self.path / name).exists():
                    shutil.copymode(target, scratch / name)  # a private file stays private
                (scratch / name).replace(target)
            earlier = {name for name, _ in known} & {*os.listdir(self.path)}
            for name in earlier - {*drafts} if whole else ():
                if known.get((name, _digest(self.path / name))) == self._kind:
                    (self.path / name).unlink()
            self.written = [self.path / name for name in drafts]

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        # Not from `tempfile`: on Windows that spins in a folder which cannot be written to, and
        # what is moved out of its folders stays private to their owner.
        scratch = self.path / f".draft-{uuid.uuid4().hex}"
        try:
            scratch.mkdir(parents=True)
            yield scratch
        except OSError as error:
            raise ValueError(f"cannot write to {self.path}: {error.strerror or error}.") from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _refuse_others(self, names: Iterable[str]) -> None:
        known = self._ledger()
        for name in names:
            file = self.path / name
            if os.path.lexists(file) and (kind := known.get((name, _digest(file)))) != self._kind:
                cause = "was not written there by bestreply, or has been edited since"
                if kind:
                    cause = f"belongs to other work (the {kind} in that folder)"
                raise ValueError(f"{file} {cause}. Move it away, or give `out` a new folder.")

    def _ledger(self) -> dict[tuple[str, str], str]:
        """By a file's name and digest, the kind of call that wrote it."""
        known = _ledger_in_store(self.path)
        with suppress(FileNotFoundError):
            text = (self.path / LEDGER).read_text(encoding="utf-8", errors="replace")
            lines = re.findall(r"^(\w{64})\t(.+)\t(.+)$", text, re.MULTILINE)
            known |= {(name, sha): kind for sha, name, kind in lines}
        return known


def refuse_other_file(path: str | os.PathLike[str], kind: str, *marks: str) -> None:
    """Refuse to replace a lone file, which has no ledger, unless it holds a mark of its `kind`."""
    try:
        held = file.read_bytes() if (file := Path(os.path.expanduser(path))).is_file() else b""
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror or error}.") from None
    if held and not any(mark.encode() in held for mark in marks):
        raise ValueError(
            f"{path} is no {kind} that bestreply wrote. Move it, or name another file."
        )


def _ledger_in_store(folder: Path) -> dict[tuple[str, str], str]:
    """Releases up to 0.2.0 listed their files in the results store, and kept one kind a folder."""
    try:
        address = f"{(folder / 'results.sqlite').absolute().as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, timeout=60, uri=True)) as store:
            files = store.execute("SELECT name, sha256 FROM files").fetchall()
            saved = "" if store.execute("SELECT 1 FROM runs").fetchone() else "saved "
    except sqlite3.Error:
        return {}
    names = {name for name, _ in files if (folder / name).exists()}
    kind = "run" if "run.json" in names else "evolution" if "payoffs.csv" in names else "sweep"
    is_study = saved and kind == "sweep" and "runs.csv" not in names
    return dict.fromkeys(files, "study" if is_study else saved + kind)


def _digest(file: Path) -> str:
    """Empty for what is no file."""
    if not file.is_file():
        return ""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
