"""What `examine` found, and its wording."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....games import LinearModel
from ....support.arrays import MaybeNone
from ....support.figures import counted
from ....support.printout import Facts, Heading, Part, Printable, Printout, Table
from .comparison import MOST_ROUNDS, Mean, drawn_how
from .instances import Instances, Shape, advice_of
from .manipulation import Finding, Manipulation
from .worst_case import SEARCHED, WorstCase, at_least, instance_text, numbers_text

#: The keys of `Card.worst`, with their headings.
WORST = {
    "truthful": "Truthful reports",
    "equilibrium": "At equilibrium",
    "consistency": "Consistency (optimal advice)",
    "robustness": "Robustness (any advice)",
    "consistency at equilibrium": "Consistency at equilibrium",
    "robustness at equilibrium": "Robustness at equilibrium",
}
SAME_SEARCH = "Each rule got the same search, with truthful reports and the same risk."


@dataclass(frozen=True, eq=False, repr=False)
class Card(Printable):
    """What `examine` found about one rule. Print it, or draw it with `write_rule_page`.

    Attributes:
        name: The rule's name.
        lie: The `Finding` of the search for a lie by one agent.
        pair_lie: The same for two agents, of whom one gains and neither loses.
        worst: Each `WorstCase`, under "truthful" and "equilibrium". For a rule with advice, the
            keys are "consistency", "robustness", and each followed by " at equilibrium". A value
            is None if the search found no equilibrium.
        trade_off: For a rule with advice: its consistency and robustness, and those that the same
            search finds for the built-in rules with advice, by name.
        means: The mean ratios by rule, with the examined rule first, and then by column:
            "truthful" (or "optimal advice" and "random advice") and "after play". Each has a
            `ratio`, its standard `error`, and counts of the populations that were `unsettled` or
            `failed`. The ratio is None if any failed, and after play for `GeometricMedian` and
            `NormalizedMedian`, whose play takes minutes and seldom settles.
        risk: The risk behind every ratio, in words.
        benchmark: The models whose least risk every ratio is divided by.
        cost: What each agent minimises, in words.
        sizes: The numbers of agents that were searched.
        shape: The `agents`, `rows`, `features`, `dimensions` and `items` of the populations behind
            `means`.
        populations: How many of those there are.
    """

    name: str
    lie: Finding
    pair_lie: Finding
    worst: Mapping[str, WorstCase | MaybeNone]
    trade_off: Mapping[str, tuple[float, float]]
    means: Mapping[str, Mapping[str, Mean]]
    risk: str
    benchmark: str
    cost: str
    sizes: tuple[int, ...]
    shape: Shape
    populations: int
    _space: Instances

    @property
    def verdict(self) -> str:
        """Whether the rule was manipulated, in a sentence."""
        if self.lie:
            return "One agent can gain by lying."
        if self.pair_lie:
            return "No lone lie was found, but a pair can gain by lying together."
        return "No profitable lie was found, which is not a proof."

    @property
    def setup(self) -> str:
        """What was searched and how it is scored, in sentences."""
        return (
            f"Searched {self._population} and minimises its {self.cost}."
            f" {self._space.bounds.capitalize()}. A ratio is the {self.risk} over that of the best"
            f" {self.benchmark}."
        )

    @property
    def _population(self) -> str:
        return (
            f"{' or '.join(map(str, self.sizes))} agents, each of which holds {self.shape.holding}"
        )

    @property
    def skipped(self) -> tuple[str, ...]:
        """What the searches for lies left out, in sentences."""
        return tuple(
            f"Lies by {who.lower()}: {found.skipped}"
            for who, found in self.lies.items()
            if found.failed
        )

    @property
    def lies(self) -> dict[str, Finding]:
        """Both searches for lies, by heading."""
        return {"One agent": self.lie, "A pair": self.pair_lie}

    @property
    def means_setup(self) -> str:
        """What the mean ratios are over, in sentences."""
        advice = " Play is under optimal advice." * ("consistency" in self.worst)
        return (
            f"All rules get the same {self.populations} random populations of"
            f" {counted(self.shape.agents, 'agent')}. {drawn_how(self._space)}{advice}"
        )

    @property
    def means_table(self) -> Table:
        """`means`, as text."""
        rows = [[name, *map(_cell, row.values())] for name, row in self.means.items()]
        return Table(["Rule", *map(str.capitalize, self.means[self.name])], rows)

    @property
    def notes(self) -> list[str]:
        """What was left out or did not settle, in sentences."""
        notes = list(self.skipped)
        notes += [SEARCHED] * any(c.equilibrium_searched for c in self.worst.values() if c)
        for key, case in self.worst.items():
            notes += [f"{WORST[key]}: {' '.join(case.notes)}"] if case and case.notes else []
        for name, row in self.means.items():
            if unsettled := row["after play"].unsettled:
                notes.append(
                    f"* {name}: play did not settle within {MOST_ROUNDS} rounds on {unsettled} of"
                    f" the {self.populations} populations. Their long-run ratios are in the mean."
                )
            if failed := next((mean for mean in row.values() if mean.failed), None):
                notes.append(
                    f"{name} has no mean where it failed, as on {failed.failed} of the"
                    f" {self.populations} populations: {failed.failure}"
                )
        return notes

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain data, with every witness in full."""
        facts = ("name", "verdict", "risk", "benchmark", "cost", "sizes", "populations", "notes")
        return {key: getattr(self, key) for key in facts} | {
            "lie": _lie_record(self.lie),
            "pair_lie": _lie_record(self.pair_lie),
            "worst": {key: case and _worst_record(case) for key, case in self.worst.items()},
            "trade_off": dict(self.trade_off),
            "means": {
                name: {column: dict(vars(mean)) for column, mean in row.items()}
                for name, row in self.means.items()
            },
        }

    def _printout(self) -> Printout:
        parts: list[Part] = [
            self.setup,
            Heading("Profitable lies"),
            Facts([(who, lie_text(found)) for who, found in self.lies.items()]),
            Heading("Worst ratios found (lower bounds)"),
            Facts([(WORST[key], worst_text(case)) for key, case in self.worst.items()]),
        ]
        if len(self.trade_off) > 1:
            pairs = [[name, *map(at_least, pair)] for name, pair in self.trade_off.items()]
            parts += [Heading("Consistency against robustness (lower bounds)"), SAME_SEARCH]
            parts.append(Table(["Rule", "Consistency", "Robustness"], pairs))
        parts += [Heading("Mean ratios (standard errors in brackets)"), self.means_setup]
        parts.append(self.means_table)
        if notes := self.notes:
            parts += [Heading(), *notes]
        title, about = f"{self.name}: {self.verdict}", self._space.about(self._population)
        return Printout(title, parts, wrap=True, finding=self.verdict, about=about)

    def __repr__(self) -> str:
        return f"<Card of {self.name}: {self.verdict}>"


def worst_text(case: WorstCase | None) -> str:
    """A worst ratio in a few words."""
    if case is None:
        return "no equilibrium was found"
    size = f"with {counted(len(case.people), 'agent')} ({case.tried:,} populations tried)"
    if case.ratio == math.inf:
        return f"infinite, {size}"
    return f"at least {at_least(case.ratio)}, {size}"


def lie_text(finding: Finding) -> str:
    """A witness in full, or how much was tried."""
    if (witness := finding.witness) is None:
        return (
            f"None found in {counted(finding.populations, 'population')}"
            f" ({finding.fits:,} fits). This is a search, not a proof."
        )
    people = witness.people
    sentences = [instance_text(witness.game, people, people.y)]
    for name, (before, after) in witness.replay().items():
        rows = people.rows(people.position(name))
        truth, told = (numbers_text(v[rows].squeeze()) for v in (people.y, witness.reports))
        act = "tells the truth" if truth == told else f"reports {told} for {truth}"
        sentences.append(f"Agent {name} {act}, and its cost {_change(before, after)}.")
    return " ".join(sentences)


def _change(before: float, after: float) -> str:
    if math.isclose(before, after, rel_tol=1e-9, abs_tol=1e-15):
        return f"stays at {numbers_text(before)}"
    digits = next(d for d in range(4, 18) if f"{before:.{d}g}" != f"{after:.{d}g}")
    return f"goes from {before:.{digits}g} to {round(after, 18):.{digits}g}"


def _cell(mean: Mean) -> str:
    if mean.ratio is None:
        return f"failed on {mean.failed}" if mean.failed else "not played"
    return f"{mean.ratio:.3f} ({mean.error:.3f}){'*' * bool(mean.unsettled)}"


def _instance_record(case: WorstCase | Manipulation) -> dict[str, Any]:
    people, advice = case.people, advice_of(case.game)
    if isinstance(advice, LinearModel):
        advice = {"weights": advice.weights.tolist(), "intercept": advice.intercept}
    elif advice is not None:
        advice = np.asarray(advice).tolist()
    columns = {"y": people.y, "x": people.x, "owner": people.owner, "reports": case.reports}
    columns |= {} if people.sample_weight is None else {"weight": people.weight}
    return {key: column.tolist() for key, column in columns.items()} | {"advice": advice}


def _lie_record(finding: Finding) -> dict[str, Any]:
    witness = finding.witness
    costs = {} if witness is None else witness.replay()
    liars = {"agents": list(costs), "costs": list(costs.values())}
    return {
        "witness": witness and _instance_record(witness) | liars,
        "populations": finding.populations,
        "fits": finding.fits,
    }


def _worst_record(case: WorstCase) -> dict[str, Any]:
    counts = {key: getattr(case, key) for key in ("ratio", "tried", "unsettled", "failed")}
    exact = None if case.certificate is None else case.certificate.exact
    return counts | {"certificate_exact": exact} | _instance_record(case)
