"""ONNX Runtime, as its makers' wheel ships it."""
