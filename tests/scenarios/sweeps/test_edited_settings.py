"""A rerun notices an edited setting, even one that changes only a few of the runs."""

from types import SimpleNamespace

import numpy as np
import pytest

from bestreply.scenarios import sweep


@pytest.mark.parametrize("edited", ["list", "attribute"])
def test_an_edit_that_touches_one_run_in_thirty_is_refused(edited, tmp_path):
    sizes, config = [1.0], SimpleNamespace(size=1.0)

    def play(seed, k):
        return {"v": sizes[0] * config.size * (np.random.default_rng(seed).random() < 0.2)}

    assert sweep(play, {"k": [1]}, replications=30, out=tmp_path).runs["v"].sum() == 1
    if edited == "list":
        sizes[0] = 5.0
    else:
        config.size = 5.0
    with pytest.raises(ValueError, match=r"had v = 1\.0, and now has 5\.0"):
        sweep(play, {"k": [1]}, replications=30, out=tmp_path)
