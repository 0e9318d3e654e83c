"""Rewrites what MNN's converter gets wrong in whole models, and that no task has. These fixes may add nodes."""

import onnx
from onnx import NodeProto, helper

from mkb.engines.mnn.rewrite import respell
from mkb.graphs.reading import parts_of


def whole_for_converter(serialized: bytes) -> bytes:
    model = onnx.load_from_string(serialized)
    for graph in [part for part in parts_of(model) if isinstance(part, onnx.GraphProto)]:
        for position, node in reversed(list(enumerate(graph.node))):
            if node.op_type == "IsNaN":
                graph.node.insert(position, _as_comparison(node))
    respell(model)
    return bytes(model.SerializeToString())


def _as_comparison(node: NodeProto) -> NodeProto:
    """Turns IsNaN, which MNN lacks, into the Not of the node that is returned. Only NaN is unequal to itself."""
    equal = helper.make_node("Equal", [node.input[0]] * 2, [f"{node.output[0]}/is_number"])
    node.op_type, node.input[0] = "Not", equal.output[0]
    return equal
