"""The page of one run."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..sim import Phase, Played, Status
from ..sim.results.profile import Profile
from ..support.figures import change
from ..support.printout import counted
from .choice import fitting_plots
from .fit import state_of
from .harm import harm_alone, resolved_error
from .numbers import number, typeset
from .page import Harm, Subject, agent_table, check_page_name, page_axes, picture, write_page
from .play import phases_of
from .replay import replay
from .style import shown

if TYPE_CHECKING:
    import pandas as pd

_MOST_PHASES = 40
_CAPTIONS = {
    "fit": ("The truth, the reports and both fits", "Reports and fit {state}{when}."),
    "reports": ("Reports, round by round", "Each line is one reported number."),
    "gap": (
        "How far play is from an equilibrium",
        "The gap is the largest move that any strategic agent would still make if it had full"
        " influence, with its predictions following its reports one for one. For an agent with one"
        " row who lies for free, that is the distance from its prediction to the one it wants, as"
        " far as the bounds allow. It is 0 at an equilibrium.",
    ),
    "shares": ("Strategies in use", "An imitator counts under the strategy that it took up."),
    "orbit": ("The cycle", "Play returns to these states for ever."),
}
_HEADINGS = {
    "gain": "Gain",
    "harm": "Harm of its lies alone",
    "strategy": "Strategy",
    "rows": "Rows",
    "mean_lie": "Mean distance from the truth",
    "honest_cost": "Cost if all are honest",
    "cost": "Cost here",
}


def write_run_page(
    run: Profile, path: str | os.PathLike[str], title: str = "A run", notes: Iterable[str] = ()
) -> Path:
    """Write the page of a run: one HTML file that works offline, with a replay of the moves.

    Args:
        run: A `Run` or a `Solution`.
        path: Where to write it. The name must end in .html.
        title: The line above the headline.
        notes: Sentences about its data.

    Returns:
        The page's path.
    """
    check_page_name(path)
    phases = phases_of(run) if isinstance(run, Played) else ()
    several = len(phases) > 1
    words = {"state": state_of(run), "when": ", in the last phase" * several}
    pictures = [
        picture(plot(run, page_axes()), _CAPTIONS[name][0], _CAPTIONS[name][1].format(**words))
        for name, plot in fitting_plots(run).items()
    ]
    alone = "If it kept these reports and all the others told the truth"
    harm = Harm("harm", *resolved_error(run, run.honest), alone)
    return write_page(
        "run.html",
        path,
        title=title,
        headline=_headline(run, phases),
        summary=[_summary(run, several), *_start(run, phases)],
        phases=_phase_rows(phases) if several else [],
        clock=_clock(phases) if several else "",
        details=[line for line in run.details() if not line[0].startswith(("phase ", "clock"))],
        error=harm.error,
        unsettled=run.status in (Status.CYCLE, Status.BUDGET),
        pictures=pictures,
        agents=agent_table(_agents(run), _HEADINGS, ["gain"], Subject(run, harm)),
        replay=replay(run) if isinstance(run, Played) and run.moves else None,
        notes=[notes] if isinstance(notes, str) else list(notes),
    )


def _agents(run: Profile) -> "pd.DataFrame":
    """The agents' table, without the digits that are only the tolerance of play."""
    agents, (honest, here) = run.agents, run.resolved_costs()
    gain = np.where(np.abs(honest - here) > run.cost_noise(), honest - here, 0.0)
    lies = agents["mean_lie"].where(agents["mean_lie"] > run.certificate.tolerance, 0.0)
    harm = harm_alone(run)
    return agents.assign(honest_cost=honest, cost=here, gain=gain, mean_lie=lies, harm=harm)


def _headline(run: Profile, phases: tuple[Phase, ...]) -> str:
    reached = "an equilibrium, where no strategic agent can do better alone"
    if run.status is Status.EQUILIBRIUM:
        if not run.certificate.players:
            reached = "a state in which no agent is strategic"
        elif not run.certificate.exact:
            reached = "a state with no improvement found by search, which is no proof"
    if not isinstance(run, Played):
        return f"The game was solved directly for {reached}."
    rounds = counted(phases[-1].ended - phases[0].began, "round")
    period = counted(run.cycle.period if run.cycle else 0, "round")
    if len(phases) > 1:
        rounds, period = f"{rounds} in {len(phases):,} phases", f"{period}, in its last phase"
    play = "play that began from lies" if phases[0].liars(phases[0].start) else "play"
    return {
        Status.EQUILIBRIUM: f"After {rounds}, {play} reached {reached}.",
        Status.CYCLE: f"{play.capitalize()} never settles: it goes round in a cycle of {period}.",
        Status.REST: f"After {rounds}, {play} stopped, though an agent could still do better.",
        Status.BUDGET: f"{play.capitalize()} had not settled when it was stopped, after {rounds}.",
    }[run.status]


def _summary(run: Profile, several: bool) -> str:
    outcome = run.average
    (name, error), (_, honest) = resolved_error(run, outcome), resolved_error(run, run.honest)
    cause = "the last phase's reports make" if several else "these reports make"
    if outcome is not run.outcome:
        cause = f"play over {run.average_over} makes"
    text = typeset(f"Against all-honest play, {cause} the {name} {change(honest, error)}.")
    if outcome.ratio == np.inf:
        text += f" The best {outcome.benchmark} has no error, so the ratio to it is infinite."
    elif outcome.ratio is not None:
        text += (
            f" The {outcome.risk_words} is {number(outcome.ratio, 6)} times that of the best"
            f" {outcome.benchmark}."
        )
    elif outcome.withheld:
        text += typeset(f" The ratio is withheld: {outcome.withheld}.")
    return text


def _start(run: Profile, phases: tuple[Phase, ...]) -> list[str]:
    """What a reader must know if play did not begin from the truth."""
    if not phases or not (liars := phases[0].liars(phases[0].start)):
        return []
    text = (
        f"Play did not begin from the truth: {liars:,} of {counted(len(phases[0].people), 'agent')}"
        " had lied before the first move. From the truth, it may end elsewhere."
    )
    if run.liars(run.reports) and any(g.applies and g.bound for g in run.outcome.guarantees):
        text += " The rule's proved bounds are for truthful reports, so they do not cap this ratio."
    return [text]


def _clock(phases: tuple[Phase, ...]) -> str:
    played, last = sum(phase.rounds for phase in phases), phases[-1]
    text = "Each event begins a new phase."
    if idle := last.ended - played:
        text += (
            f" Agents played {counted(played, 'round')}, and for {idle:,} more play stood still"
            " until an event was due."
        )
    if len(phases) > _MOST_PHASES:
        text += f" Only the last {_MOST_PHASES} phases are listed."
    return text


def _phase_rows(phases: tuple[Phase, ...]) -> list[dict[str, str]]:
    rows = []
    for k, phase in list(enumerate(phases))[-_MOST_PHASES:]:
        outcome, last = phase.average, phase.ended
        name, error = resolved_error(phase, outcome)
        honest, ratio = resolved_error(phase, phase.honest)[1], number(outcome.ratio, 6)
        if outcome.ratio is not None:
            ratio += f" in {outcome.risk_words}, to the best {outcome.benchmark}"
        over = "" if outcome is phase.outcome else f" over {phase.average_over}"
        rows.append(
            {
                "Phase": f"{k}: {shown(phase.cause, 120) if k else 'the start'}",
                "Rounds": f"{phase.began + 1:,} to {last:,}" if phase.rounds else "none",
                "Moves": f"{phase.moves:,}",
                "Ended": state_of(phase),
                "Error": f"{name} {number(error)}{over}; {number(honest)} if all are honest",
                "Ratio": ratio,
            }
        )
    return rows
