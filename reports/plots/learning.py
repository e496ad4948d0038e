"""What agents learn: their regret, and the strategies that imitators take up."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import Honest
from ...agents.strategy import strategy_name
from ...sim import Played
from .legend import add_legend
from .play import mark_events, phases_of
from .style import GREY, axes_or_new, describe, plain_ticks, series, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Strategies beyond this many are drawn as one.
MOST_STRATEGIES = 7
_OTHERS = "all others"


def plot_regret(run: Played, ax: "Axes | None" = None, *, levels: int | None = None) -> "Axes":
    """Draw each strategy's mean regret against the rounds played, and its holders' range.

    Regret is measured at up to 60 rounds. Of more than 7 strategies, the rarest are drawn as one.

    Args:
        run: A run or a phase. Of a run, the last phase is drawn.
        ax: The axes to draw on. By default those of a new figure.
        levels: Measure against only these evenly spaced reports, those of `Hedge(levels)`.

    Returns:
        The axes.
    """
    phases = phases_of(run)
    table, ax = run.regret_by_round(levels), axes_or_new(ax)
    rounds, regrets = table.index.to_numpy(), table.to_numpy()
    held = run.people.strategies.each(strategy_name).astype(object)
    names, counts = np.unique(held, return_counts=True)
    if len(names) > MOST_STRATEGIES:
        common = names[np.argsort(-counts, kind="stable")[: MOST_STRATEGIES - 1]]
        held[~np.isin(held, common)] = _OTHERS
        names = np.append(common, _OTHERS)
    entries, means = [], []
    for k, name in enumerate(names):
        own = regrets[:, held == name]
        look: dict[str, Any] = series(k) | {"markevery": 0.1}
        means.append(np.average(own, 1, run.people.agent_weights[held == name]))
        entries.append((ax.plot(rounds, means[-1], **look)[0], f"{shown(name)} × {own.shape[1]:,}"))
        ends = own.min(axis=1), own.max(axis=1)
        ax.fill_between(rounds, *ends, color=look["color"], alpha=0.12, linewidth=0)
    ax.set_xscale("log")
    least, top = np.min(means), np.abs(regrets).max()
    if least > 1e-9 * top:
        ax.set_yscale("log")
        ax.set_ylim(least / 3, top * 1.5)
    else:
        ax.axhline(0, color=GREY, linewidth=0.8)
    plain_ticks(ax, "x")
    notes = [
        f"Against {run.regret_against(levels)}.",
        "Lines are means, and bands span all holders.",
    ]
    notes += ["The last phase only."] * (len(phases) > 1)
    title = "What the best fixed report would have saved"
    describe(ax, title, "rounds played", "regret (cost a round)", notes)
    add_legend(ax, entries)
    return ax


def plot_shares(run: Played, ax: "Axes | None" = None) -> "Axes":
    """Draw the share of the agents who use each strategy, round by round.

    `Honest` has the first colour. Of more than 7 strategies, the rarest are drawn as one.

    Args:
        run: A run or a phase. An imitator counts under the strategy that it has taken up.
        ax: The axes to draw on. By default those of a new figure.

    Returns:
        The axes.
    """
    phases, ax = phases_of(run), axes_or_new(ax)
    shares = run.shares
    if shares.shape[1] > MOST_STRATEGIES:
        common = shares.mean().nlargest(MOST_STRATEGIES - 1).index
        shares = shares[common].assign(**{_OTHERS: shares.drop(columns=common).sum(axis=1)})
    entries = []
    for k, name in enumerate(sorted(shares, key=lambda name: name != strategy_name(Honest()))):
        look: dict[str, Any] = series(k) | {"markevery": 0.1, "drawstyle": "steps-post"}
        entries.append((ax.plot(shares.index, shares[name], linewidth=1.2, **look)[0], shown(name)))
    ax.set_ylim(-0.03, 1.03)
    notes = mark_events(ax, phases)
    describe(ax, "Strategies in use, round by round", "round", "share of the agents", notes)
    add_legend(ax, entries)
    return ax
