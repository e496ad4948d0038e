"""The seed of each replication. Unlike `seed + replication`, neighbouring seeds share no runs."""

from functools import lru_cache

import numpy as np

#: pandas, scikit-learn and NumPy's `RandomState` take only seeds below this.
SHORT = 2**32


def child_seed(seed: int, *path: int) -> int:
    """A hash of its arguments, of 48 bits so that a spreadsheet keeps every digit."""
    sequence = np.random.SeedSequence(seed, spawn_key=path)
    return int(sequence.generate_state(1, np.uint64)[0]) >> 16


def replication_seed(seed: int, replication: int) -> int:
    """For built-in sources: `seed` for replication 0, and a hash of the two for the others."""
    return child_seed(seed, replication) if replication else seed


def short_seed(seed: int, replication: int) -> int:
    """For the user's code: below `SHORT`, and `seed` for replication 0 if that is short enough.

    Hashes of 32 bits would collide in a large sweep. Each step here is one-to-one, so these cannot.
    """
    first, stride = _first_and_stride(seed)
    mixed = replication * stride % SHORT
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):  # odd, from MurmurHash3's finaliser
        mixed = (mixed ^ mixed >> 16) * multiplier % SHORT
    return (first + (mixed ^ mixed >> 16)) % SHORT


@lru_cache(maxsize=1)
def _first_and_stride(seed: int) -> tuple[int, int]:
    return seed if seed < SHORT else child_seed(seed, 0), child_seed(seed, 1) | 1
