"""ONNX's operators in PyTorch. We never import these modules: each model.py gets a copy of the definitions it needs.

An operator is a function with its ONNX name, or another name for one of torch's. It takes inputs by position, and
attributes by keyword with ONNX's defaults. Inputs that decide a shape or an axis come as lists and numbers. One whose
number of outputs can vary is told it as `outputs`.
"""
