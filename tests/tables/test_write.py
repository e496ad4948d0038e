import csv

import pandas as pd
import pytest

from bestreply.scenarios import write_table


def cells(path, separator=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@x", " =1", "\tx", "\rx"])
def test_formulas_stay_text(tmp_path, text):
    frame = pd.DataFrame({text: [text], "kind": pd.Categorical([text])}, pd.Index([text], name="a"))
    write_table(frame, tmp_path / "out.csv")
    assert cells(tmp_path / "out.csv") == [["a", f"'{text}", "kind"], [f"'{text}"] * 3]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "text", ["a;=1+1", "a,;=1+1;", "a; @x", 'a;"=1+1"', "a\t=1+1", "a\n=1+1", "\t=1", "\r=1"]
)
def test_no_separator_uncovers_a_formula(tmp_path, text, separator):
    write_table(pd.DataFrame({"n": [1], text: [text]}), path := tmp_path / "out.csv")
    starts = {cell.lstrip(' "')[:1] for row in cells(path, separator) for cell in row}
    assert not starts & {*"=+-@"}
    assert cells(path)[1][1].replace("'", "") == text


def test_numbers_and_plain_text_are_unchanged(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [-0.1 - 0.2, float("nan"), -1e-300],
            "mixed": [-3, "a\r1;b", "<é>"],
            "count": pd.array([-(2**60) - 1, None, 2], dtype="Int64"),
            "swept": pd.Series([-1, 0.5, None], dtype=object),
        }
    )
    write_table(frame, tmp_path / "new" / "out.csv")
    assert cells(tmp_path / "new" / "out.csv")[1:] == [
        ["-0.30000000000000004", "-3", str(-(2**60) - 1), "-1"],
        ["", "a\r1;b", "", "0.5"],
        ["-1e-300", "<é>", "2", ""],
    ]


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(ValueError, match=r"cannot write .* No space"):
        write_table(pd.DataFrame({"a": [1]}), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    with pytest.raises(ValueError, match="folder"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path)
