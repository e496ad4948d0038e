"""Regressions in play, under every loss but least squares."""
