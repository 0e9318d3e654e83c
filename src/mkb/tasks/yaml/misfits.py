"""Finds the common ways in which a task's shapes and attributes do not fit together, and suggests a fix.

ONNX would find most of these misfits too, but it names no place in the file and no fix. Misfits that are missed here
are left to ONNX.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from mkb.tasks.task import Tensor

# The name of the input or attribute at fault, and what to say.
Misfit = tuple[str, str]

_SETTINGS = {"axes", "ends", "K", "pads", "repeats", "shape", "sizes", "split", "starts", "steps"}
# ONNX's schemas list these choices in prose only.
_CHOICES = {
    "auto_pad": ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"),
    "padding_mode": ("zeros", "border", "reflection"),
    "DepthToSpace.mode": ("DCR", "CRD"),
    "GridSample.mode": ("linear", "nearest", "cubic"),
    "Pad.mode": ("constant", "reflect", "edge", "wrap"),
    "Resize.mode": ("nearest", "linear", "cubic"),
    "RoiAlign.mode": ("avg", "max"),
    "ScatterElements.reduction": ("none", "add", "mul", "max", "min"),
}
_BROADCASTING = {
    *("Add", "Sub", "Mul", "Div", "Mod", "Pow", "Min", "Max", "Sum", "Mean", "PRelu", "Where"),
    *("And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor"),
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"),
}


@dataclass(frozen=True)
class Sketch:
    """A node whose required inputs and attributes are all there."""

    operator: str
    inputs: Mapping[str, Tensor]  # In ONNX's order.
    integers: Mapping[str, Sequence[int]]  # The values of the constant inputs that are not floats.
    attributes: Mapping[str, Any]

    @property
    def first(self) -> Tensor:
        return next(iter(self.inputs.values()))


def first_misfit(node: Sketch) -> Misfit | None:
    """Returns the node's first misfit, or None. Only the first is asked for, so a rule may rely on earlier rules."""
    own = _broadcast if node.operator in _BROADCASTING else _RULES.get(node.operator)
    return next((misfit for rule in (_settings, _choices, _axes, own) if rule for misfit in rule(node)), None)


def _settings(node: Sketch) -> Iterator[Misfit]:
    for name, tensor in node.inputs.items():
        if name in _SETTINGS and tensor.dtype == "int64" and name not in node.integers:
            shape = list(tensor.shape)
            yield name, f"{shape} is read as the shape of {name}; for its values, write `{name}: {{data: {shape}}}`"
        if name in _SETTINGS and name in node.integers and not tensor.shape:
            yield name, f"{name} must be a list; write `data: {list(node.integers[name])}`"


def _choices(node: Sketch) -> Iterator[Misfit]:
    for name, value in node.attributes.items():
        choices = _CHOICES.get(f"{node.operator}.{name}") or _CHOICES.get(name)
        if choices and value.decode() not in choices:
            yield name, f"{node.operator} has no {name} '{value.decode()}'; write one of {', '.join(choices)}"


def _axes(node: Sketch) -> Iterator[Misfit]:
    if node.operator in ("Flatten", "OneHot", "Unsqueeze"):  # Their axes can lie beyond the input's last axis.
        return
    rank = len(node.first.shape)
    given = {"axis": [node.attributes["axis"]]} if "axis" in node.attributes else node.integers
    for name in ("axis", "axes"):
        for axis in given.get(name, ()):
            if not -rank <= axis < rank:
                cure = f"choose from {-rank} to {rank - 1}" if rank else "give it a shape"
                yield name, f"{_shaped(node.first)} has no axis {axis}; {cure}"


def _broadcast(node: Sketch) -> Iterator[Misfit]:
    for a, b in combinations(node.inputs.values(), 2):
        for one, other in zip(reversed(a.shape), reversed(b.shape), strict=False):
            if one != other and 1 not in (one, other):
                problem = f"{_shaped(b)} does not broadcast with {_shaped(a)}: lined up from the right, {other} meets"
                yield b.name, f"{problem} {one}; make them equal or one of them 1, as in [C, 1, 1] for channels"


def _window(node: Sketch) -> Iterator[Misfit]:
    axes = len(node.first.shape) - 2
    if axes < 1:
        yield node.first.name, f"{_shaped(node.first)} needs a batch, channels and a size, like [1, 3, 224, 224]"
    for name in ("kernel_shape", "strides", "dilations", "output_padding", "pads"):
        count = 2 * axes if name == "pads" else axes
        values, least = node.attributes.get(name), 0 if "pad" in name else 1
        if values is not None and (len(values) != count or min(values) < least):
            example = [max([least, *values[:1]])] * count
            yield name, f"for {_shaped(node.first)}, {name} takes {count} numbers from {least} up, like {example}"


def _window_fits(node: Sketch, kernel: Sequence[int]) -> Iterator[Misfit]:
    if node.attributes.get("auto_pad", b"").startswith(b"SAME") or node.attributes.get("ceil_mode"):
        return
    axes = len(kernel)
    pads, dilations = node.attributes.get("pads", [0] * 2 * axes), node.attributes.get("dilations", [1] * axes)
    for axis, size in enumerate(node.first.shape[2:]):
        if (span := (kernel[axis] - 1) * dilations[axis] + 1) > size + pads[axis] + pads[axes + axis]:
            yield node.first.name, f"a window of {span} does not fit in {_shaped(node.first)}; enlarge it, or add pads"


def _pooling(node: Sketch) -> Iterator[Misfit]:
    yield from _window(node)
    yield from _window_fits(node, node.attributes["kernel_shape"])


def _convolution(node: Sketch) -> Iterator[Misfit]:
    x, w, group = node.inputs["X"], node.inputs["W"], node.attributes.get("group", 1)
    if len(w.shape) != len(x.shape):
        yield "X", f"{_shaped(x)} and {_shaped(w)} need as many axes as each other; X begins with a batch, such as 1"
    yield from _window(node)
    if node.attributes.get("kernel_shape", list(w.shape[2:])) != list(w.shape[2:]):
        yield "kernel_shape", f"kernel_shape differs from {_shaped(w)}; write {list(w.shape[2:])} or change W"
    channels = x.shape[1]
    if group < 1 or w.shape[0] % group:
        yield "group", f"{group} groups cannot share the {w.shape[0]} filters of W; choose a number that divides it"
    if node.operator == "Conv":
        taken, made = w.shape[1], w.shape[0]
        if taken * group != channels:
            cure = f"set group: {channels // taken} or " if 0 < taken <= channels and channels % taken == 0 else ""
            each = f" in each of {group} groups" if group != 1 else ""
            yield "W", f"W has {taken} input channels{each} but X has {channels}; {cure}change the shape"
        yield from _window_fits(node, w.shape[2:])
    else:
        made = w.shape[1] * group
        if w.shape[0] != channels:
            yield "W", f"ConvTranspose's W is [inputs, outputs / group, ...]; make its first number X's {channels}"
    yield from _must_be(node, {"B": [made]}, "needs one value for each output channel")


def _matmul(node: Sketch) -> Iterator[Misfit]:
    a, b = node.inputs.values()
    if a.shape and b.shape and a.shape[-1] != (rows := b.shape[-2:][0]):
        yield "B", f"A has {a.shape[-1]} columns but B has {rows} rows; make them equal"


def _gemm(node: Sketch) -> Iterator[Misfit]:
    a, b = node.inputs["A"], node.inputs["B"]
    for matrix in (a, b):
        if len(matrix.shape) != 2:
            yield matrix.name, f"Gemm takes matrices, unlike {_shaped(matrix)}; give it two axes, or use MatMul"
    flipped = bool(node.attributes.get("transB"))
    m, k = a.shape[:: -1 if node.attributes.get("transA") else 1]
    rows, n = b.shape[:: -1 if flipped else 1]
    if k != rows:
        cure = f"set transB: {int(not flipped)} or change the shape" if k == n else "make them equal"
        yield "B", f"A has {k} columns but B has {rows} rows; {cure}"
    if (c := node.inputs.get("C")) and c.shape not in {(), (1,), (n,), (1, 1), (1, n), (m, 1), (m, n)}:
        yield "C", f"{_shaped(c)} cannot be added to a product of {[m, n]}; write {[n]} for a bias"


def _per_channel(node: Sketch) -> Iterator[Misfit]:
    if len(node.first.shape) > 1:
        shapes = {name: [node.first.shape[1]] for name in list(node.inputs)[1:]}
        yield from _must_be(node, shapes, f"needs one value for each channel of {node.first.name}")


def _layer_norm(node: Sketch) -> Iterator[Misfit]:
    x = node.first
    for tensor in list(node.inputs.values())[1:]:
        if any(own not in (1, its) for own, its in zip(reversed(tensor.shape), reversed(x.shape), strict=False)):
            wanted = list(x.shape[node.attributes.get("axis", -1) :])
            yield tensor.name, f"{_shaped(tensor)} does not fit the normalised axes of {_shaped(x)}; write {wanted}"


def _recurrent(node: Sketch) -> Iterator[Misfit]:
    if "hidden_size" not in node.attributes:
        yield "R", f"{node.operator} needs hidden_size, the last number of R's shape; add it under `attributes`"
    if len(node.first.shape) != 3:
        yield "X", f"{_shaped(node.first)} needs three axes: steps, batch and features"
    hidden = node.attributes["hidden_size"]
    rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[node.operator] * hidden
    ways = 2 if node.attributes.get("direction") == b"bidirectional" else 1
    shapes = {"W": [ways, rows, node.first.shape[2]], "R": [ways, rows, hidden], "B": [ways, 2 * rows]}
    yield from _must_be(node, shapes, f"does not fit X and a hidden_size of {hidden}")


def _concat(node: Sketch) -> Iterator[Misfit]:
    first = node.first
    axis = node.attributes["axis"] % len(first.shape)
    for tensor in node.inputs.values():
        wanted = [*first.shape[:axis], *(tensor.shape[axis : axis + 1] or [1]), *first.shape[axis + 1 :]]
        if list(tensor.shape) != wanted:
            yield tensor.name, f"{_shaped(tensor)} may differ from {_shaped(first)} only on axis {axis}; write {wanted}"


def _transpose(node: Sketch) -> Iterator[Misfit]:
    axes = list(range(len(node.first.shape)))
    if sorted(node.attributes.get("perm", axes)) != axes:
        yield "perm", f"perm must name each axis of {_shaped(node.first)} once; reorder {axes}"


def _reshape(node: Sketch) -> Iterator[Misfit]:
    shape, size = list(node.integers.get("shape", ())), node.first.size
    if shape and min(shape) > 0 and math.prod(shape) != size:
        problem = f"{shape} holds {math.prod(shape):,} values but {_shaped(node.first)} has {size:,}"
        yield "shape", f"{problem}; change a number, or write -1 for one of them"


def _pad(node: Sketch) -> Iterator[Misfit]:
    count = 2 * len(node.integers.get("axes", node.first.shape))
    if "pads" in node.integers and len(node.integers["pads"]) != count:
        yield "pads", f"for {_shaped(node.first)}, pads takes {count} numbers: one before each axis, then one after"


def _top_k(node: Sketch) -> Iterator[Misfit]:
    for k, size in zip(node.integers.get("K", ()), node.first.shape[node.attributes.get("axis", -1) :], strict=False):
        if not 0 < k <= size:
            yield "K", f"that axis of {_shaped(node.first)} has {size} values; choose a K from 1 to {size}"


def _must_be(node: Sketch, shapes: Mapping[str, list[int]], problem: str) -> Iterator[Misfit]:
    for name, shape in shapes.items():
        if name in node.inputs and list(node.inputs[name].shape) != shape:
            yield name, f"{_shaped(node.inputs[name])} {problem}; write {shape}"


def _shaped(tensor: Tensor) -> str:
    return f"{tensor.name}{list(tensor.shape)}"


_RULES: Mapping[str, Callable[[Sketch], Iterator[Misfit]]] = {
    **dict.fromkeys(("AveragePool", "LpPool", "MaxPool"), _pooling),
    **dict.fromkeys(("Conv", "ConvTranspose"), _convolution),
    **dict.fromkeys(("BatchNormalization", "InstanceNormalization"), _per_channel),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), _recurrent),
    "Concat": _concat,
    "Gemm": _gemm,
    "LayerNormalization": _layer_norm,
    "MatMul": _matmul,
    "Pad": _pad,
    "Reshape": _reshape,
    "TopK": _top_k,
    "Transpose": _transpose,
}
