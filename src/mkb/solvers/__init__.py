"""Solvers, which turn tasks into kernels, and the loop that applies a solver to a set of tasks."""
