"""The least work that a task takes: bytes that must move, and arithmetic that must be done."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

from mkb.tasks.operations import Layer, as_floats, einsum_terms, flops
from mkb.tasks.task import Shape, Task
from mkb.tasks.untrusted import reads_onnx

if TYPE_CHECKING:
    import onnx

# These operators need not read all of their first input.
_SELECTING = {"Gather", "GatherElements", "GatherND", "GridSample", "Pad", "Resize", "RoiAlign", "Slice", "Trilu"}
# Winograd's F(4x4, 3x3), the most that float32 commonly bears, needs a quarter of the multiplications.
_WINOGRAD_SAVING = 4
_MOST_ORDERED = 5  # For an Einsum of more operands than this, not every order of the products is tried.

# Six multiply-adds: about what reducing the range and a polynomial take, to be within the tolerance of float32.
_FUNCTION = 12
_FUNCTIONS = """Acos Acosh Asin Asinh Atan Atanh Celu Cos Cosh Elu Erf Exp Gelu Log Mish Selu Sigmoid Sin Sinh Softplus
    Swish Tan Tanh"""
# The operations for each element of the largest tensor. Comparing, choosing and converting count for nothing.
_FOR_EACH_ELEMENT = {
    **dict.fromkeys(_FUNCTIONS.split(), _FUNCTION),
    **dict.fromkeys(("LogSoftmax", "ReduceLogSumExp", "Softmax"), _FUNCTION + 2),
    **dict.fromkeys(("Add", "Div", "LeakyRelu", "Mul", "PRelu", "Reciprocal", "Sqrt", "Sub", "Sum"), 1),
    **dict.fromkeys(("CumSum", "GlobalAveragePool", "ReduceL1", "ReduceMean", "ReduceProd", "ReduceSum"), 1),
    **dict.fromkeys(("BatchNormalization", "HardSigmoid", "ReduceL2", "ReduceSumSquare"), 2),
    **dict.fromkeys(("GroupNormalization", "InstanceNormalization", "LayerNormalization"), 6),
    "HardSwish": 3,
    "RMSNormalization": 4,
}


@dataclass(frozen=True)
class Work:
    """What passes between a graph's nodes is no part of its work, since a kernel need never store it."""

    read_bytes: tuple[int, ...]  # Of each input, the weights included.
    written_bytes: int
    flops: int  # As the operators' definitions count them.
    fewest_flops: float  # With all that Winograd's method could save.
    factor_bytes: int  # The size of the elements that are multiplied.

    @property
    def bytes(self) -> int:
        return sum(self.read_bytes) + self.written_bytes


@reads_onnx
def work_of(task: Task) -> Work:
    from mkb.tasks.cases import graph_with_shapes, layers_by_node  # Late: onnx would delay the compiler's start.

    case = task.case
    nodes = list(layers_by_node(graph_with_shapes(case.onnx)))
    varying = _varying(nodes, (variable.name for variable in case.variables))
    if case.is_quantized:  # Its products go at the rate of bytes, which says nothing of its other arithmetic.
        counts = [(flops(as_floats(layer)) or 0, 1) for layer in varying]
    else:
        counts = [(_arithmetic(layer), _WINOGRAD_SAVING if _suits_winograd(layer) else 1) for layer in varying]
    shares: dict[str, float] = defaultdict(float)
    for node, layer in nodes:
        for position, name in enumerate(node.input):
            shares[name] += _share_read(layer) if position == 0 else 1
    in_halves = any(tensor.dtype == "float16" for tensor in (*case.variables, *case.results))
    return Work(
        read_bytes=tuple(
            round(each.byte_count * min(shares.get(each.name, 1), 1)) if each else 0 for each in case.inputs
        ),
        written_bytes=sum(tensor.byte_count for tensor in case.results),
        flops=sum(count for count, _ in counts),
        fewest_flops=sum(count / saving for count, saving in counts),
        factor_bytes=1 if case.is_quantized else 2 if in_halves else 4,
    )


def _varying(nodes: Iterable[tuple["onnx.NodeProto", Layer]], inputs: Iterable[str]) -> Iterator[Layer]:
    """Yields the layers that depend on an input. A kernel can work out the others as it prepares."""
    changing = set(inputs)
    for node, layer in nodes:
        if node.op_type != "Shape" and changing.intersection(node.input):
            changing.update(filter(None, node.output))
            yield layer


def _arithmetic(layer: Layer) -> int:
    match layer.operator:
        case "Einsum":
            return _fewest_of_einsum(*einsum_terms(layer))
        case "Pow":  # One exponent for all is mostly a square, a cube or a root.
            return layer.written * (1 if math.prod(layer.inputs[1]) == 1 else 2 * _FUNCTION)
        case "RNN" | "GRU" | "LSTM":
            gates = math.prod(layer.inputs[0][:2]) * math.prod(layer.inputs[1][:2])
            return (flops(layer) or 0) + gates * _FUNCTION
    largest = max(layer.written, *map(math.prod, layer.inputs[:1]), 0)
    return flops(layer) or largest * _FOR_EACH_ELEMENT.get(layer.operator, 0)


def _fewest_of_einsum(terms: Sequence[dict[str, int]], result: set[str]) -> int:
    """Returns the operations of an Einsum whose operands are multiplied in pairs, in the best order."""

    def starting_with(first: int, second: int) -> int:
        a, b, rest = terms[first], terms[second], [term for i, term in enumerate(terms) if i not in (first, second)]
        needed = result.union(*rest)
        product = {axis: max(a.get(axis, 1), b.get(axis, 1)) for axis in a | b if axis in needed}
        # An axis that only one operand has, or that the other broadcasts, can be summed before any multiplying.
        summed = math.prod(min(a[axis], b[axis]) for axis in a.keys() & b.keys() - needed)
        return math.prod(product.values()) * (2 * summed if summed > 1 else 1) + _fewest_of_einsum(
            [product, *rest], result
        )

    pairs = combinations(range(len(terms) if len(terms) <= _MOST_ORDERED else 2), 2)
    return min((starting_with(*pair) for pair in pairs), default=0)


def _share_read(layer: Layer) -> float:
    """Returns the share of its first input that a layer must read."""
    if layer.operator in _SELECTING:
        return layer.written / max(math.prod(layer.inputs[0]), 1)
    if layer.operator == "Conv" or layer.operator.endswith("Pool"):  # A stride longer than the window skips a part.
        steps = zip(_window(layer), layer.integers("strides"), strict=False)
        return math.prod(min(1, size / stride) for size, stride in steps)
    return 0 if layer.operator == "Shape" else 1


def _window(layer: Layer) -> Shape:
    return layer.inputs[1][2:] if layer.operator == "Conv" else layer.integers("kernel_shape")


def _suits_winograd(layer: Layer) -> bool:
    return layer.operator == "Conv" and max(_window(layer), default=1) > 1
