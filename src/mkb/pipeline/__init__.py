"""Builds, runs and judges kernels, in a build stage and a device stage, which may be on one machine or on two."""
