"""Which mixes are measured, and which deals are played to measure them.

A replication puts the agents in a row of seats, and a deal gives a strategy to each seat.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, groupby, pairwise, permutations, product
from typing import NamedTuple, TypeAlias

#: How many agents hold each strategy.
Mix: TypeAlias = tuple[int, ...]
#: Blocks of neighbouring seats, each as its strategy and its length.
Deal: TypeAlias = tuple[tuple[int, int], ...]

MAX_MIXES = 2_000
MAX_LISTED = 100_000
#: By default every mix is measured if there are no more than this, and otherwise a coarse grid.
_FEW_MIXES = 101
_COARSE_STEPS = {2: 20, 3: 10, 4: 5, 5: 3}


class Swap(NamedTuple):
    """The deals before and after the agent in `seat` changes its strategy."""

    before: Deal
    after: Deal
    seat: int


@dataclass(frozen=True, eq=False)
class Design:
    """The `deals` of one replication, and those that measure each mix."""

    deals: list[Deal]
    mixes: dict[Mix, list[Deal]]
    #: By mix, old strategy and new one. None if every deal is listed, as all then count.
    switches: dict[tuple[Mix, int, int], Swap] | None

    @property
    def listed(self) -> bool:
        """Whether it plays every possible deal."""
        return self.switches is None


def listed_design(agents: int, strategies: int) -> Design:
    """Every way to give each agent a strategy."""
    if deal_count(agents, strategies) > MAX_LISTED:
        raise ValueError(
            f"too many deals to list: {agents:,} agents and {strategies} strategies make"
            f' {strategies}^{agents}, and the limit is {MAX_LISTED:,}. Use deals = "sampled".'
        )
    mixes: dict[Mix, list[Deal]] = {}
    for seats in product(range(strategies), repeat=agents):
        deal = _joined((strategy, 1) for strategy in seats)
        mixes.setdefault(mix_of(deal, strategies), []).append(deal)
    mixes = dict(sorted(mixes.items(), reverse=True))
    return Design(_in_order(deal for deals in mixes.values() for deal in deals), mixes, None)


def sampled_design(agents: int, strategies: int, steps: int | None) -> Design:
    """One deal for each mix of a grid, and one for each switch from it."""
    grid = _grid(agents, strategies, steps)
    mixes = {mix: [_joined(enumerate(mix))] for mix in sorted(grid, reverse=True)}
    switches = {}
    for mix in mixes:
        for old, new in moves_from(mix):
            if old > new and (there := moved(mix, old, new)) in mixes:
                back = _switch(there, new, old)  # one measurement serves both directions
                switches[mix, old, new] = Swap(back.after, back.before, back.seat)
            else:
                switches[mix, old, new] = _switch(mix, old, new)
    deals = [deal for (deal,) in mixes.values()]
    deals += [deal for switch in switches.values() for deal in (switch.before, switch.after)]
    return Design(_in_order(deals), mixes, switches)


def deal_count(agents: int, strategies: int) -> float:
    """How many deals there are, or infinity if they are far past any limit."""
    return strategies**agents if agents < 64 else math.inf


def mix_of(deal: Deal, strategies: int) -> Mix:
    """The mix that a deal makes."""
    return tuple(sum(size for held, size in deal if held == s) for s in range(strategies))


def moves_from(mix: Mix) -> Iterator[tuple[int, int]]:
    """Each strategy that somebody holds, with each other one."""
    return ((old, new) for old, new in permutations(range(len(mix)), 2) if mix[old])


def moved(mix: Mix, old: int, new: int) -> Mix:
    """The mix after one agent has switched."""
    return tuple(count - (s == old) + (s == new) for s, count in enumerate(mix))


def pure(agents: int, strategies: int, held: int) -> Mix:
    """The mix in which all hold one strategy."""
    return tuple(agents * (s == held) for s in range(strategies))


def mix_count(steps: int, strategies: int) -> int:
    """The number of ways to share `steps` among the strategies."""
    return math.comb(steps + strategies - 1, strategies - 1)


def _grid(agents: int, strategies: int, steps: int | None) -> set[Mix]:
    """Shares in multiples of 1 / `steps`, rounded to whole agents; and each lone mutant."""
    if steps is None:
        few = mix_count(agents, strategies) <= _FEW_MIXES
        steps = agents if few else _COARSE_STEPS.get(strategies, 2)
    steps = min(steps, agents)
    if (count := mix_count(steps, strategies)) > MAX_MIXES:
        raise ValueError(
            f"too many mixes: {strategies} strategies in {steps:,} steps make {count:,}, and the"
            f" limit is {MAX_MIXES:,}. Lower steps."
        )
    grid = set()
    for bars in combinations(range(steps + strategies - 1), strategies - 1):
        ends = [(2 * (bar - k) * agents + steps) // (2 * steps) for k, bar in enumerate(bars)]
        grid.add(tuple(end - start for start, end in pairwise([0, *ends, agents])))
    pairs = permutations(range(strategies), 2)
    return grid | {moved(pure(agents, strategies, old), old, new) for old, new in pairs}


def _switch(mix: Mix, old: int, new: int) -> Swap:
    """The holder of `old` who sits nearest to the holders of `new` joins them.

    If nobody sits between them, the result is the next mix's own deal, which is played only once.
    """
    blocks = [*enumerate(mix)]
    stay, go = (old, mix[old] - 1), (new, 1)
    parts, offset = ([stay, go], mix[old] - 1) if new > old else ([go, stay], 0)
    after = _joined([*blocks[:old], *parts, *blocks[old + 1 :]])
    return Swap(_joined(blocks), after, sum(mix[:old]) + offset)


def _joined(blocks: Iterable[tuple[int, int]]) -> Deal:
    alike = groupby((block for block in blocks if block[1]), lambda block: block[0])
    return tuple((strategy, sum(size for _, size in group)) for strategy, group in alike)


def _in_order(deals: Iterable[Deal]) -> list[Deal]:
    """Each once, the most evenly mixed last: that is the run by which a store is checked."""

    def evenness(deal: Deal) -> tuple[int, int]:
        held = [count for count in mix_of(deal, max(deal)[0] + 1) if count]
        return len(held), min(held)

    return sorted(dict.fromkeys(deals), key=evenness)
