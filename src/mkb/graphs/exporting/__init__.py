"""Exports a task as the files that a person starts from: model.py, model.onnx and kernel.cpp."""
