"""Finds our own tuned kernels."""

from functools import cache
from pathlib import Path

from mkb.errors import MkbError
from mkb.kernels.kernel import HEADER_SUFFIXES, SOURCE_SUFFIXES, Kernel

LIBRARY = Path(__file__).parents[1] / "kernel_library"


def find_kernel(operator: str) -> Kernel | None:
    """Returns the library's kernel for an operator, if it has one."""
    path = LIBRARY / f"{operator}.cpp"
    return Kernel.load(path) if path.is_file() else None


def library_kernel(operator: str) -> Kernel:
    if kernel := find_kernel(operator):
        return kernel
    raise MkbError("no_kernel", f"the library has no kernel for {operator}")


@cache
def library_sources() -> tuple[str, ...]:
    """Returns the text of all the library's kernels and shared headers."""
    paths = (path for path in LIBRARY.rglob("*") if path.suffix in SOURCE_SUFFIXES + HEADER_SUFFIXES)
    return tuple(path.read_text(encoding="utf-8") for path in paths)
