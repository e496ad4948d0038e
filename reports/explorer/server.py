"""Serving the explorer to this machine."""

import asyncio
import threading
from importlib.util import find_spec
from typing import Any

from ...agents.population import People, as_population
from ...games.game import AnyGame, as_game
from ...scenarios import Scenario
from .state import State


class Explorer:
    """A running explorer. A notebook shows it, and `url` opens it in a tab of its own."""

    def __init__(self, state: State, title: str, port: int) -> None:
        from bokeh.server.server import Server

        from .view import View

        def fill(document: Any) -> None:
            View(state, title, document)

        async def start() -> Any:
            server = Server(fill, address="127.0.0.1", port=port)
            server.start()
            return server

        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        try:
            self._server = asyncio.run_coroutine_threadsafe(start(), self._loop).result()
        except (OSError, OverflowError) as error:
            raise ValueError(f"cannot listen on port {port}: {error}. Choose another.") from None
        self.url = f"http://localhost:{self._server.port}/"

    def stop(self) -> None:
        """Stop serving, and free the port."""
        self._loop.call_soon_threadsafe(self._server.unlisten)
        self._loop.call_soon_threadsafe(self._loop.stop)

    def __repr__(self) -> str:
        return f"<Explorer at {self.url}>"

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 760px; border: 0"
        frame = f'<iframe src="{self.url}" title="Explorer" style="{style}"></iframe>'
        return f'{frame}<a href="{self.url}" target="_blank">Open it in a tab of its own</a>'


def explore(game: AnyGame | Scenario, people: People | None = None, port: int = 0) -> Explorer:
    """Serve a live page on which agents are dragged, and the equilibrium follows.

    Only this machine can reach it, and each tab has a game of its own. It needs the extra
    `explore`. Leave it as the last line of a notebook's cell.

    Args:
        game: A `Game`, or a mechanism, for its default game. It may also be a `Scenario`, alone.
            Of a sweep it takes the first game, and it leaves out any events.
        people: Agents who hold numbers with at most one feature, points in the plane, or ballots
            on three projects.
        port: The port to listen on. By default, any that is free.

    Returns:
        The running explorer. It serves its `url` until `stop()`, or until Python exits.
    """
    if find_spec("bokeh") is None:
        raise ImportError("the explorer needs Bokeh: pip install bokeh")
    if not isinstance(game, Scenario):
        game = Scenario(as_population(people), as_game(game))
    elif people is not None:
        raise ValueError("give a Scenario alone: it has its own people")
    title = game.description or "your game"
    if game.is_sweep or game.plans[0].events:
        title += " (its first game only)"
    return Explorer(State.of(game), title, port)
