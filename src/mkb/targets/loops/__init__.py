"""A kernel's hot loop: its assembly, and what bounds it. Simulated and timed targets share this."""
