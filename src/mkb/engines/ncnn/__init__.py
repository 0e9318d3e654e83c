"""ncnn as an engine."""
