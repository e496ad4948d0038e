"""A card's searches for lies, over the same instances as its worst cases."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from ....agents import Population
from ....games import Game
from ....support.arrays import differing_rows
from ....support.progress import Progress
from .failures import Failures
from .instances import Instances
from .manipulation import Finding, Hunt, Manipulation

_PAIRS_A_POPULATION = 3


class LieSearch:
    """A search for a lie by exactly that many `liars`."""

    def __init__(self, liars: int, max_fits: int, seed: int) -> None:
        self._liars, self._max_fits = liars, max_fits
        self._rng = np.random.default_rng([seed, 2, liars])
        self._populations = self._groups = self._fits = 0
        self._failures = Failures()

    def run(self, spaces: Sequence[Instances], known: Sequence[tuple[Game, Population]]) -> Finding:
        """Try drawn populations while the budget lasts, and then the `known` worst cases.

        A pair in which only one lies, and only for itself, is returned if no other is found.
        """
        witness = None
        with Progress("fits", self._max_fits) as progress:
            for game, people in itertools.chain(self._drawn(spaces), known):
                progress.show(min(self._fits, self._max_fits))
                for found in self._witnesses(game, people):
                    if _needs_all(found):
                        return Finding(found, self._populations, self._groups, self._fits, False)
                    witness = witness or found
        return Finding(witness, self._populations, self._groups, self._fits, witness is None)

    def _drawn(self, spaces: Sequence[Instances]) -> Iterator[tuple[Game, Population]]:
        """Numbers on grids, since ties are where rules break, and a witness should be plain."""
        for steps, space in itertools.cycle(itertools.product((10, 4, 20, 2, 100), spaces)):
            if self._fits >= self._max_fits:
                return
            self._fits += 1
            yield space.build(space.draw(self._rng, steps))

    def _witnesses(self, game: Game, people: Population) -> Iterator[Manipulation]:
        groups = list(itertools.combinations(people.names.tolist(), self._liars))
        if self._liars > 1:
            groups = [groups[k] for k in self._rng.permutation(len(groups))[:_PAIRS_A_POPULATION]]
        self._populations += 1
        with self._failures:
            for group in groups:
                hunt = Hunt(game)
                try:
                    witness = hunt.attempt(people, group)
                finally:
                    self._fits += hunt.fits
                self._groups += 1
                if witness:
                    yield witness

    @property
    def skipped(self) -> list[str]:
        """A sentence on the populations on which the rule failed, if there are any."""
        who = "one agent" if self._liars == 1 else "a pair"
        sentence = (
            f"Lies by {who}: the rule gave no fit on {self._failures.count:,} of"
            f" {self._populations:,} populations, first: {self._failures.message}"
        )
        return [sentence] if self._failures.count else []


def _needs_all(witness: Manipulation) -> bool:
    """Whether every member has a part: it lies, or it is the one for whom the other lies."""
    people, costs = witness.people, witness.replay()
    changed = differing_rows(witness.reports, people.y)
    lying = [name for name in costs if changed[people.rows(people.position(name))].any()]
    return len(lying) == len(costs) or not any(costs[k][1] < costs[k][0] for k in lying)
