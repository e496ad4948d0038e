"""Population generators, tables, scenario files, sweeps, studies and audits."""

from .files import Scenario
from .sweeps import Results, compare, sweep
from .synthetic import synthetic
from .tables import Table, read_table, write_table

__all__ = [
    "Results",
    "Scenario",
    "Table",
    "compare",
    "read_table",
    "sweep",
    "synthetic",
    "write_table",
]
