"""Agents, populations, preferences and strategies."""
