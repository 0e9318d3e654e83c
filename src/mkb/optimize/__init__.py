"""Finds faster kernels for a whole model, for `mkb optimize`."""
