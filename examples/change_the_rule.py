"""After play has bent a least-squares fit, does a strategyproof rule bring the truth back?"""

from bestreply.agents import BestResponse, TruthBiased
from bestreply.games import Game, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import ChangeGame, Simulator

liars = {}
for strategy in (BestResponse(), TruthBiased()):
    people = synthetic(n=30, d=2, seed=0).replace(strategy=strategy)
    events = [ChangeGame(LpRegression(p=1))]
    run = Simulator(Game(LpRegression(p=2)), people, events=events).run()
    for phase in run.phases:
        liars[strategy] = (phase.agents["mean_lie"] > 1e-9).sum()
        print(
            f"{strategy}, p = {phase.game.mechanism.p:g}: {phase.status},"
            f" ratio {phase.outcome.ratio:.3f}, {liars[strategy]} of 30 lie"
        )

print(
    f"Answer: {liars[BestResponse()]} best responders keep a lie that no longer helps them,"
    f" against {liars[TruthBiased()]} truth-biased agents"
)
