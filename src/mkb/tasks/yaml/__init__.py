"""Reads task files, and builds the tasks that they describe."""
