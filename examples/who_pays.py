"""Who pays when some sources turn strategic: those who stay honest, or the liars themselves?"""

import numpy as np

from bestreply.agents import BestResponse, Honest
from bestreply.games import Game, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import equilibrium

game, changes = Game(LpRegression(), bounds=(0, 1)), {}
print("strategic share   change in cost: honest   strategic   (means of 200 populations)")
for share in (0.05, 0.25, 0.5, 0.9):
    mix = {Honest(): 1 - share, BestResponse(): share}
    groups = sum(equilibrium(game, synthetic(100, 5, k).mix(mix, k)).groups for k in range(200))
    changes[share] = honest, strategic = (groups["cost"] / groups["honest_cost"] - 1)[
        ["Honest", "BestResponse"]
    ]
    print(f"{share:>15.0%} {honest:>+24.1%} {strategic:>+11.1%}")

losing = [share for share, change in changes.items() if np.all(change > 0)]
print(f"Answer: liars as a group lose too at these strategic shares: {losing}")
