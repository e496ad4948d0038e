"""Random populations, and samples from agents' distributions."""
