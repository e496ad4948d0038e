# MOVED to games/ranked/item_values.py
from ..ranked.item_values import EACH_ITEM, least_constant_risk

__all__ = ["EACH_ITEM", "least_constant_risk"]
