"""An output folder, in which only files that bestreply wrote there are ever replaced."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .store import SAVED, Launch, Store

STORE = "results.sqlite"


class Folder:
    """The folder `path`, which is made if need be. Refuses at once if it cannot take `names`."""

    def __init__(self, path: str | os.PathLike[str], names: Iterable[str] = ()) -> None:
        if not os.fspath(path):
            raise ValueError("`out` must name a folder")
        self.path = Path(os.path.expanduser(path))
        #: The files that `drafts` last put in place.
        self.written: list[Path] = []
        self._only_saving = False
        with self._explained():
            if self.path.exists() and not self.path.is_dir():
                raise ValueError(f"cannot write to {self.path}: it is a file. Name a folder.")
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()
            self._refuse_foreign(names)

    def open_store(self) -> Store:
        """The folder's results store."""
        return Store(self.path / STORE)

    def check(self, launch: Launch) -> None:
        """Refuse if the folder holds other work, and take nothing."""
        if (self.path / STORE).exists():
            with closing(self.open_store()) as store:
                store.check(launch)

    def claim(self, launch: Launch) -> None:
        """Take the folder for `launch`, unless it holds another."""
        with closing(self.open_store()) as store:
            store.begin(launch)

    def claim_for_saving(self, is_own: Callable[[Store], bool] = lambda store: False) -> None:
        """Take the folder for a result computed elsewhere, in place of any that was saved there.

        If the folder holds work of its own, `is_own` must find that the result is that work.
        """
        self._only_saving = True
        if (self.path / STORE).exists():
            with closing(self.open_store()) as store:
                self._only_saving = not store.launches() or store.ends_with(SAVED)
                if not (self._only_saving or is_own(store)):
                    raise store.refusal("the results of other work")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ValueError(f"cannot write to {self.path}: {error.strerror or error}.") from None

    def _refuse_foreign(self, names: Iterable[str]) -> None:
        for name in names:
            if os.path.lexists(file := self.path / name) and not self._owns(file):
                raise ValueError(
                    f"{file} was not written there by bestreply, or has been edited since."
                    " Move it away, or give `out` a new folder."
                )

    def _owns(self, file: Path) -> bool:
        if not (file.is_file() and (self.path / STORE).exists()):
            return False
        with closing(self.open_store()) as store:
            return store.wrote(file.name, _sha256(file))

    @contextmanager
    def drafts(self, outdated: Iterable[str] = ()) -> Iterator[Path]:
        """A scratch folder. On leaving, each file written there takes its place in one step.

        Our own files among `outdated` are removed, unless they were written again.
        """
        with (
            self._explained(),
            tempfile.TemporaryDirectory(prefix=".draft-", dir=self.path) as name,
        ):
            yield Path(name)
            files = sorted(Path(name).iterdir())
            self._refuse_foreign(file.name for file in files)
            with closing(self.open_store()) as store:
                if self._only_saving:
                    store.begin(SAVED)
                    outdated = store.file_names()
                store.will_write([(file.name, _sha256(file)) for file in files])
            for stale in {*outdated} - {file.name for file in files}:
                if self._owns(self.path / stale):
                    (self.path / stale).unlink()
            for file in files:
                if (target := self.path / file.name).exists():
                    file.chmod(target.stat().st_mode)  # a private file stays private
                file.replace(target)
            self.written = [self.path / file.name for file in files]


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
