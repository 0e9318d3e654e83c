"""Teams: their tokens, quotas, sessions and published kernels."""
