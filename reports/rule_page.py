"""The page of an examined rule."""

import math
import os
from pathlib import Path

import numpy as np

from ..games.arrays import Array
from ..sim import Card, WorstCase
from ..sim.analysis.card import WORST, instance_text, lie_text, worst_text
from .page import Picture, check_page_name, page_axes, picture, write_page
from .style import BLUE, RED, add_legend, describe
from .witness import plot_witness


def write_rule_page(card: Card, path: str | os.PathLike[str]) -> Path:
    """Write a rule's card as one HTML file, with every witness drawn.

    Args:
        card: What `bestreply.sim.examine` returns.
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
    worst = [_worst_picture(WORST[key], case) for key, case in card.worst.items() if case]
    return write_page(
        "rule.html",
        path,
        card=card,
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


def _proved(card: Card) -> tuple[str, Array, Array] | None:
    """A built-in rule's proved consistency and robustness, if one has them on the card's scale."""
    dimensions, share = card.shape.dimensions or 1, np.linspace(0.001, 0.999, 400)
    if card.benchmark not in ("constant", "point") or card.shape.items or card.shape.features:
        return None
    if card.risk.startswith("largest") and card.shape.rows == 1:
        return "BoundingBox", np.ones(1), np.array([1 + math.sqrt(dimensions)])
    if card.risk not in ("mean absolute error", "mean distance") or dimensions > 2:
        return None
    if card.shape.rows > 1:
        return "CFA, by gamma", 1 + 2 * share, 1 + 2 / share
    top = 1 + share if dimensions == 1 else np.sqrt(2 * share**2 + 2)
    return "CoordinateMedian, by confidence", top / (1 + share), top / (1 - share)


def _trade_off(card: Card) -> list[Picture]:
    """Consistency against robustness, if the rule has both and a built-in rule has bounds."""
    optimal, any_ = card.worst.get("consistency"), card.worst.get("robustness")
    if not (optimal and any_ and any_.ratio < math.inf and (proved := _proved(card))):
        return []
    ax, (name, consistency, robustness) = page_axes(), proved
    shown = robustness <= max(1.5 * any_.ratio, 8)
    marker = "s" if len(consistency) == 1 else ""
    bound = ax.plot(consistency[shown], robustness[shown], color=BLUE, lw=2, marker=marker, ms=11)
    found = ax.plot(optimal.ratio, any_.ratio, "D", color=RED, ms=7)
    if any_.ratio > 50:
        ax.set_yscale("log")
    describe(ax, "", "consistency", "robustness")
    add_legend(ax, [(found[0], "this rule, at least"), (bound[0], f"{name}, at most")])
    caption = (
        "Lower and further left is better. The built-in rule's bounds are proved for any number of"
        " agents. This rule's are what a search of small populations found, so its true point may"
        " lie higher and further right."
    )
    return [picture(ax, "Consistency against robustness", caption)]
