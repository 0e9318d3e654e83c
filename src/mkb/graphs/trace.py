"""Runs a model node by node, which gives every tensor's shape and values. A node that fails spoils only itself."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mkb.errors import MkbError
from mkb.graphs.feeds import Feed, declared_shape
from mkb.graphs.isolation import contained
from mkb.graphs.network import Network, formal_names, reads, structural_inputs
from mkb.graphs.ranges import made_up
from mkb.graphs.single import Piece, Tensors, convert, is_current, is_spelled_out, run_nodes
from mkb.tasks.cases import check_node, dtype_of
from mkb.tasks.task import MAX_INPUT_BYTES, check_size

# Why a quantized operator is no task on its own. graphs/layers.py finds the layers that such operators are part of.
_OUTSIDE_A_LAYER = {
    **dict.fromkeys(
        ("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"),
        "it only converts between floats and integers, and is no task apart from a quantized layer",
    ),
    **dict.fromkeys(
        ("ConvInteger", "MatMulInteger", "QLinearConv", "QLinearMatMul"),
        "this form of quantized layer cannot be a task; quantize the model in the QDQ format",
    ),
    "MatMulNBits": "it needs 4 or 8 bits, whole blocks, integer zero points and no g_idx; quantize the model again",
}


@dataclass(frozen=True)
class Traced:
    """A node that has work to do at run time."""

    node: onnx.NodeProto
    inputs: Tensors
    piece: Piece | MkbError  # An error says why the node cannot be in a task.


def trace(network: Network, feeds: Iterable[Feed], sizes: Mapping[str, int]) -> Iterator[Traced]:
    """Runs the nodes in order, and yields each live node. `sizes` are the sizes of the symbolic dimensions."""
    known: dict[str, Any] = {
        feed.name: made_up(network, feed) if feed.sample is None else feed.sample for feed in feeds
    }
    lost: dict[str, str] = {}  # For each tensor that could not be computed, the reason.
    readers = Counter(name for node in network.nodes for name in reads(node))
    for position, node in enumerate(network.nodes):
        names = reads(node)
        for name in network.initializers.keys() & names - known.keys():
            known[name] = numpy_helper.to_array(network.initializers[name])
        inputs = {name: known[name] for name in names if name in known}
        if missing := [name for name in names if name not in known]:
            cause = lost.get(missing[0], "the model's input is not a tensor")
            outputs: Tensors = {}
            piece: Piece | MkbError = MkbError("bad_task", f"the shape of its input is unknown, because {cause}")
        else:
            outputs, piece = _run(network, node, inputs, live=position in network.live)
            cause = f"{describe(node)} cannot be run"
        if position in network.live:
            yield Traced(node, inputs, _objection(network, node, inputs) or piece)
        elif isinstance(piece, MkbError) and not missing:
            cause += f": {piece}"

        for name in filter(None, node.output):
            value = outputs[name] if outputs else _stand_in(network, name, sizes)
            if value is None:
                lost[name] = cause
            else:
                known[name] = value
        readers.subtract(names)
        for name in (*names, *node.output):
            if not readers[name]:
                known.pop(name, None)


def describe(node: onnx.NodeProto) -> str:
    return f"{node.op_type} node '{label(node)}'"


def label(node: onnx.NodeProto) -> str:
    return str(node.name or next(filter(None, node.output)))


def _run(network: Network, node: onnx.NodeProto, inputs: Tensors, *, live: bool) -> tuple[Tensors, Piece | MkbError]:
    """Returns a node's outputs, and its piece or an error. The outputs are empty if the node cannot be run."""
    outputs: Tensors = {}
    piece: Piece | MkbError = Piece([node], {})
    if node.op_type == "Constant" and not node.domain and [each.name for each in node.attribute] == ["value"]:
        return {node.output[0]: numpy_helper.to_array(node.attribute[0].t)}, piece
    try:
        outputs = contained(partial(run_nodes, [node], list(filter(None, node.output)), network.opsets, inputs))
    except MkbError as error:
        piece = error
    if (live or not outputs) and not node.domain and not is_current(node, network.opset):
        try:
            piece, outputs = contained(partial(convert, node, network.opset, inputs, outputs))
        except MkbError as error:
            piece = error
    return outputs, piece


def _objection(network: Network, node: onnx.NodeProto, inputs: Tensors) -> MkbError | None:
    """Returns a plain reason why a node cannot be in a task, or None. Such a reason says more than a failed run."""
    if node.op_type in _OUTSIDE_A_LAYER:
        return MkbError("bad_task", _OUTSIDE_A_LAYER[node.op_type])
    try:
        if not is_spelled_out(node, network.opset):
            check_node(node)
        for name, value in inputs.items():
            if not isinstance(value, np.ndarray):
                raise MkbError("bad_task", "it reads a sequence or a map, and a task can hold only tensors")
            dtype_of(name, helper.np_dtype_to_tensor_dtype(value.dtype))
    except MkbError as error:
        return error
    if name := next((name for name in structural_inputs(node, network.opset) if name not in network.constants), ""):
        cure = "; fix that input with --inputs" if any(value.name == name for value in network.inputs) else ""
        formal = formal_names(node, "inputs", network.opset)[list(node.input).index(name)]
        return MkbError("bad_task", f"its input '{formal}' decides a shape or an axis, and depends on the data{cure}")
    return None


def _stand_in(network: Network, name: str, sizes: Mapping[str, int]) -> Any:
    """Returns made-up values for a tensor that could not be computed, if the model declares its shape.

    Weights are never invented.
    """
    value = network.declared.get(name)
    if value and name not in network.constants and (shape := declared_shape(value, sizes)) is not None:
        with suppress(MkbError):
            check_size("outputs", [shape], MAX_INPUT_BYTES)
            return made_up(network, Feed(name, value.type.tensor_type.elem_type, shape))
    return None
