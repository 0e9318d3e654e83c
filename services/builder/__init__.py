"""The worker that holds the toolchains, and compiles kernels."""
