# MOVED to games/linear/basis.py
from ..linear.basis import basis as basis
from ..linear.basis import shared_basis as shared_basis
