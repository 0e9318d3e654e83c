"""Respells the valid ONNX that pnnx misreads. No node is added, so ncnn never does more work than a kernel has to."""

import onnx
from onnx import helper, numpy_helper

from mkb.tasks.untrusted import reads_onnx

_AXES_AS_ATTRIBUTE = 12  # The last opset in which every reduction has its axes as an attribute.


@reads_onnx
def for_converter(stated: bytes) -> bytes:
    model = onnx.load_from_string(stated)
    for node in model.graph.node:
        if node.op_type == "Pad" and not any(attribute.name == "mode" for attribute in node.attribute):
            node.attribute.append(helper.make_attribute("mode", "constant"))
    if len(model.graph.node) == 1 and model.graph.node[0].op_type.startswith("Reduce"):
        _state_axes(model)
    return bytes(model.SerializeToString())


def _state_axes(model: onnx.ModelProto) -> None:
    """Makes a lone reduction's axes an attribute. pnnx loses a single axis that comes as an input."""
    (node,), constants = model.graph.node, model.graph.initializer
    if len(constants) != 1 or list(node.input[1:]) != [constants[0].name] or list(constants[0].dims) != [1]:
        return
    kept = [attribute for attribute in node.attribute if attribute.name == "keepdims"]
    axes = helper.make_attribute("axes", numpy_helper.to_array(constants[0]).tolist())
    node.CopyFrom(helper.make_node(node.op_type, node.input[:1], node.output))
    node.attribute.extend([*kept, axes])
    del constants[:]
    model.opset_import[0].version = _AXES_AS_ATTRIBUTE
