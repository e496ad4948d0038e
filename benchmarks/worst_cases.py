"""How near `worst_case` comes to known bounds, and in what CPU time. Give a number of seeds."""

import math
import sys
import time

from timing import show

from bestreply.games import CFA, BoundingBox, CoordinateMedian, LpRegression
from bestreply.sim import worst_case

CASES = [
    ("coordinate median, 4 agents", math.sqrt(2), CoordinateMedian(), 4, {"dimensions": 2}),
    (
        "bounding box, any advice, 3 agents",
        1 + math.sqrt(2),
        BoundingBox((0, 0)),
        3,
        {"dimensions": 2, "advice": "any"},
    ),
    ("CFA, any advice, 3 agents of 2 rows", 5, CFA(1, 0), 3, {"rows": 2, "advice": "any"}),
    ("mean at equilibrium, 5 agents", 5, LpRegression(), 5, {"features": 0, "strategic": True}),
    (
        "least squares at equilibrium, 4 agents",
        math.inf,
        LpRegression(),
        4,
        {"features": 1, "strategic": True},
    ),
]

if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
    for name, bound, rule, agents, options in CASES:
        ratios, times = [], []
        for seed in seeds:
            start = time.process_time()
            ratios.append(worst_case(rule, agents, seed=seed, **options).ratio)
            times.append(time.process_time() - start)
        if bound == math.inf:
            show(f"{name}: least ratio", min(ratios), "", at_least=100)
        else:
            assert max(ratios) <= bound * (1 + 1e-11), f"{max(ratios)} exceeds a proved bound"
            short = 100 * (1 - min(ratios) / bound)
            show(f"{name}: furthest below {bound:.4f}", short, "%", at_most=1)
        show(f"{name}: longest search", max(times), "s of CPU", at_most=30)
