"""Counts a node's operations from its shapes, before the node is run, and limits a task's total."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mkb.errors import MkbError
from mkb.tasks.task import Attribute, Shape

# About a matrix product of 4600 x 4600 x 4600, and 25 times the whole of ResNet-50.
MAX_OPERATIONS = 200 * 10**9
# ONNX Runtime does about this much of a matrix product's arithmetic in the time that it takes to visit one element.
_VISIT = 40

# The quantized operators, each with its float equivalent and the position of its second operand.
_QUANTIZED = {
    "ConvInteger": ("Conv", 1),
    "QLinearConv": ("Conv", 3),
    "MatMulInteger": ("MatMul", 1),
    "QLinearMatMul": ("MatMul", 3),
}


@dataclass(frozen=True)
class Layer:
    """A node with its shapes."""

    operator: str
    inputs: Sequence[Shape]  # () for an omitted input.
    written: int  # The number of elements in the first output.
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    box_side: float = 0  # The longest that a side of one of RoiAlign's boxes can be.

    def integers(self, attribute: str) -> Shape:
        value = self.attributes.get(attribute, ())
        return tuple(map(int, value)) if isinstance(value, tuple) else ()

    def number(self, attribute: str, default: float) -> float:
        value = self.attributes.get(attribute)
        return value if isinstance(value, int | float) else default


def check_operations(count: int) -> None:
    if count > MAX_OPERATIONS:
        raise MkbError(
            "bad_task",
            f"it takes {-(-count // 10**9):,} billion operations, and the limit is {MAX_OPERATIONS // 10**9}; "
            "use smaller shapes or windows",
        )


def operations(layer: Layer) -> int:
    """Returns the count that MAX_OPERATIONS limits. The count is 0 where the limits on sizes already bound the work."""
    layer = as_floats(layer)
    if layer.operator == "Einsum":
        return _einsum_operations(layer)
    return max(flops(layer) or 0, _VISIT * _visits(layer))


def as_floats(layer: Layer) -> Layer:
    """Returns a quantized operator's equivalent in floats, and any other layer as it is."""
    if layer.operator not in _QUANTIZED:
        return layer
    operator, second = _QUANTIZED[layer.operator]
    return Layer(operator, (layer.inputs[0], layer.inputs[second]), layer.written, layer.attributes)


def flops(layer: Layer) -> int | None:
    """Returns the arithmetic as the operator's definition counts it, or None where arithmetic is not the main cost."""
    if len(layer.inputs) < 2:
        return None
    first, second = layer.inputs[:2]
    match layer.operator:
        case "Conv" | "DeformConv":
            return 2 * layer.written * math.prod(second[1:])
        case "ConvTranspose":
            return 2 * math.prod(first) * math.prod(second[1:])
        case "MatMul":
            return 2 * layer.written * first[-1]
        case "Gemm":
            return 2 * layer.written * first[0 if layer.attributes.get("transA") else 1]
        case "RNN" | "GRU" | "LSTM":
            return 2 * first[0] * first[1] * sum(map(math.prod, layer.inputs[1:3]))
        case "Einsum" if len(layer.inputs) == 2:
            # An axis that only one operand has, or that the other broadcasts, can be summed before any multiplying.
            (left, right), result = einsum_terms(layer)
            summed = [min(left[axis], right[axis]) for axis in left.keys() & right.keys() if axis not in result]
            return 2 * layer.written * math.prod(summed) if summed else None
    return None


def _visits(layer: Layer) -> int:
    """Returns how often elements are fetched one by one, as in a window."""
    first, second = [*layer.inputs, (), ()][:2]
    products, groups = (flops(layer) or 0) // 2, max(int(layer.number("group", 1)), 1)
    match layer.operator:
        case "MaxPool" | "AveragePool" | "LpPool":
            return layer.written * math.prod(layer.integers("kernel_shape"))
        case "Conv" | "ConvTranspose" | "DeformConv":  # The filters of a group share one copy of each window.
            return products // max(second[0] // groups, 1)
        case "MatMul":  # A product with one row or column uses each element once, and can be broadcast.
            return products // max(min(first[-2] if first[1:] else 1, second[-1] if second[1:] else 1), 1) // 4
        case "RNN" | "GRU" | "LSTM":  # Each step reads all the weights.
            return products // max(first[1], 1) // 4
        case "LRN":
            return layer.written * int(layer.number("size", 1))
        case "Det":
            return math.prod(first) * first[-1] // _VISIT
        case "MaxRoiPool":
            return second[0] * math.prod(first[1:])
        case "RoiAlign":  # Each sample has four neighbours. By default, a box has a sample for each of its pixels.
            if (ratio := int(layer.number("sampling_ratio", 0))) > 0:
                return 4 * layer.written * ratio**2
            side = min(layer.box_side * abs(layer.number("spatial_scale", 1)), 2**31)
            return 4 * second[0] * first[1] * math.ceil(side) ** 2
    return 0


def _einsum_operations(layer: Layer) -> int:
    """Returns the operations of an Einsum as ONNX Runtime computes it.

    ONNX Runtime multiplies the operands from left to right, and sums an axis as soon as no later operand has it.
    """
    terms, result = einsum_terms(layer)
    total, product = 0, terms[0]
    for position, term in enumerate(terms[1:], 2):
        needed = result.union(*terms[position:])
        sizes = {axis: max(product.get(axis, 1), term.get(axis, 1)) for axis in product | term}
        steps = math.prod(size for axis, size in sizes.items() if axis in needed or (axis in product and axis in term))
        product = {axis: size for axis, size in sizes.items() if axis in needed}
        total += max(2 * steps, _VISIT * math.prod(product.values()))
    return total


def einsum_terms(layer: Layer) -> tuple[list[dict[str, int]], set[str]]:
    """Returns the size of each axis of each operand, and the result's axes. The axes of `...` are numbered."""
    operands, arrow, result = str(layer.attributes["equation"]).replace(" ", "").partition("->")
    terms = []
    for term, shape in zip(operands.split(","), layer.inputs, strict=True):
        before, _, after = term.partition("...")
        unnamed = map(str, reversed(range(len(shape) - len(before) - len(after))))
        terms.append(dict(zip([*before, *unnamed, *after], shape, strict=False)))
    kept = set(result) if arrow else {letter for letter in operands if operands.count(letter) == 1}
    return terms, kept | {axis for term in terms for axis in term if axis.isdigit()}
