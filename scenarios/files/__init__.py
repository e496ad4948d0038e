"""Scenarios: TOML files and Python values that say who plays what, and how."""

from .scenario import Scenario, builtin_scenarios

__all__ = ["Scenario", "builtin_scenarios"]
