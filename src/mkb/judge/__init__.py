"""Turns what was observed on a target into a verdict."""
