"""Faster kernels for a whole model: `mkb optimize`."""
