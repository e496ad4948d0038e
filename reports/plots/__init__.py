"""Plots, on Matplotlib axes."""
