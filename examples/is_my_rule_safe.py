"""Does a robust rule take away the reason to lie?"""

import numpy as np

from bestreply import examine
from bestreply.reports import new_axes, plot_witness


def trimmed_mean(x, y):
    return np.sort(y)[1:-1].mean()


card = examine(trimmed_mean, budget=300, populations=5)
print(card)

plot_witness(card.lie.witness, new_axes()).figure.savefig("is_my_rule_safe.png")

print(f"Answer: {card.verdict}")
