"""Sources that all revise at once can overshoot for ever. How small a step makes them settle?"""

from bestreply.agents import Damped, Population
from bestreply.games import Game, LpRegression
from bestreply.sim import Simulator, Simultaneous

game = Game(LpRegression(), bounds=(0, 1))
people = Population([0.5] * 8)
settled = []
for step in (1, 0.5, 0.3, 0.24, 0.1):
    damped = people.replace(strategy=Damped(step))
    run = Simulator(game, damped, Simultaneous(), start=[0.45] * 8).run()
    print(f"step {step:<5} {run.status} after {run.rounds} rounds")
    if run.status == "equilibrium":
        settled.append(step)

print(f"Answer: the largest step tried that settles is {max(settled)}; 2/n is {2 / len(people)}")
