import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bestreply.agents import BestResponse, Honest, Population


@pytest.fixture(scope="session")
def random_games():
    """The benchmark's generators of awkward games: `power_game` and `any_game`."""
    script = Path(__file__).parents[3] / "benchmarks" / "random_games.py"
    return SimpleNamespace(**runpy.run_path(str(script)))


@pytest.fixture(scope="session")
def crowd():
    """Builds a population in which the flagged rows best-respond and the rest are honest."""

    def build(x, y, strategic):
        strategies = [BestResponse() if flag else Honest() for flag in strategic]
        return Population(y=y, x=x, strategy=strategies)

    return build


@pytest.fixture(scope="session")
def table():
    """Draws features, and labels that run from 0 to 1."""

    def draw(n, d, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(0, 0.5, (n, d))
        y = x @ rng.uniform(-1, 1, d) + rng.normal(0, 0.25, n)
        return x, (y - y.min()) / np.ptp(y)

    return draw


@pytest.fixture(scope="session")
def setting_of():
    """Builds a game's setting, with one agent a row."""

    def build(game, x, y, peaks=None):
        return game.setting(x, y, np.arange(len(y)), y if peaks is None else peaks)

    return build
