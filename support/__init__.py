"""What knows nothing of games: arrays, checks, claims, compiling, printouts and progress."""
