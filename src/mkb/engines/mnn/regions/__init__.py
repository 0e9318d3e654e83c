"""Writes a tuned model: one file with the graph, the kernels' constants, and MNN's own operators to fall back on."""
