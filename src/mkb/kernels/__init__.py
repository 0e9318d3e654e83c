"""Holds kernels as source files, finds the library's kernel for an operator, and detects copies."""
