"""Checks the entries of `mkb.system.home.cached`, and bounds their total size."""
