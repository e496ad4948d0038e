"""Equilibria under private information."""
