"""What an audit found for one rule."""

from dataclasses import dataclass

from ...games import Guarantee
from .held_out import HeldOut


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What an audit found for one rule, if agents want accurate predictions.

    Errors are against the true values, in the label's units. None means not known.

    Attributes:
        name: The rule's name in words, such as "Least squares".
        status: How the game with everyone strategic ended: "equilibrium", "cycle", "rest" or
            "budget", as for a run. It is "not_played" if the rule has no fit, and "error" if its
            solver failed.
        reason: Why the rule was not played.
        error: The failed solver's message.
        honest_rmse, honest_mae: The root mean squared and the mean absolute error, with everyone
            honest.
        rmse, mae: The same with everyone strategic. If play did not settle, they are its long-run
            averages.
        worst_rmse, worst_mae: The same in the worst case that a search found, with one, some or all
            agents strategic. The baseline is searched up to six times as long as the other rules.
        worst_status: How the game of that worst case ended.
        ratio, honest_ratio: The mean loss with everyone strategic, or honest, over the least that
            this form of model can have.
        ratio_of: The loss in those ratios, such as "squared error".
        loss: The loss by which agents judge their own errors: "squared" or "absolute".
        best_gain: The most that one agent could cut its own error, misreporting alone.
        agents_tried: How many agents were tried for `best_gain`.
        gain_is_lower_bound: Whether a larger gain may exist, because lies were searched for or not
            every agent was tried.
        strategyproof: Whether it is proved that no agent can gain alone on this table.
        guarantees: Each `Guarantee` of the rule, with its conditions and whether they are met.
        exact: False if best responses were searched for. The status "equilibrium" then means only
            that no better lie was found.
        rounds: The rounds played, or None if the equilibrium needed no play.
        which_equilibrium: Under a rule with many equilibria, every game is both played and solved
            for its firm one, and the worse counts. With everyone strategic that was "firm" or
            "play". It is "only_play" if no firm one could be solved, and None under other rules.
        simple_lies: Whether agents chose among seven simple lies, as a search would take too long.
        sampled_rows: If the strategic figures are estimated from play on a sample, its size.
        tied: Whether a tie rule chose the honest or the strategic fit among equally good ones.
        flat: Whether the honest fit predicts one value for everyone, despite features or items.
        bounds: The least and the greatest report allowed on any row.
        held_out: A `HeldOut`, if the audit was given `holdout`.
    """

    name: str
    status: str
    loss: str
    ratio_of: str | None = None
    rounds: int | None = None
    exact: bool | None = None
    which_equilibrium: str | None = None
    simple_lies: bool = False
    sampled_rows: int | None = None
    ratio: float | None = None
    rmse: float | None = None
    mae: float | None = None
    honest_ratio: float | None = None
    honest_rmse: float | None = None
    honest_mae: float | None = None
    worst_rmse: float | None = None
    worst_mae: float | None = None
    worst_status: str | None = None
    tied: bool = False
    flat: bool = False
    best_gain: float | None = None
    agents_tried: int = 0
    gain_is_lower_bound: bool = True
    bounds: tuple[float, float] | None = None
    strategyproof: bool = False
    guarantees: tuple[Guarantee, ...] = ()
    held_out: HeldOut | None = None
    reason: str | None = None
    error: str | None = None
