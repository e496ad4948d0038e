# MOVED to games/linear/ramps.py
from ...linear.ramps import Ramps as Ramps
from ...linear.ramps import equilibrium_lies as equilibrium_lies
