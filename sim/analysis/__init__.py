"""Answers found without play."""
