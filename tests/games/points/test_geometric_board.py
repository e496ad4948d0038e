import numpy as np
import pytest

from bestreply import Game, Population
from bestreply.games import CostTerms, GeometricMedian
from bestreply.sim.core.match import Match


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_lie_that_was_weighed_is_reused_only_for_the_same_move(dimensions):
    rng, rule = np.random.default_rng(dimensions), GeometricMedian()
    points = rng.random((20, dimensions))
    board = Match(Game(rule), Population(points)).board(points)
    for turn in range(40):
        agent, other = rng.choice(20, 2, replace=False)
        own, others = (np.arange(dimensions) + dimensions * k for k in (agent, other))
        lie = hint.report if (hint := board.hint(own, CostTerms())) else rng.random(dimensions)
        if turn % 2:
            trial = np.where(np.arange(20)[:, None] == agent, lie, points)
            assert board.prospect(own, lie)[0][1] == pytest.approx(rule.fit(y=trial).point)
        moves = [[(own, lie)], [(others, lie)], [(own, -lie)], [(others, -lie), (own, lie)], []]
        for rows, report in moves[turn % 5]:
            board.move(rows, report)
            points.flat[rows] = report
        assert board.predictions(own) == pytest.approx(rule.fit(y=points).point, abs=1e-9)
