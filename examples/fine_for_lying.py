"""How heavy must a fine on lies be to keep the price of anarchy under 1.01?"""

from bestreply.agents import Squared
from bestreply.games import Game, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator

game, people = Game(LpRegression(), bounds=(0, 1)), synthetic(n=50, d=3, seed=0)
enough = []
for fine in (0, 0.001, 0.003, 0.01, 0.03, 0.1):
    fined = people.replace(preference=Squared(lie_cost=fine, lie_power=1))
    run = Simulator(game, fined).run()
    liars = (run.agents["mean_lie"] > 0).sum()
    print(f"fine {fine:<6} a unit: {run.status}, ratio {run.outcome.ratio:.4f}, {liars} liars")
    if run.status == "equilibrium" and run.outcome.ratio < 1.01:
        enough.append(fine)

print(f"Answer: of those tried, {min(enough)} for each unit of lie")
