"""Checks that a task is a fair test: nonsense must fail it, and an exact answer must pass."""
