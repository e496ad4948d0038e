"""The page of an examined rule."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..sim import Card, WorstCase
from ..sim.analysis.examining.card import SAME_SEARCH, WORST, lie_text, worst_text
from ..sim.analysis.examining.wording import instance_text
from .legend import add_legend
from .page import Picture, check_page_name, page_axes, picture, write_page
from .style import describe, series, shown
from .witness import plot_witness


def write_rule_page(card: Card, path: str | os.PathLike[str]) -> Path:
    """Write a rule's card as one HTML file, with every witness drawn.

    Args:
        card: What `examine` returns.
        path: The file to write, whose name ends in .html.

    Returns:
        That path.
    """
    if not isinstance(card, Card):
        raise ValueError(f"card must be what examine returns, not a {type(card).__name__}")
    check_page_name(path)
    lies = [
        picture(plot_witness(found.witness, page_axes()), who, lie_text(found))
        for who, found in card.lies.items()
        if found.witness
    ]
    distinct: dict[str, tuple[str, WorstCase]] = {}
    for key, case in card.worst.items():
        if case:  # an instance that is the worst in several ways is drawn once
            text = instance_text(case.game, case.people, case.reports)
            distinct.setdefault(text, (WORST[key], case))
    worst = [_worst_picture(title, case) for title, case in distinct.values()]
    means = card.means_table
    return write_page(
        "rule.html",
        path,
        title=f"The rule {card.name}",
        headline=card.verdict,
        notes=card.notes,
        card=card,
        means=[dict(zip(means.headings, row, strict=True)) for row in means.rows],
        lies=lies,
        no_lies={who: lie_text(found) for who, found in card.lies.items() if not found},
        ratios={WORST[key]: worst_text(case) for key, case in card.worst.items()},
        worst=[*_trade_off(card), *worst],
    )


def _worst_picture(title: str, case: WorstCase) -> Picture:
    outcome = case.outcome
    caption = (
        f"{instance_text(case.game, case.people, case.reports)} The {outcome.risk_words} is"
        f" {outcome.risk:.4g}, against {round(outcome.optimal_risk or 0, 15):.4g} for the best"
        f" {outcome.benchmark}."
    )
    return picture(plot_witness(case, page_axes()), title, caption)


def _trade_off(card: Card) -> list[Picture]:
    """Each rule's consistency against its robustness, if the examined rule's are finite."""
    finite = {name: pair for name, pair in card.trade_off.items() if max(pair) < math.inf}
    if card.name not in finite:
        return []
    ax, entries = page_axes(), []
    for k, (name, pair) in enumerate(finite.items()):
        look: dict[str, Any] = series(k) | {"linestyle": "", "markersize": 8 + 4 * k, "mew": 1.8}
        entries.append((ax.plot(*pair, fillstyle="none" if k else "full", **look)[0], shown(name)))
    most = np.max(list(finite.values()), axis=0)
    for axis, largest in zip("xy", most, strict=True):
        wide = largest > 50
        limits = (0.8, 2 * largest) if wide else (1 - 0.06 * largest, 1.12 * largest)
        ax.set(**{f"{axis}scale": "log" if wide else "linear", f"{axis}lim": limits})
    describe(ax, "", "consistency, at least", "robustness, at least")
    add_legend(ax, entries)
    caption = f"Lower and further left is better. {SAME_SEARCH}"
    return [picture(ax, "Consistency against robustness", caption)]
