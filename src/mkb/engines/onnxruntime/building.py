"""Builds the library of custom operators, which the judge and an app both load."""

from pathlib import Path

from mkb.compiler import runtime
from mkb.compiler.device import Device
from mkb.compiler.toolchain import Toolchain, required_features

OPERATORS = "libmkb_operators.so"
# ONNX Runtime unloads a library with the last session that uses it, and the library registers itself only once.
KEEP_LOADED = "-Wl,-z,nodelete"


def features_flag(device: Device) -> str:
    """Returns the flag that tells the library what a CPU must have before a kernel is loaded."""
    return f'-DMKB_CPU_FEATURES="{" ".join(required_features(device))}"'


def build_operators(toolchain: Toolchain, device: Device) -> Path:
    flags = ["-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread", features_flag(device), KEEP_LOADED]
    recipe = ["onnxruntime/operators/operators.cpp", *flags, *runtime.LOADER]
    return runtime.build(toolchain, {OPERATORS: recipe}) / OPERATORS
