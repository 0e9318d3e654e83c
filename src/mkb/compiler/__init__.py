"""Compiles a kernel's source into a binary for a device."""
