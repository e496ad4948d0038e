"""After play has bent a least-squares fit, does a strategyproof rule bring the truth back?"""

from bestreply import BestResponse, Game, LpRegression, Simulator, synthetic
from bestreply.agents import TruthBiased
from bestreply.reports import new_axes, plot_reports
from bestreply.sim import ChangeGame

people, liars = synthetic(n=12, d=1, seed=0), []
for strategy in (BestResponse(), TruthBiased()):
    events = [ChangeGame(LpRegression(p=1))]  # once play has settled under least squares
    run = Simulator(Game(LpRegression(p=2)), people.replace(strategy=strategy), events=events).run()
    liars.append((run.agents["mean_lie"] > 1e-9).sum())
    print(f"{strategy}: {run.status}, ratio {run.outcome.ratio:.3f}, {liars[-1]} of 12 lie")

plot_reports(run, new_axes()).figure.savefig("change_the_rule.png")

print(f"Answer: {liars[0]} of 12 best responders keep a lie, and {liars[1]} truth-biased agents do")
