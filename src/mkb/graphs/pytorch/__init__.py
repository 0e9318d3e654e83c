"""Reads tasks from PyTorch files, and writes tasks as PyTorch files."""
