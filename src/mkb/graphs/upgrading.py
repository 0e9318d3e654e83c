"""Converts nodes to the tasks' opset in a way that holds at every shape. graphs/single.py does so for one shape."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter

from mkb.errors import MkbError
from mkb.graphs.probing import Probed
from mkb.graphs.single import Piece, is_current, with_old_defaults
from mkb.tasks.cases import make_model
from mkb.tasks.task import OPSET

# A task may hold these in the later opset that gave them blocks and four bits.
_IN_LATER_OPSETS = ("QuantizeLinear", "DequantizeLinear")


def upgraded(node: onnx.NodeProto, opset: int, facts: Mapping[str, Probed]) -> Piece:
    """Returns a node in the tasks' opset, with no tensor among its attributes. Raises MkbError if it has no equal."""
    if node.op_type == "ConstantOfShape":
        value, name = numpy_helper.to_array(node.attribute[0].t) if node.attribute else np.float32(0), node.output[0]
        expansion = helper.make_node("Expand", [f"{name}/value", node.input[0]], [name])
        return Piece([expansion], {f"{name}/value": np.reshape(value, ())})
    if is_current(node, opset) or (opset > OPSET and node.op_type in _IN_LATER_OPSETS):
        return Piece([node], {})

    # The converter is slow to start, so nodes that differ only in their names share one conversion.
    names = {name: f"t{number}" for number, name in enumerate(dict.fromkeys(filter(None, (*node.input, *node.output))))}
    inputs = [
        helper.make_tensor_value_info(names[name], facts[name].onnx_type, [None] * len(facts[name].shape))
        for name in dict.fromkeys(filter(None, node.input))
    ]
    outputs = [helper.make_empty_tensor_value_info(names[name]) for name in node.output if name]
    piece = _converted(make_model([_renamed(node, names)], inputs, outputs, [], {"": opset}).SerializeToString(), opset)
    made = (*piece.constants, *(name for each in piece.nodes for name in each.output if name))
    back = {name: f"{node.output[0]}/{name}" for name in made} | {plain: name for name, plain in names.items()}
    return Piece(
        [_renamed(each, back) for each in piece.nodes], {back[name]: value for name, value in piece.constants.items()}
    )


@lru_cache(1024)
def _converted(model: bytes, opset: int) -> Piece:
    try:
        graph = version_converter.convert_version(onnx.load_from_string(model), OPSET).graph
    except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError):
        raise MkbError("bad_task", f"its opset {opset} form has no equal in opset {OPSET}") from None
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "Constant":
            constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        else:
            nodes.append(with_old_defaults(node, opset))
    return Piece(nodes, constants)


def _renamed(node: onnx.NodeProto, names: Mapping[str, str]) -> onnx.NodeProto:
    def of(old: Sequence[str]) -> list[str]:
        return [names[name] if name else "" for name in old]

    return onnx.NodeProto(op_type=node.op_type, input=of(node.input), output=of(node.output), attribute=node.attribute)
