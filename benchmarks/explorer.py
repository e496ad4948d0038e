"""What one step of a drag costs the explorer's server, beside solving the game, with 100 agents.

A step changes the state, solves it, updates the widgets, and writes the message for the browser.
"""

from itertools import cycle

import numpy as np
from bokeh.document import Document
from bokeh.protocol import Protocol
from timing import seconds, show

from bestreply import Scenario, equilibrium
from bestreply.reports.explorer.frame import Frame
from bestreply.reports.explorer.state import State
from bestreply.reports.explorer.view import View

LINE = {"source": "synthetic", "d": 1}
GAMES = {
    "one number, the mean": ({"source": "synthetic", "d": 0}, {"mechanism": "lp"}),
    "a line, least squares": (LINE, {"mechanism": "lp"}),
    "a line, p = 3": (LINE, {"mechanism": "lp", "p": 3}),
    "a line, least absolute deviations": (LINE, {"mechanism": "lad"}),
    "the plane, the mean point": ({"source": "points"}, {"mechanism": "mean-point"}),
    "ballots, the mean": ({"source": "ballots", "projects": 3}, {"mechanism": "mean-point"}),
}


def timings(scenario):
    document, changes = Document(), []
    view = View(State.of(scenario), "", document)
    document.to_json()  # as when a tab opens, after which only changes are sent
    document.on_change(lambda change: changes.append(change))
    places = cycle(np.linspace(*view.state.window, 12)[3:-3])

    def update():
        view._solving = view.state  # so that it is solved here, and not on a thread
        view.change(State.dragged, next(places))
        view.show(Frame(view.state))
        assert Protocol().create("PATCH-DOC", changes).content_json
        assert view.frame.result
        changes.clear()

    update()
    taken, result = seconds(update, 30), view.frame.result
    return taken, seconds(lambda: equilibrium(result.game, result.people), 30)


if __name__ == "__main__":
    for name, (people, game) in GAMES.items():
        update, solve = (1000 * t for t in timings(Scenario(people | {"n": 100}, game)))
        show(f"{name}: solving", solve, "ms")
        show(f"{name}: an update", update, "ms", at_most=2 * solve + 30)
