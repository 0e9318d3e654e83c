"""Exports kernels as a folder that an app adds to its CMake build, beside stock MNN."""
