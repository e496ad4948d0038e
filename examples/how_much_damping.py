"""Sources that all revise at once can overshoot for ever. How small a step makes them settle?"""

from bestreply import Game, LpRegression, Population, Simulator
from bestreply.agents import Damped
from bestreply.reports import new_axes
from bestreply.sim import Simultaneous

game = Game(LpRegression(), bounds=(0, 1))
ax, settled = new_axes(), []
for step in (0.3, 0.24, 0.1):
    people = Population([0.5] * 8, strategy=Damped(step))
    run = Simulator(game, people, Simultaneous(), start=[0.45] * 8).run()
    print(f"step {step:<5} {run.status} after {run.rounds} rounds")
    if run.status == "equilibrium":
        settled.append(step)
    means = [reports.mean() for reports in run.replay(range(min(run.rounds, 15) + 1))]
    ax.plot(means, ".-", label=f"step {step}: {run.status}")

ax.set(xlabel="round", ylabel="published mean; all 8 agents want 0.5")
ax.figure.legend(loc="outside lower center", ncols=3, frameon=False)
ax.figure.savefig("how_much_damping.png")

print(f"Answer: of the steps tried, {max(settled)} is the largest that settles")
