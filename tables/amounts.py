# MOVED to tables/cells.py
from .cells import lie_limit as lie_limit
