"""What a model is told, and what is read from its reply, when it writes an operator for MNN."""
