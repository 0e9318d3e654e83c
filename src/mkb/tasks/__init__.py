"""Defines tasks, with their catalog, their inputs, their tolerance and their right answers."""
