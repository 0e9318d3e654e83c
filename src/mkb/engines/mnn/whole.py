"""Converts a user's whole model, at its best, and without losing its variable shapes."""

import numpy as np
import onnx
from onnx import helper

from mkb.engines.engine import Conversion
from mkb.engines.mnn.convert import convert_model, repacked
from mkb.engines.mnn.quantized_model import IN_FLOATS, layers_in_floats, with_integers
from mkb.engines.mnn.respelling import FOR_SPEED, Writer, respell
from mkb.engines.mnn.rewrite import fix_nodes
from mkb.graphs.matching import Match, attributes_of, require
from mkb.graphs.reading import MAX_MODEL_BYTES, parts_of
from mkb.system.sandbox import Sandbox


def convert_whole(content: bytes, sandbox: Sandbox, *, custom_nodes: bool = False) -> Conversion:
    """Converts a model with the respellings that tasks get, and those for what no task has. Nothing is cached."""
    model = onnx.load_from_string(content)
    _spell_out_is_nan(model)
    respell(model, {**FOR_SPEED, "NonMaxSuppression": _boxes_by_corners})
    fix_nodes(model)
    layers = layers_in_floats(model)
    if 4 * sum(layer.weights.values.size for layer in layers) + len(content) > MAX_MODEL_BYTES:
        return Conversion(problem="MNN cannot convert this task: as floats, which it needs, its weights pass 2 GiB")
    respell(model, IN_FLOATS)
    content = model.SerializeToString()
    del model
    conversion = convert_model(content, sandbox, custom_nodes=custom_nodes, keep=False)
    return repacked(*with_integers(conversion.model, layers), sandbox) if conversion.model and layers else conversion


def _spell_out_is_nan(model: onnx.ModelProto) -> None:
    """MNN has no IsNaN, in the main graph or in a branch. Its Equal compares bits, and its LessOrEqual does not."""
    for graph in [part for part in parts_of(model) if isinstance(part, onnx.GraphProto)]:
        for position, node in reversed(list(enumerate(graph.node))):
            if node.op_type == "IsNaN":
                test = helper.make_node("LessOrEqual", [node.input[0]] * 2, [f"{node.output[0]}/is a number"])
                node.op_type, node.input[0] = "Not", test.output[0]
                graph.node.insert(position, test)


def _boxes_by_corners(match: Match, writer: Writer) -> None:
    """The converter overlooks that boxes may be given by their centres and sizes."""
    require(attributes_of(match.core).get("center_point_box") == 1)
    boxes, *others = match.core.input
    centres, sizes = (
        writer.node("Gather", boxes, writer.constant(places, np.int64), axis=2) for places in ([0, 1] * 2, [2, 3] * 2)
    )
    corners = writer.node("Add", centres, writer.node("Mul", sizes, writer.constant([-0.5, -0.5, 0.5, 0.5])))
    writer.node("NonMaxSuppression", corners, *others, output=match.end)
