"""MNN as an engine: its converter, its own operators as the baseline, and hosting and exporting kernels."""
