"""Least squares and ridge in play, where predictions are linear in the reports."""
