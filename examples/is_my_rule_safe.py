"""Does a robust rule take away the reason to lie?"""

import numpy as np

from bestreply.games import Game
from bestreply.sim import find_manipulation


def trimmed_mean(x, y):
    return np.sort(y)[1:-1].mean() if len(y) > 2 else y.max()


def upper_median(x, y):
    return np.sort(y)[len(y) // 2]


broken = []
for rule in (trimmed_mean, upper_median):
    for rows in (1, 3):
        finding = find_manipulation(Game(rule, bounds=(0, 4)), max_rows=rows, max_fits=10_000)
        print(f"{rule.__name__}, max_rows={rows}: {finding}")
        if finding:
            broken.append(f"{rule.__name__} with max_rows={rows}")

print(f"Answer: no; lies pay under {', '.join(broken)}")
