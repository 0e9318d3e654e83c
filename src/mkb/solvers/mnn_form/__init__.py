"""Gathers the facts for prompts, and reads the replies, when a model writes an operator for MNN."""
