import hashlib
import os
import sqlite3
from contextlib import closing

import pytest

from bestreply.support.folder import LEDGER, Folder


def write(path, kind, whole=True, **files):
    with Folder(path, kind).drafts(whole) as drafts:
        for name, text in files.items():
            (drafts / name).write_text(text)


def held(path):
    return {
        f.name: f.read_text() for f in path.iterdir() if f.name not in (LEDGER, "results.sqlite")
    }


def test_a_call_replaces_and_removes_only_the_unedited_files_of_its_kind(tmp_path):
    (tmp_path / "mine").write_text("mine")
    write(tmp_path, "run", a="1", b="1", c="1")
    write(tmp_path, "sweep", s="1")
    (tmp_path / "c").write_text("edited")
    write(tmp_path, "run", whole=False, a="2")
    assert held(tmp_path)["b"] == "1"
    write(tmp_path, "run", a="3")
    assert held(tmp_path) == {"mine": "mine", "a": "3", "c": "edited", "s": "1"}


@pytest.mark.parametrize(("name", "cause"), [("mine", "not written there"), ("s", "the sweep")])
def test_a_refusal_changes_nothing(tmp_path, name, cause):
    (tmp_path / "mine").write_text("mine")
    write(tmp_path, "sweep", s="1")
    with pytest.raises(ValueError, match=cause):
        Folder(tmp_path, "run", [name])
    with pytest.raises(ValueError, match=cause):
        write(tmp_path, "run", a="2", **{name: "2"})
    assert held(tmp_path) == {"mine": "mine", "s": "1"}


def test_writing_what_is_there_already_does_not_take_it_from_its_owner(tmp_path):
    write(tmp_path, "run", a="1")
    write(tmp_path, "plots", a="1")
    write(tmp_path, "plots", b="1")
    assert held(tmp_path) == {"a": "1", "b": "1"}


def test_new_files_have_ordinary_permissions_and_private_ones_stay_private(tmp_path):
    (tmp_path / "plain").touch()
    write(tmp_path, "run", a="1", b="1")
    (tmp_path / "b").chmod(0o600)
    private = os.stat(tmp_path / "b").st_mode
    write(tmp_path, "run", a="2", b="2")
    modes = [os.stat(tmp_path / name).st_mode for name in ("a", "b")]
    assert modes == [os.stat(tmp_path / "plain").st_mode, private]


@pytest.mark.parametrize(
    ("names", "rows", "kind"),
    [
        (["run.json", "gap.png"], 0, "saved run"),
        (["runs.csv", "summary.csv"], 0, "saved sweep"),
        (["runs.csv", "summary.csv"], 1, "sweep"),
        (["runs.csv", "payoffs.csv"], 1, "evolution"),
        (["anarchy.csv"], 0, "study"),
    ],
)
def test_files_listed_in_an_earlier_releases_store_keep_their_owner(tmp_path, names, rows, kind):
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as store, store:
        store.executescript("CREATE TABLE files (name, sha256); CREATE TABLE runs (point)")
        store.executemany("INSERT INTO runs VALUES (?)", [("p",)] * rows)
        for name in names:
            (tmp_path / name).write_text("old")
            store.execute(
                "INSERT INTO files VALUES (?, ?)", (name, hashlib.sha256(b"old").hexdigest())
            )
    with pytest.raises(ValueError, match=f"the {kind} in"):
        Folder(tmp_path, "another", names)
    write(tmp_path, kind, **{names[0]: "new"})
    assert held(tmp_path) == {names[0]: "new"}
