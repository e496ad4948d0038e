"""The numerical methods of the native solvers."""
