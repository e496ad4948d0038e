"""Does a robust rule take away the reason to lie?"""

import numpy as np

from bestreply.sim import examine


def trimmed_mean(x, y):
    return np.sort(y)[1:-1].mean()


card = examine(trimmed_mean, budget=300, populations=5)
print(card)
print(f"Answer: {card.verdict}")
