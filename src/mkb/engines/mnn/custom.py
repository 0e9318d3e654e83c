"""Custom nodes: ONNX nodes that MNN's converter keeps for a kernel. native/mnn/in_mnn/custom_node.hpp reads them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import onnx
from onnx import AttributeProto, NodeProto, helper, numpy_helper

from mkb.targets.plan import attribute_kind
from mkb.targets.wire import ranks_and_extents
from mkb.tasks.elements import Array
from mkb.tasks.task import Attribute, Case, Constant, Tensor
from mkb.tasks.untrusted import reads_onnx

_OMITTED = -1
_KINDS = (AttributeProto.INT, AttributeProto.FLOAT, AttributeProto.STRING)
_LIST_KINDS = (AttributeProto.INTS, AttributeProto.FLOATS, AttributeProto.STRINGS)


def _custom_node(
    case: Case, operator: str, kernel: str, shapes: Sequence[Sequence[int]], stock: bytes | None
) -> NodeProto:
    """Returns a node that computes `case` with the kernel named `kernel`.

    `shapes` are those of the node's tensors in a graph, without the omitted tensors. The kernel sees the case's shapes
    even so. `stock` is the same node as MNN's converter makes it, for an app to fall back on.
    """
    given, results = [tensor for tensor in case.inputs if tensor], case.results
    seen, in_graph = ranks_and_extents(tensor.shape for tensor in (*given, *results)), ranks_and_extents(shapes)
    node = helper.make_node(f"mkb.{operator}", [tensor.name for tensor in given], [tensor.name for tensor in results])
    node.name = node.output[0]
    node.attribute.extend(_attributes(case.attributes))
    node.attribute.extend(_graph(case))
    ours = {
        "operator": operator,
        "kernel": kernel,
        "inputs": _types(case.inputs),
        "outputs": _types(case.outputs),
        "shapes": in_graph,
        "seen": seen if seen != in_graph else None,
        "stock": stock,
        "names": [tensor.name for tensor in (*given, *results)] if stock else None,  # As the stock model has them.
    }
    node.attribute.extend(_ours(ours))
    return node


@reads_onnx
def as_custom_node(case: Case, operator: str, *, kernel: str = "", stock: bytes | None = None) -> bytes:
    """Returns the case's ONNX model, with one custom node in place of all its nodes."""
    model = onnx.load_from_string(case.onnx)
    del model.graph.node[:], model.graph.value_info[:]
    stored = dict(_as_kernels_see(case))
    for initializer in model.graph.initializer:
        if initializer.name in stored:
            initializer.CopyFrom(numpy_helper.from_array(stored[initializer.name], initializer.name))
    shapes = [stored.get(tensor.name, tensor).shape for tensor in (*case.inputs, *case.outputs) if tensor]
    model.graph.node.append(_custom_node(case, operator, kernel, shapes, stock))
    return bytes(model.SerializeToString(deterministic=True))


def _as_kernels_see(case: Case) -> Iterator[tuple[str, Array]]:
    """Yields the constants that the converter would spoil. It cuts int64 off at 2^30, and cannot read int4."""
    for tensor in case.inputs:
        if isinstance(tensor, Constant) and tensor.dtype == "int64":
            yield tensor.name, tensor.unpack(tensor.data)
        if isinstance(tensor, Constant) and tensor.dtype == "int4":
            yield tensor.name, np.frombuffer(tensor.data, np.uint8)


def _ours(values: Mapping[str, object], scope: str = "") -> Iterator[AttributeProto]:
    return (helper.make_attribute(f"{scope}mkb.{name}", value) for name, value in values.items() if value)


def _attributes(attributes: Mapping[str, Attribute], scope: str = "") -> Iterator[AttributeProto]:
    """Yields ONNX's attributes, and a list of their types, which MNN's attributes do not keep."""
    kinds = {name: attribute_kind(value) for name, value in attributes.items()}
    for name, value in attributes.items():
        yield helper.make_attribute(scope + name, value, attr_type=(*_KINDS, *_LIST_KINDS)[kinds[name]])
    yield from _ours({"attributes": [f"{kind}{name}" for name, kind in kinds.items()]}, scope)


def _graph(case: Case) -> Iterator[AttributeProto]:
    """Yields what describes a graph of several nodes. The names of a node's attributes start with its number."""
    inputs, outputs = case.graph_names
    yield from _ours({"nodes": [node.operator for node in case.nodes], "reads": inputs, "writes": outputs})
    for number, node in enumerate(case.nodes):
        scope = f"mkb.{number}."
        yield from _ours({"reads": node.inputs, "writes": node.outputs}, scope)
        yield from _attributes(node.attributes, scope)


def _types(tensors: Sequence[Tensor | None]) -> list[int]:
    return [tensor.element.kernel_type if tensor else _OMITTED for tensor in tensors]
