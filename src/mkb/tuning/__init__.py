"""Searches the constants that a kernel declares as tunable, by compiling and timing."""
