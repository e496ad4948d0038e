"""Population generators, tables, scenario files, sweeps, studies and audits."""

from .synthetic import synthetic
from .tables import Table, read_table, write_table

__all__ = ["Table", "read_table", "synthetic", "write_table"]
