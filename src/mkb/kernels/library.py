"""Finds our own tuned kernels."""

from functools import cache
from pathlib import Path

from mkb.errors import MkbError
from mkb.kernels.kernel import HEADER_SUFFIXES, SOURCE_SUFFIXES, Kernel

LIBRARY = Path(__file__).parents[1] / "kernel_library"

# The kernels for graphs of several nodes, each with the operators that its graph can have, in any order.
# A kernel reads how the nodes are joined, and throws if it does not cover the graph.
GRAPH_KERNELS = {
    "QuantizedConv": ["DequantizeLinear+Conv+QuantizeLinear"],
    "QuantizedMatMul": [
        "DequantizeLinear+Gemm+QuantizeLinear",
        "DequantizeLinear+MatMul+QuantizeLinear",
        "DequantizeLinear+MatMul+Add+QuantizeLinear",
    ],
    "DynamicQuantizedMatMul": [
        "DynamicQuantizeLinear+MatMulInteger+Cast+Mul",
        "DynamicQuantizeLinear+MatMulInteger+Cast+Mul+Add",
    ],
    "BlockQuantizedMatMul": ["DequantizeLinear+MatMul", "DequantizeLinear+MatMul+Add"],
}
_BY_OPERATORS = {frozenset(graph.split("+")): name for name, graphs in GRAPH_KERNELS.items() for graph in graphs}


def find_kernel(operator: str) -> Kernel | None:
    """Returns the library's kernel for a task's operator, if it has one. That of a graph is like `MatMul+Add`."""
    name = _BY_OPERATORS.get(frozenset(operator.split("+")), operator)
    path = LIBRARY / f"{name}.cpp"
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
