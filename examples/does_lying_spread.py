"""If a few sources best-respond and the rest copy better-off neighbours, does lying spread?"""

import networkx as nx

from bestreply import BestResponse, Game, LpRegression, Simulator, synthetic
from bestreply.agents import Imitator
from bestreply.reports import new_axes, plot_shares
from bestreply.sim import RandomOrder

graph = nx.watts_strogatz_graph(100, k=4, p=0.1, seed=0)
people = synthetic(n=100, d=5, seed=0).mix({Imitator(graph): 0.95, BestResponse(): 0.05})
run = Simulator(Game(LpRegression()), people, RandomOrder(), seed=0).run(max_rounds=80)
print(run)

plot_shares(run, new_axes()).figure.savefig("does_lying_spread.png")

first, last = run.shares["BestResponse"].iloc[[0, -1]]
print(f"Answer: in this run, best responders go from {first:.0%} to {last:.0%} of the agents")
