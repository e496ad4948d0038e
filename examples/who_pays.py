"""Who pays when some sources turn strategic: those who stay honest, or the liars themselves?"""

import pandas as pd

from bestreply import BestResponse, Game, Honest, LpRegression, equilibrium, synthetic
from bestreply.reports import new_axes

game, changes = Game(LpRegression(), bounds=(0, 1)), {}
for percent in (5, 25, 50, 75, 90):
    mix = {Honest(): 1 - percent / 100, BestResponse(): percent / 100}
    populations = (synthetic(n=100, d=5, seed=k).mix(mix, seed=k) for k in range(200))
    totals = sum(equilibrium(game, people).groups for people in populations)
    changes[percent] = 100 * (totals["cost"] / totals["honest_cost"] - 1)

table = pd.DataFrame(changes).T.rename_axis(index="strategic agents, %", columns=None)
print(table.round(1))

ax = table.plot(ax=new_axes(), style=["o-", "s-"], grid=True, ylabel="change in mean cost, %")
ax.axhline(0, color="grey")
ax.set_title("Against all-honest play, over 200 populations")
ax.figure.savefig("who_pays.png")

few, most = table["BestResponse"][[5, 90]]
print(f"Answer: the liars' own cost changes by {few:+.0f}% if 5% lie, and {most:+.0f}% if 90% do")
