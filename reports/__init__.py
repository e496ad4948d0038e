"""Plots and the HTML page."""

from .audit_page import write_audit_page
from .evolution import plot_evolution
from .fit import plot_fit
from .graph import plot_improvement_graph
from .learning import plot_regret, plot_shares
from .play import plot_gap, plot_orbit, plot_reports
from .rule_page import write_rule_page
from .run_page import write_run_page
from .save import save_results, save_run_plots
from .style import new_axes
from .sweep_page import write_sweep_page
from .sweeps import plot_advice_error, plot_sweep
from .witness import plot_witness

__all__ = [
    "new_axes",
    "plot_advice_error",
    "plot_evolution",
    "plot_fit",
    "plot_gap",
    "plot_improvement_graph",
    "plot_orbit",
    "plot_regret",
    "plot_reports",
    "plot_shares",
    "plot_sweep",
    "plot_witness",
    "save_results",
    "save_run_plots",
    "write_audit_page",
    "write_rule_page",
    "write_run_page",
    "write_sweep_page",
]
