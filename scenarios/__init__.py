"""Population generators, scenario files, sweeps, tuning, evolution and studies."""

from ..audits import Audit, audit
from ..tables import Table, read_table, write_table
from . import worst_cases
from .comparison import compare
from .contests import evolve, evolve_scenario
from .evolution import Estimate, Evolution
from .files import Scenario
from .populations.generators import (
    synthetic,
    synthetic_ballots,
    synthetic_counts,
    synthetic_points,
    synthetic_shares,
)
from .populations.grouped import grouped_regression, shared_items, synthetic_panel
from .populations.sampling import Source, default_sources, learning_curve, sample, sample_size
from .sweeps import Results, sweep
from .tuning import Tuning, tune

__all__ = [
    "Audit",
    "Estimate",
    "Evolution",
    "Results",
    "Scenario",
    "Source",
    "Table",
    "Tuning",
    "audit",
    "compare",
    "default_sources",
    "evolve",
    "evolve_scenario",
    "grouped_regression",
    "learning_curve",
    "read_table",
    "sample",
    "sample_size",
    "shared_items",
    "sweep",
    "synthetic",
    "synthetic_ballots",
    "synthetic_counts",
    "synthetic_panel",
    "synthetic_points",
    "synthetic_shares",
    "tune",
    "worst_cases",
    "write_table",
]
