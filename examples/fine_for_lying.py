"""How heavy must a fine on lies be to keep the price of anarchy under 1.01?"""

from bestreply import Game, LpRegression, Simulator, synthetic
from bestreply.agents import Squared
from bestreply.reports import new_axes

game, people = Game(LpRegression(), bounds=(0, 1)), synthetic(n=50, d=3, seed=0)
ratios = {}
for fine in (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1):
    fined = people.replace(preference=Squared(lie_cost=fine, lie_power=1))
    run = Simulator(game, fined).run()
    ratios[fine] = run.average.ratio
    liars = (run.agents["mean_lie"] > 0).sum()
    print(f"fine {fine:<6} a unit: {run.status}, ratio {ratios[fine]:.4f}, {liars} liars")

ax = new_axes()
ax.semilogx(ratios.keys(), ratios.values(), "o-")
ax.axhline(1.01, color="grey", linestyle="--")
ax.set(xlabel="fine for each unit of lie", ylabel="price of anarchy")
ax.figure.savefig("fine_for_lying.png")

least = min(fine for fine, ratio in ratios.items() if ratio < 1.01)
print(f"Answer: of the fines tried, {least} for each unit of lie")
