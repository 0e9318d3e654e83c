"""A run's settings, its log of steps, the folder that stores them, and its metrics."""
