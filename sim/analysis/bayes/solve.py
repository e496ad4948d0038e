"""The equilibrium of agents who know their own labels, and only a prior on the others'."""

import math
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ....agents import Prior
from ....games.bounds_words import bounds_words
from ....games.game import AnyGame
from ....games.mechanism import is_strategyproof
from ....support.arrays import Array, MaybeNone, frozen
from ....support.checks import whole_number
from ....support.printout import Facts, Heading, Part, Printable, Printout, Table
from ...core.certificate import Certificate
from ...core.outcome import RATIO_ACCURACY, exponent, risk_words, yardstick
from . import search
from .linear import LinearBayes
from .private_game import PrivateGame, Risks, certificate_by_type
from .search import TypeProfiles, require_found

#: A sample is made of this many independent parts, and is scored on this many more.
_PARTS, _FRESH_PARTS = 8, 32
#: A search gets this many rounds, or more while rounds × types × profiles is below the second.
_LEAST_ROUNDS, _PAIR_ROUNDS = 100, 100_000
#: Each part of a sample gets this many, from the answer for the whole.
_PART_ROUNDS = 25
#: The most labels in all the profiles of one sample.
_MOST_LABELS = 20_000_000
#: The printout lists the reports if there are no more types than this in all.
_MOST_SHOWN = 20

#: Reports by agent and type, with their certificate.
Solved: TypeAlias = tuple[Array, Certificate]


@dataclass(frozen=True, eq=False, repr=False)
class BayesNash(Printable):
    """A Bayes–Nash equilibrium: what each agent reports for each label that it may have.

    Attributes:
        reports: Agents × types.
        risk: The expected risk, against the true labels.
        honest_risk: The same if every type told the truth.
        optimal_risk: The expected least risk, or None if the game has no benchmark.
        ratio: `risk` over `optimal_risk`, with 0/0 = 1. It is a ratio of expectations. It is None
            if there is no benchmark, or if it is `withheld`.
        certificate: That no type can lower its expected cost. For an estimate it speaks only of
            the sample, unless the rule is strategyproof.
        estimate: Whether the figures come from a sample of the profiles of types.
        risk_error: The standard error of `risk`, which is 0 unless it is an estimate.
        ratio_error: The same for `ratio`.
        reports_error: The same for each of `reports`.
        method: How it was found, in words.
        withheld: Why there is no ratio although there is a benchmark. Otherwise empty.
    """

    reports: Array
    risk: float
    honest_risk: float
    optimal_risk: float | None
    ratio: float | MaybeNone
    certificate: Certificate
    estimate: bool
    risk_error: float
    ratio_error: float
    reports_error: Array
    method: str
    withheld: str
    _private: PrivateGame

    @property
    def headline(self) -> str:
        """The first line of the printout."""
        what = "estimate of a Bayes–Nash equilibrium" if self.estimate else "Bayes–Nash equilibrium"
        return f"{what}, {self.method}"

    def _figure(self, value: float, error: float) -> str:
        digits = 6
        if not self.certificate.exact:  # a search stops short of the equilibrium
            share = self.certificate.tolerance / self._private.precision.size
            digits = min(max(round(-math.log10(share)) - 1, 1), 4)
        return f"{value:.4g} ± {error:.2g}" if self.estimate else f"{value:.{digits}g}"

    def _printout(self) -> Printout:
        private, game = self._private, self._private.game
        name, benchmark, *_ = yardstick(game, private.setting, None)
        risk = self._figure(self.risk, self.risk_error)
        honest = f"about {self.honest_risk:.3g}" if self.estimate else f"{self.honest_risk:.6g}"
        sampled = "on the sample: " if self.estimate and not self.certificate.exact else ""
        bounds = bounds_words(game, private.by_type)
        lines = {
            "mechanism": repr(game.mechanism),
            "prior": private.prior.shape_text,
            "bounds": bounds.line,
            "certificate": f"{sampled}{self.certificate}",
            "risk": f"{risk} (expected {risk_words(name)}); {honest} if all honest",
        }
        if self.ratio is not None:
            ratio = self._figure(self.ratio, self.ratio_error)
            lines["ratio"] = f"{ratio} × the expected risk of the best {benchmark}"
        elif self.withheld:
            lines["ratio"] = f"withheld ({self.withheld})"
        if self.estimate:
            lines["errors"] = (
                f"± is one standard error; a report's is at most {self.reports_error.max():.2g}"
            )
        parts: list[Part] = [Facts([*lines.items()])]
        if self.reports.size <= _MOST_SHOWN:
            parts += [Heading("What each type reports:"), self._table()]
        finding = (
            f"At the Bayes–Nash equilibrium found, the expected {risk_words(name)} is {risk},"
            f" against {honest} if all were honest."
        )
        about = [
            ("rule", game.mechanism.words),
            ("population", f"{private.prior.shape_text}; each agent knows only its own type"),
            ("bounds", bounds.clause),
        ]
        return Printout(self.headline, parts, finding=finding, about=about)

    def _table(self) -> Table:
        prior, rows = self._private.prior, []
        # Reports that differ from 0 only by the solver's rounding are shown as 0.
        reports = np.where(abs(self.reports) <= self.certificate.tolerance, 0.0, self.reports)
        # Types that are close, beside their size, need more digits to be told apart.
        more = int(math.log10(max(np.abs(prior.types).max() / self._private.by_type.scale, 1)))
        digits = 8 if self.certificate.exact else 4
        for place in zip(*np.nonzero(prior.probabilities), strict=True):
            report = f"{reports[place]:.{min(digits + more, 15)}g}"
            if self.estimate and not self.certificate.exact:
                report += f" ± {self.reports_error[place]:.2g}"
            label, chance = prior.types[place], prior.probabilities[place]
            rows.append([str(place[0]), f"{label:.{min(8 + more, 15)}g}", f"{chance:.4g}", report])
        return Table(["agent", "type", "probability", "report"], rows)

    def __repr__(self) -> str:
        return f"<BayesNash: {self.headline}>"


def bayes_nash(
    game: AnyGame, prior: Prior, tol: float | None = None, *, profiles: int = 256, seed: int = 0
) -> BayesNash:
    """The equilibrium when each agent knows its own label, and only the prior of the others'.

    Every agent is strategic, holds one row, lies for free and minimises its expected loss. That
    loss is absolute under a mechanism that is scored so, and otherwise squared. The mean, least
    squares, ridge and linear maps are solved exactly, at any size. Other mechanisms are searched,
    over all the profiles of types or a sample of them. A profile is one type for each agent.

    Args:
        game: The mechanism and the reports allowed. Bounds default to the range of all the types,
            and `Within` bounds follow each type's own label.
        prior: The agents' types, probabilities and features.
        tol: The largest gap that counts as none, as a share of the types' range. By default it is
            10⁻⁸ for a linear rule, 10⁻⁵ for a search, and 10⁻³ on a sample.
        profiles: For a search: list the profiles if there are at most this many, and otherwise
            sample this many, rounded down to a multiple of 8. Types in all × profiles may be at
            most 30,000. Under a strategyproof rule, or a linear one scored at another `q` than 2,
            the profiles give only the risks, and there is no such limit.
        seed: Fixes that sample.

    Returns:
        A `BayesNash`, with the reports by agent and type, their certificate, and the risks.

    Raises:
        SolverError: No equilibrium was found. One in pure strategies need not exist.

    Example:
        >>> from bestreply import Game, LpRegression
        >>> from bestreply.agents import Prior
        >>> from bestreply.sim import bayes_nash
        >>> found = bayes_nash(Game(LpRegression(), bounds=(0, 1)), Prior([[0.4, 0.6]] * 2))
        >>> found.reports.round(6).tolist()
        [[0.3, 0.7], [0.3, 0.7]]
    """
    private = PrivateGame(game, prior, tol)
    size, seed = whole_number(profiles, "profiles", 2 * _PARTS), whole_number(seed, "seed", 0)
    rule, setting = private.game.mechanism, private.setting
    board, known = rule.board(setting, setting.y).linear, None
    if board is not None and private.choices is None and rule.q == 2:
        linear = LinearBayes(private, board)
        reports = linear.solve()
        require_found(certificate := linear.certificate(reports), "by the direct method")
        if exponent(private.game) == 2:
            return _result(private, reports, certificate, linear.risks(reports), "solved exactly")
        known = reports, certificate
    elif is_strategyproof(rule.guarantees(setting)):  # the truth is best whatever others report
        none, tolerance = np.zeros(prior.types.shape), private.tolerance(search.LISTED_TOL)
        known = prior.types, certificate_by_type(none, prior.types, none, tolerance, True)
    count = np.log10(np.count_nonzero(prior.probabilities, axis=1)).sum()
    if count > math.log10(size + 0.5):
        return _estimated(private, known, size // _PARTS, np.random.default_rng(seed))
    _check_size(private, round(10**count), searched=known is None)
    listed = TypeProfiles.listed(prior.probabilities)
    reports, certificate = known or _searched(private, listed, search.LISTED_TOL)
    risks = search.listed_risks(private, listed, reports)
    method = f"over all {len(listed.weights):,} profiles of types"
    return _result(private, reports, certificate, risks, method)


def _check_size(private: PrivateGame, profiles: int, searched: bool) -> None:
    types = private.prior.types
    if searched:
        size, most, what = types.size, search.MOST_PAIRS, "types in all"
    else:
        size, most, what = len(types), _MOST_LABELS, "agents"
    if profiles * size > most:
        fewer = (
            f"pass profiles={most // size} or fewer"
            if most // size >= 2 * _PARTS
            else "use fewer agents"
        )
        raise ValueError(
            f"too many profiles: {profiles:,} of them × {size:,} {what} is more than the {most:,}"
            f" that bayes_nash takes under {private.game.mechanism!r}; {fewer}."
            " The mean, least squares, ridge and linear maps have no such limit at q = 2"
        )


def _searched(private: PrivateGame, profiles: TypeProfiles, tol: float) -> Solved:
    types, tolerance = private.prior.types, max(private.tolerance(tol), private.blur)
    private.require_bounds()
    rounds = max(_LEAST_ROUNDS, _PAIR_ROUNDS // (types.size * len(profiles.weights)))
    reports, certificate = search.settle(private, profiles, types, tolerance, rounds)
    require_found(
        certificate, "by best responses from the truth, which cycled or ran out of rounds"
    )
    return reports, certificate


def _estimated(
    private: PrivateGame, known: Solved | None, size: int, rng: np.random.Generator
) -> BayesNash:
    """Solve on a sample in parts of that `size`. Solving on each alone shows the sampling error."""
    _check_size(private, size * _PARTS, searched=known is None)
    chances = private.prior.probabilities
    parts = [TypeProfiles.sampled(chances, size, rng) for _ in range(_PARTS)]
    reports, certificate = known or _searched(
        private, TypeProfiles.pooled(parts), search.SAMPLED_TOL
    )
    rivals, errors = [], np.zeros(reports.shape)
    if known is None:
        limits = certificate.tolerance, _PART_ROUNDS
        rivals = [search.settle(private, part, reports, *limits)[0] for part in parts]
        errors = search.standard_error(np.array(rivals))
        certificate = replace(certificate, exact=False)
    fresh = (TypeProfiles.sampled(chances, size, rng) for _ in range(_FRESH_PARTS))
    risks = search.sampled_risks(private, fresh, reports, rivals)
    method = f"from a sample of {size * _PARTS:,} profiles of types"
    return _result(private, reports, certificate, risks, method, errors)


def _result(
    private: PrivateGame,
    reports: Array,
    certificate: Certificate,
    risks: Risks,
    method: str,
    errors: Array | None = None,
) -> BayesNash:
    risk, least, ratio = risks.risk, risks.least, None
    searched, withheld = not certificate.exact and least is not None, ""
    if searched and private.blur > RATIO_ACCURACY * private.precision.size:
        withheld = "the types are too close, beside their size, for a search: shift them towards 0"
    elif least:
        ratio = risk / least
    elif least is not None:
        exact = risk <= search.risk_of_error(2 * certificate.tolerance, exponent(private.game))
        ratio = 1.0 if exact else math.inf
    return BayesNash(
        reports=frozen(reports),
        risk=risk,
        honest_risk=risks.honest,
        optimal_risk=least,
        ratio=ratio,
        certificate=certificate,
        estimate=errors is not None,
        risk_error=risks.risk_error,
        ratio_error=risks.ratio_error,
        reports_error=frozen(np.zeros(reports.shape) if errors is None else errors),
        method=method,
        withheld=withheld,
        _private=private,
    )
