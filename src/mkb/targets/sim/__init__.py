"""Estimates an Arm core's cycles on this machine: qemu counts what a call does, and LLVM prices it."""
