"""Tables in and out: the one reader behind audits, scenario files and Python, and CSV export."""

from .read import TableSource, read_table
from .table import Table
from .write import write_table

__all__ = ["Table", "TableSource", "read_table", "write_table"]
