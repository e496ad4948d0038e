"""ℓp-regression (Hossain and Shah), and the strategyproof rules that come with it."""

from .regression import LpRegression, Ridge

__all__ = ["LpRegression", "Ridge"]
