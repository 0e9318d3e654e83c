"""Reads, simplifies, traces and splits ONNX graphs, and makes tasks of users' files."""
