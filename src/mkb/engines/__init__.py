"""The inference engines that kernels are timed against, each in a folder of its own."""
