"""Regressions in play."""
