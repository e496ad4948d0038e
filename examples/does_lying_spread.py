"""If a few sources best-respond and the rest copy better-off neighbours, does lying spread?"""

import networkx as nx

from bestreply.agents import BestResponse, Imitator
from bestreply.games import Game, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import RandomOrder, Simulator

graph = nx.watts_strogatz_graph(100, k=4, p=0.1, seed=0)
people = synthetic(n=100, d=5, seed=0).mix({Imitator(graph): 0.95, BestResponse(): 0.05})
simulator = Simulator(Game(LpRegression()), people, RandomOrder(), seed=0)
for rounds in (1, 4, 15, 60):
    run = simulator.run(max_rounds=rounds)
    copied = sum(memory["strategy"] == BestResponse() for memory in run.memory.values())
    print(f"round {run.rounds:>2}: {copied} imitators best-respond; ratio {run.outcome.ratio:.3f}")

print(f"Answer: after {run.rounds} rounds, {copied} of the 95 imitators have taken it up")
