"""The page of one run."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..agents.population import counted
from ..audits.wording.figures import change, error_of, figure
from ..sim import Played, Status
from ..sim.profile import Profile
from .fit import state_of
from .page import agent_table, check_page_name, page_axes, picture, write_page
from .replay import replay
from .save import fitting_plots

_CAPTIONS = {
    "fit": ("The truth, the reports and both fits", "Reports and fit {state}."),
    "reports": ("Reports, round by round", "Each line is one reported number."),
    "gap": (
        "How far play is from an equilibrium",
        "The gap is how far the least content agent is from its best report.",
    ),
    "shares": ("Strategies in use", "An imitator counts under the strategy that it took up."),
    "orbit": ("The cycle", "Play returns to these states for ever."),
}
_HEADINGS = {
    "gain": "Gain",
    "strategy": "Strategy",
    "rows": "Rows",
    "mean_lie": "Mean distance from the truth",
    "honest_cost": "Cost if all are honest",
    "cost": "Cost here",
}


def write_run_page(
    run: Profile, path: str | os.PathLike[str], title: str = "A run", notes: Iterable[str] = ()
) -> Path:
    """Write the page of a `Run` or `Solution`. `notes` are sentences about its data."""
    check_page_name(path)
    pictures = [
        picture(
            plot(run, page_axes()),
            _CAPTIONS[name][0],
            _CAPTIONS[name][1].format(state=state_of(run)),
        )
        for name, plot in fitting_plots(run).items()
    ]
    played = isinstance(run, Played) and run.moves
    return write_page(
        "run.html",
        path,
        title=title,
        headline=_headline(run),
        summary=_summary(run),
        details=run.details(),
        pictures=pictures,
        agents=agent_table(run.agents, _HEADINGS, ["gain"]),
        replay=replay(run) if isinstance(run, Played) and played else None,
        notes=[notes] if isinstance(notes, str) else list(notes),
    )


def _headline(run: Profile) -> str:
    reached = "an equilibrium, where no strategic agent can do better alone"
    if not isinstance(run, Played) or run.status is Status.EQUILIBRIUM:
        if not run.certificate.players:
            reached = "a state in which no agent is strategic"
        elif not run.certificate.exact:
            reached = "a state with no improvement found by search, which is no proof"
    if not isinstance(run, Played):
        return f"The game was solved directly for {reached}."
    rounds, period = (
        counted(n, "round") for n in (run.rounds, run.cycle.period if run.cycle else 0)
    )
    return {
        Status.EQUILIBRIUM: f"After {rounds}, play reached {reached}.",
        Status.CYCLE: f"Play never settles: it goes round in a cycle of {period}.",
        Status.REST: f"Play stopped after {rounds}, though an agent could still do better.",
        Status.BUDGET: f"Play had not settled when it was stopped, after {rounds}.",
    }[run.status]


def _summary(run: Profile) -> str:
    outcome = run.average
    (name, error), (_, honest) = error_of(outcome), error_of(run.honest)
    cause = "these reports make"
    if outcome is not run.outcome:
        cause = f"play over {run.average_over} makes"
    text = f"Against all-honest play, {cause} the {name} {change(honest, error)}."
    if outcome.ratio is not None:
        text += (
            f" The {outcome.risk_words} is {figure(outcome.ratio, 6)} times that of the best"
            f" {outcome.benchmark}."
        )
    elif outcome.withheld:
        text += f" The ratio is withheld: {outcome.withheld}."
    return text
