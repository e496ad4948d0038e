"""The widgets of one tab. They pass each change to the state, and show the frame that follows."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from html import escape
from importlib import resources
from typing import Any, get_args

import numpy as np
from bokeh.layouts import column, row
from bokeh.models import CustomJS, widgets

from ...agents.strategy import strategy_name
from ...support.figures import capitalised
from ..plots.style import RED, shown
from . import menus
from .drawing import Drawing
from .frame import Frame
from .state import Mode, State

_MODES = get_args(Mode)
_BOUNDED = {"plane": {0: "Bounds across", 1: "Bounds up"}, "ballots": {}}
#: Milliseconds between the rounds of a run, and before the page says that it is working.
_PAUSE = 400
_DOWNLOAD = """
const href = URL.createObjectURL(new Blob([cb_obj.tags[0]], {type: "application/toml"}))
Object.assign(document.createElement("a"), {href, download: "explored.toml"}).click()
"""


class View:
    """Fills a tab's document. Games are solved on a thread, so the page stays alive meanwhile."""

    def __init__(self, state: State, title: str, document: Any) -> None:
        self.state, self._document, self.drawing = state, document, Drawing(state)
        self.frame: Frame | None = None
        self._solving: State | None = None
        self._dragging = self._updating = False
        files = resources.files(__package__)
        css = [(files / "words.css").read_text("utf-8")]
        self.words = _widget("Div", "words", disable_math=True, stylesheets=css)
        self.message = _widget("Div", "message", disable_math=True, styles={"color": RED})
        for event, act in ("tap", self._grab), ("panstart", self._grab), ("pan", self._move):
            self.drawing.plot.on_event(event, act)
        document.title, document.template = title, (files / "page.html").read_text("utf-8")
        document.template_variables["points"] = bool(state.people.dimensions)
        for root in self.drawing.plot, *self._controls():
            document.add_root(root)
        self._show_state()
        document.on_event("document_ready", lambda _: self._solve())

    def _controls(self) -> list[Any]:
        def button(label: str, click: Callable[[], None]) -> Any:
            made = _widget("Button", label, label=label)
            made.on_event("button_click", lambda _: click())
            return made

        def wired(kind: str, name: str, change: Any, key: str = "value", **look: Any) -> Any:
            made = _widget(kind, name, **look)
            made.on_change(
                key, lambda attr, old, new: None if self._updating else self.change(change, new)
            )
            return made

        def slider(key: str, title: str) -> Any:
            ends: dict[str, Any] = {"title": title, "start": 0, "end": 1, "value": 0}
            return wired("Slider", key, lambda state, value: state.with_setting(key, value), **ends)

        labels = ["Equilibrium", "Watch play", "You be the liar"]
        self.mode = wired("RadioButtonGroup", "mode", _in_mode, "active", labels=labels)
        self.run = _widget("Toggle", "Run", label="Run", button_type="primary")
        self.run.on_change("active", lambda attr, old, new: self._run_on())
        restart = button("Restart", partial(self.change, State.in_mode, "play"))
        self.player = row(
            restart, button("Step", self._step), self.run, sizing_mode="stretch_width"
        )
        self.strategy = wired("Select", "strategy", State.with_strategy)
        self.rule = wired("Select", "rule", State.with_rule, title="Rule")
        self.scheduler = wired("Select", "scheduler", State.with_scheduler, title="Who moves when")
        self.sliders = {key: slider(key, title) for key, (title, *_) in menus.SETTINGS.items()}
        self.bounds = {}
        for axis, title in _BOUNDED.get(self.state.drawing, {1: "Bounds"}).items():
            lo, hi = self.state.window[:, axis].tolist()
            ends = {"start": lo, "end": hi, "value": (lo, hi), "step": (hi - lo) / 120}
            self.bounds[axis] = wired("RangeSlider", title, self._bounded, title=title, **ends)
        add = button("Add an agent", partial(self.change, State.added))
        remove = button("Remove this one", partial(self.change, State.removed))
        self.save = button("Save this scenario", self._save)
        self.save.js_on_change("tags", CustomJS(code=_DOWNLOAD))
        side = [self.message, self.words, self.drawing.gaps, self.strategy]
        side += [row(add, remove, sizing_mode="stretch_width"), self.rule, *self.sliders.values()]
        side += [*self.bounds.values(), self.scheduler, self.save]
        modes = column(self.mode, self.player, name="modes", sizing_mode="stretch_width")
        return [modes, column(side, name="side", sizing_mode="stretch_width")]

    def _bounded(self, state: State, _: object) -> State:
        return state.with_bounds(*np.squeeze([slider.value for slider in self.bounds.values()]).T)

    def change(self, change: Callable[..., State], *arguments: Any) -> None:
        """Make a change to the state, or say why not."""
        try:
            self.state = change(self.state, *arguments)
            self._solve()
        except ValueError as error:
            self.message.text = escape(f"{capitalised(str(error))}.")
        self._show_state()

    def _grab(self, event: Any) -> None:
        grabbed = self.state.row_at(np.r_[event.x, event.y])
        self._dragging = grabbed is not None
        if self._dragging:
            self.change(State.selected, grabbed)

    def _move(self, event: Any) -> None:
        if self._dragging:
            self.change(State.dragged, np.r_[event.x, event.y])

    def _step(self) -> None:
        """Show one more round, or the start again if play is over."""
        rounds, over = self.state.rounds, not self.frame or self.frame.settled
        self.change(State.in_mode, "play", 0 if over or rounds is None else rounds + 1)

    def _run_on(self) -> None:
        self.run.label = "Pause" if self.run.active else "Run"
        if self.run.active and self.state.mode == "play" and self._solving is None:
            self._step()

    def _save(self) -> None:
        if self.frame and self.frame.result:
            text = self.frame.scenario()
            self.save.tags = [text, self.save.tags[1:] != [True]]  # only a change downloads
            self.message.text = "Saved in part: see the file's first lines." * text.startswith("#")

    def _solve(self) -> None:
        """Solve the state, unless that is under way. Changes made meanwhile are solved as one."""
        if self._solving is None:
            self._solving = state = self.state
            self._document.add_timeout_callback(partial(self._say_slow, state), _PAUSE)
            threading.Thread(target=self._work, args=[state], daemon=True).start()

    def _work(self, state: State) -> None:
        frame = Frame(state)
        with suppress(AttributeError, RuntimeError):  # the tab, or the server, has closed
            self._document.add_next_tick_callback(partial(self.show, frame))

    def _say_slow(self, state: State) -> None:
        if self._solving is state:
            self.message.text = "Working… (a rule's first use may compile it)"

    def show(self, frame: Frame) -> None:
        """Draw a frame, and go on to the next if the state has changed or play is running."""
        self.frame, self._solving, self.message.text = frame, None, escape(frame.problem)
        self.drawing.show(frame)
        finding, *rest = map(escape, frame.words)
        figures = "".join(f"<p><b>{text}</b> {name}</p>" for name, text in frame.figures.items())
        self.words.text = f"<header>{figures}</header><h2>{finding}</h2><p>{' '.join(rest)}</p>"
        self._show_state()
        if frame.state is not self.state:
            self._solve()
        elif frame.settled or self.state.mode != "play":
            self.run.active = False
        elif self.run.active:
            self._document.add_timeout_callback(self._run_on, _PAUSE)

    def _show_state(self) -> None:
        state, self._updating = self.state, True
        self.drawing.select(state)
        self.mode.active, self.player.visible = _MODES.index(state.mode), state.mode == "play"
        self.rule.update(options=[*state.rules], value=state.rule_name)
        self.strategy.title = f"Strategy of agent {shown(state.agent)}"
        strategy = state.people.strategies[state.people.owner[state.row]]
        _offer(self.strategy, menus.STRATEGIES, strategy)
        _offer(self.scheduler, menus.SCHEDULERS, state.play["scheduler"])
        settings = state.settings()
        for key, slider in self.sliders.items():
            slider.visible = key in settings
        for key, (value, lo, hi, step) in settings.items():
            self.sliders[key].update(
                start=min(lo, value), end=max(hi, value), step=step, value=value
            )
        if self.frame and self.frame.state is state and "allowed" in self.frame.marks:
            for axis, slider in self.bounds.items():
                slider.value = tuple(corner[axis] for corner in self.frame.marks["allowed"][::2])
        self._updating = False


def _widget(kind: str, name: str, **look: Any) -> Any:
    return getattr(widgets, kind)(name=name, sizing_mode="stretch_width", **look)


def _in_mode(state: State, position: int) -> State:
    return state.in_mode(_MODES[position])


def _offer(select: Any, menu: dict[str, Any], chosen: Any) -> None:
    """Fill a list with a menu, and with what is `chosen` if that is not on it."""
    name = next((n for n in menu if menu[n] == chosen), shown(strategy_name(chosen)))
    select.update(options=[*menu | {name: chosen}], value=name)
