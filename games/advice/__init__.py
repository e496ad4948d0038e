"""Strategyproof mechanisms with advice (Balkanski and Zhu), and what to compare them with."""
