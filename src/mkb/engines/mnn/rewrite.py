"""Rewrites a graph into an equivalent that MNN's converter understands. Only the converter's copy is rewritten.

Each fix changes one node and adds none, so MNN never does more work than the task asks of a kernel.
"""

from collections import Counter
from collections.abc import Callable, Mapping

import onnx
from onnx import AttributeProto, NodeProto, TensorProto, helper, numpy_helper

from mkb.graphs.reading import parts_of
from mkb.graphs.skeleton import inferred_types
from mkb.tasks.untrusted import reads_onnx


class _Graph:
    """What a fix has to know of the graph around its node."""

    def __init__(self, model: onnx.ModelProto, nodes: list[NodeProto]) -> None:
        self.constants = {tensor.name: tensor for tensor in model.graph.initializer}
        literals = (node for node in nodes if node.op_type == "Constant")
        self.constants |= {node.output[0]: each.t for node in literals for each in node.attribute if each.HasField("t")}
        types = inferred_types(model) if any(node.op_type in _NEED_RANKS for node in nodes) else {}
        self.ranks = {name: len(kind.shape.dim) for name, kind in types.items()}
        self._reads = Counter(name for node in nodes for name in node.input)

    def own_constant(self, name: str) -> TensorProto | None:
        """Returns the constant of that name, if changing it would affect one node only."""
        return self.constants.get(name) if self._reads[name] == 1 else None


@reads_onnx
def for_converter(serialized: bytes) -> bytes:
    model = onnx.load_from_string(serialized)
    fix_nodes(model)
    return bytes(model.SerializeToString(deterministic=True))


def fix_nodes(model: onnx.ModelProto) -> None:
    """Rewrites the nodes of a model and of its subgraphs, in the model's own opset."""
    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    nodes = [part for node in model.graph.node for part in parts_of(node) if isinstance(part, NodeProto)]
    graph = _Graph(model, nodes)
    for node in nodes:
        if node.domain or not onnx.defs.has(node.op_type, opset):
            continue
        _spell_out_defaults(node, opset)
        if fix := _axes_as_attribute if node.op_type.startswith("Reduce") else _FIXES.get(node.op_type):
            fix(node, graph)


def _spell_out_defaults(node: NodeProto, opset: int) -> None:
    """Adds ONNX's default for each attribute that is left out, since some of MNN's defaults differ."""
    given = _attributes(node)
    declared = onnx.defs.get_schema(node.op_type, opset).attributes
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
    for name, attribute in _attributes(node).items():
        if (name, helper.get_attribute_value(attribute)) in (("axis", 0), ("reduction", b"none")):
            node.attribute.remove(attribute)


def _attributes(node: NodeProto) -> dict[str, AttributeProto]:
    return {attribute.name: attribute for attribute in node.attribute}


_NEED_RANKS = ("LayerNormalization", "PRelu")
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
