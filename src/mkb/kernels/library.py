"""Finds our own tuned kernels."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from mkb.errors import MkbError
from mkb.kernels.kernel import HEADER_SUFFIXES, SOURCE_SUFFIXES, Kernel
from mkb.tasks.task import Constant, Ports, Task

LIBRARY = Path(__file__).parents[1] / "kernel_library"

GRAPH = "Graph"
# The kernels for one quantized layer, each with the operators that its graph can have, in any order.
# A kernel reads how the nodes are joined, and throws if it does not cover the graph.
QUANTIZED_KERNELS = {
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
_QUANTIZED = {frozenset(graph.split("+")): name for name, graphs in QUANTIZED_KERNELS.items() for graph in graphs}
_PRODUCTS = {"Conv", "Gemm", "MatMul", "MatMulInteger"}

# The operators that have a kernel of their own.
SINGLE_OPERATORS = frozenset(path.stem for path in LIBRARY.glob("*.cpp")) - {GRAPH, *QUANTIZED_KERNELS}
# What the graph kernel does with no other kernel: in a layer, as a view of a tensor, or before it runs.
_IN_LAYERS = {"AveragePool", "Conv", "Gemm", "GlobalAveragePool", "LayerNormalization", "MaxPool", "RMSNormalization"}
_ACTIVATIONS = {"Clip", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Tanh"}
_VIEWS = {"Concat", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"}
_BUILT_IN = _IN_LAYERS | _ACTIVATIONS | _VIEWS | {"Range", "Shape", "Size", "DynamicQuantizeLinear", "MatMulInteger"}
GRAPH_OPERATORS = SINGLE_OPERATORS | _BUILT_IN

_CHAINED = "graph/operators.hpp"
_NARROW = "#define KERNELS_NARROW\n"
_END_OF_CHAINED = "\n#pragma pop_macro"


def find_kernel(task: Task) -> Kernel | None:
    """Returns the library's kernel for a task, if it has one."""
    operators = [node.operator for node in task.case.nodes]
    if not operators:
        return library_kernel(task.operator) if task.operator in SINGLE_OPERATORS else None
    if (name := _QUANTIZED.get(frozenset(operators))) and sum(each in _PRODUCTS for each in operators) == 1:
        return library_kernel(name)
    if not GRAPH_OPERATORS.issuperset(operators):
        return None
    return graph_kernel(operators, {name for case in (task.case, *task.other_cases) for name in beyond_layers(case)})


def kernel_for(task: Task) -> Kernel:
    if kernel := find_kernel(task):
        return kernel
    unknown = {node.operator for node in task.case.nodes} - GRAPH_OPERATORS or {task.operator}
    raise MkbError("no_kernel", f"the library has no kernel for {', '.join(sorted(unknown))}")


def library_kernel(name: str) -> Kernel:
    """Returns the kernel in one of the library's files."""
    return Kernel.load(LIBRARY / f"{name}.cpp")


def graph_kernel(operators: Iterable[str], also_chained: Iterable[str] = ()) -> Kernel:
    """Returns the kernel that runs any graph of these operators, which are among GRAPH_OPERATORS.

    Most networks get the same kernel, which is then compiled only once.
    """
    present = set(operators)
    chained = present - _BUILT_IN | set(also_chained)
    if present & {"DequantizeLinear", "MatMulInteger"}:
        chained |= {name for graph, name in _QUANTIZED.items() if graph <= present}
    files = dict(library_kernel(GRAPH).files)
    for name in sorted(chained):
        if f"{name}.cpp" not in files:
            files |= library_kernel(name).files
            files[_CHAINED] = files[_CHAINED].replace(_END_OF_CHAINED, f'#include "../{name}.cpp"\n{_END_OF_CHAINED}')
    if any(_NARROW in text for text in files.values()):  # All the kernels share one width of vectors.
        files[f"{GRAPH}.cpp"] = _NARROW + files[f"{GRAPH}.cpp"]
    return Kernel(files=files)


def beyond_layers(graph: Ports) -> set[str]:
    """Returns the operators that a graph uses in a way that only their own kernels take.

    Such a node has a parameter that is not constant, several outputs, or a window on three axes.
    """
    constants = {tensor.name: tensor for tensor in graph.inputs if isinstance(tensor, Constant)}
    found = set()
    for node in graph.nodes:
        parameters = [constants.get(name) for name in node.inputs[1:] if name]
        window = node.attributes.get("kernel_shape")
        ranks = [len(each.shape) for each in parameters if each] + [2 + len(window) if isinstance(window, tuple) else 0]
        is_plain = all(parameters) and max(ranks) <= 4 and not any(node.outputs[1:])
        if not is_plain or node.attributes.get("transA") or node.attributes.get("axis", -1) != -1:
            found.add(node.operator)
    return found & (_IN_LAYERS | _ACTIVATIONS)


def kernel_by_operators(operator: str) -> Kernel | None:
    """Returns the kernel that the library starts from for a task's operator, which for a graph is like `MatMul+Add`."""
    name = _QUANTIZED.get(frozenset(operator.split("+")), GRAPH if "+" in operator else operator)
    return library_kernel(name) if (LIBRARY / f"{name}.cpp").is_file() else None


@cache
def library_sources() -> tuple[str, ...]:
    """Returns the text of all the library's kernels and shared headers."""
    paths = (path for path in LIBRARY.rglob("*") if path.suffix in SOURCE_SUFFIXES + HEADER_SUFFIXES)
    return tuple(path.read_text(encoding="utf-8") for path in paths)
