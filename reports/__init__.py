"""From a result to the reader: `contents` says what each kind has, and `save` writes it."""

from .explorer.server import explore
from .latex import latex_table
from .plots.equilibria import plot_equilibria
from .plots.evolution import plot_evolution
from .plots.fit import plot_fit
from .plots.graph import plot_improvement_graph
from .plots.influence import plot_influence
from .plots.learning import plot_regret, plot_shares
from .plots.paper import save_for_paper
from .plots.play import plot_gap, plot_orbit, plot_reports
from .plots.style import new_axes
from .plots.sweeps import plot_advice_error, plot_rounds, plot_sweep
from .plots.tuning import plot_tuning
from .plots.witness import plot_witness
from .save import (
    save_results,
    save_run_plots,
    write_audit_page,
    write_rule_page,
    write_run_page,
    write_sweep_page,
)

__all__ = [
    "explore",
    "latex_table",
    "new_axes",
    "plot_advice_error",
    "plot_equilibria",
    "plot_evolution",
    "plot_fit",
    "plot_gap",
    "plot_improvement_graph",
    "plot_influence",
    "plot_orbit",
    "plot_regret",
    "plot_reports",
    "plot_rounds",
    "plot_shares",
    "plot_sweep",
    "plot_tuning",
    "plot_witness",
    "save_for_paper",
    "save_results",
    "save_run_plots",
    "write_audit_page",
    "write_rule_page",
    "write_run_page",
    "write_sweep_page",
]
