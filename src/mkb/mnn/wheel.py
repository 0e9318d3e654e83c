"""MNN as its makers' Python wheel ships it. It can crash, and it prints, so it only ever runs in a child process."""

import importlib.metadata
import importlib.util
import os
import sys
from pathlib import Path

from mkb.errors import MkbError

VERSION = "3.6.1"

_CHILD = Path(__file__).with_name("child.py")


def check_installed() -> None:
    try:
        found = importlib.metadata.version("mnn")
    except importlib.metadata.PackageNotFoundError:
        found = "none"
    if found != VERSION:
        raise MkbError("no_mnn", f"MNN {VERSION} is needed, and {found} is installed; run `pip install mnn=={VERSION}`")


def converter_command() -> list[str]:
    """To be followed by the converter's arguments."""
    return _child("convert", "_tools")


def baseline_loader() -> list[str]:
    """To be followed by the library of a worker that needs MNN, and that worker's file."""
    return _child("serve", "_mnncengine")


def engine() -> Path:
    """The library that holds all of MNN's engine."""
    return _library("_mnncengine")


def folders() -> list[Path]:
    """What a child has to read: Python, and the wheel."""
    python = Path(sys.executable).resolve()
    tools = _library("_tools")
    return [
        python,
        Path(sys.base_prefix) / sys.platlibdir,
        Path(sys.base_prefix) / "lib",
        _CHILD,
        tools,
        tools.with_name("mnn.libs"),
    ]


def _child(job: str, module: str) -> list[str]:
    # Children get no environment, but some builds of Python cannot find their own library without this.
    path = os.environ.get("LD_LIBRARY_PATH")
    prefix = ["/usr/bin/env", f"LD_LIBRARY_PATH={path}"] if path else []
    return [*prefix, str(Path(sys.executable).resolve()), "-I", "-S", str(_CHILD), job, str(_library(module))]


def _library(module: str) -> Path:
    spec = importlib.util.find_spec(module)
    if not spec or not spec.origin:
        raise MkbError(
            "no_mnn", f"MNN's {module} library is missing; run `pip install --force-reinstall mnn=={VERSION}`"
        )
    return Path(spec.origin)
