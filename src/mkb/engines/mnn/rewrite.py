"""Rewrites a graph into an equivalent that MNN's converter understands. Only the converter's copy is rewritten.

Each fix changes one node and adds none, so MNN never does more work than the task asks of a kernel.
"""

from collections.abc import Callable, Mapping

import onnx
from onnx import AttributeProto, NodeProto, TensorProto, helper, numpy_helper

from mkb.tasks.task import OPSET


class _Graph:
    """What a fix has to know of the graph around its node."""

    def __init__(self, model: onnx.ModelProto) -> None:
        graph = model.graph
        inner = onnx.shape_inference.infer_shapes(model).graph.value_info if len(graph.node) > 1 else ()
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self.ranks = {value.name: len(value.type.tensor_type.shape.dim) for value in (*graph.input, *inner)}
        self._reads = [name for node in graph.node for name in node.input]

    def own_constant(self, name: str) -> TensorProto | None:
        """Returns the constant of that name, if changing it would affect one node only."""
        return self.constants.get(name) if self._reads.count(name) == 1 else None


def for_converter(serialized: bytes) -> bytes:
    model = onnx.load_from_string(serialized)
    graph = _Graph(model)
    for node in model.graph.node:
        _spell_out_defaults(node)
        if fix := _axes_as_attribute if node.op_type.startswith("Reduce") else _FIXES.get(node.op_type):
            fix(node, graph)
    return bytes(model.SerializeToString(deterministic=True))


def _spell_out_defaults(node: NodeProto) -> None:
    """Adds ONNX's default for each attribute that is left out, since some of MNN's defaults differ."""
    given = _attributes(node)
    declared = onnx.defs.get_schema(node.op_type, OPSET).attributes
    node.attribute.extend(
        attribute.default_value
        for name, attribute in sorted(declared.items())
        if name not in given and attribute.default_value.name
    )


def _spell_out_window(node: NodeProto, _: _Graph) -> None:
    """Adds a pooling's default strides and pads.

    Without strides MNN divides by zero, and without pads a pooling in three dimensions crashes.
    """
    given = _attributes(node)
    axes = len(given["kernel_shape"].ints)
    if "strides" not in given:
        node.attribute.append(helper.make_attribute("strides", [1] * axes))
    if "pads" not in given and given["auto_pad"].s == b"NOTSET":
        node.attribute.append(helper.make_attribute("pads", [0] * 2 * axes))


def _spell_out_kernel(node: NodeProto, graph: _Graph) -> None:
    """Adds the optional kernel_shape, by which the converter recognises a convolution in three dimensions."""
    if "kernel_shape" not in _attributes(node) and (weights := graph.constants.get(node.input[1])):
        node.attribute.append(helper.make_attribute("kernel_shape", weights.dims[2:]))


def _axes_as_attribute(node: NodeProto, graph: _Graph) -> None:
    """Moves a reduction's axes to an attribute. As an input, they leave ReduceL1 and its kin with an empty output."""
    if node.input[1:] and node.input[1] in graph.constants:
        axes = numpy_helper.to_array(graph.constants[node.input.pop()]).tolist()
        if axes:
            node.attribute.append(helper.make_attribute("axes", axes))


def _less_as_greater(node: NodeProto, _: _Graph) -> None:
    """Turns Less into Greater with swapped inputs, since MNN's Less is wrong where both floats are negative."""
    node.op_type = "Greater"
    node.input.reverse()


def _axis_from_the_back(node: NodeProto, graph: _Graph) -> None:
    """Makes a positive axis negative, which gets MNN's own LayerNorm in place of a chain of several operators."""
    axis = _attributes(node)["axis"]
    if axis.i > 0:
        axis.i -= graph.ranks.get(node.input[0], 0)


def _slope_of_full_rank(node: NodeProto, graph: _Graph) -> None:
    """Gives a PRelu's slope the rank of its input.

    Only a slope with the channels on its own axis 1 gets MNN's PReLU. Any other slope gets a Select and a product.
    """
    if slope := graph.own_constant(node.input[1]):
        slope.dims[:] = [1] * (graph.ranks.get(node.input[0], 0) - len(slope.dims)) + list(slope.dims)


def _drop_defaults(node: NodeProto, _: _Graph) -> None:
    """Removes `axis` and `reduction` where they have their defaults, since the converter reads only the first."""
    given = _attributes(node)
    for name, is_default in (("axis", given["axis"].i == 0), ("reduction", given["reduction"].s == b"none")):
        if is_default:
            node.attribute.remove(given[name])


def _attributes(node: NodeProto) -> dict[str, AttributeProto]:
    return {attribute.name: attribute for attribute in node.attribute}


_FIXES: Mapping[str, Callable[[NodeProto, _Graph], None]] = {
    "AveragePool": _spell_out_window,
    "Conv": _spell_out_kernel,
    "ConvTranspose": _spell_out_kernel,
    "LayerNormalization": _axis_from_the_back,
    "Less": _less_as_greater,
    "LpPool": _spell_out_window,
    "MaxPool": _spell_out_window,
    "PRelu": _slope_of_full_rank,
    "ScatterElements": _drop_defaults,
}
