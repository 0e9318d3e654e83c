"""Gives a whole quantized model MNN's integer operators, as quantized.py does for a task.

Left to itself, the converter computes such a model in floats and loses its clipping, or misreads its bytes. So it gets
the model in floats, and each convolution that it makes of a quantized layer then gets the layer's own integers back.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper

from mkb.engines.mnn import quantized
from mkb.engines.mnn.model_file import OpType, floats_of, read_outline, with_weights
from mkb.engines.mnn.respelling import Respellings, Writer, constants_of, replace_nodes
from mkb.frozen import digest
from mkb.graphs.feeds import AnyArray
from mkb.graphs.matching import Match, attributes_of, require
from mkb.graphs.quantized import Grid, QuantizedLayer, find_layers, grid_of
from mkb.graphs.weights import Weights

# Marks a QuantizeLinear whose input needs no clipping: MNN's integer operator does that as it writes the tensor.
_SATURATED = "mkb.saturated"


def layers_in_floats(model: onnx.ModelProto) -> list[QuantizedLayer]:
    """Rewrites the model's quantized layers in floats, and returns those that MNN can compute in integers."""
    graph = model.graph
    layers = list(find_layers(graph.node, [value.name for value in graph.output], constants_of(graph)))
    replacements = {}
    for layer in layers:
        writer = Writer(graph, {}, f"{layer.output}/layer")
        if layer.grids:
            rounding = layer.nodes[-1]
            rounding.doc_string = "" if quantized.lack(layer) else _SATURATED
            source, result = layer.core.input[0], rounding.input[0]
        else:
            source, result = layer.input, layer.output
        _write_layer(writer, layer, source, result)
        replacements[result] = writer.nodes
    replace_nodes(graph, replacements)
    return [layer for layer in layers if not quantized.lack(layer)]


def _write_layer(writer: Writer, layer: QuantizedLayer, source: str, result: str) -> None:
    weights, bias = _dequantized(layer.weights), writer.constant(layer.bias)
    if layer.core.op_type == "Conv":
        window = attributes_of(layer.core) | {"kernel_shape": weights.shape[2:]}
        sums = writer.node("Conv", source, writer.constant(weights), bias, output="", **window)
    else:
        sums = writer.node("Add", writer.node("MatMul", source, writer.constant(weights.T)), bias)
    _write_clip(writer, sums, layer.bounds, result)


def _write_clip(writer: Writer, source: str, bounds: tuple[float, float], result: str) -> None:
    if bounds == (-np.inf, np.inf):
        writer.node("Identity", source, output=result)
    elif bounds == (0, np.inf):
        writer.node("Relu", source, output=result)
    else:
        writer.node("Clip", source, *map(writer.constant, bounds), output=result)


def _dequantized(weights: Weights) -> AnyArray:
    blocks = weights.values.reshape(*weights.scales.shape, -1).astype(np.float32)
    return np.asarray((blocks - weights.zeros[..., None]) * weights.scales[..., None]).reshape(weights.values.shape)


def _dequantize(match: Match, writer: Writer) -> None:
    node, source = match.core, match.core.input[0]
    if match.is_made_by(source, "QuantizeLinear"):
        rounding = match.maker(source, "QuantizeLinear")
        if (grid := grid_of(match, rounding)) == grid_of(match, node):
            _write_clip(writer, rounding.input[0], _clipping(match, rounding, grid), match.end)
            return
    given, scales, zeros = attributes_of(node), match.constant(node, 1), match.constant(node, 2, 0)
    require(not given.get("block_size"))
    shape = [-1, *[1] * len(writer.shape(source)[given.get("axis", 1) :][1:])] if scales.size > 1 else []
    scale, zero = (writer.constant(each.reshape(shape if each.size > 1 else [])) for each in (scales, zeros))
    levels = writer.node("Sub", writer.node("Cast", source, to=TensorProto.FLOAT), zero)
    writer.node("Mul", levels, scale, output=match.end)


def _clipping(match: Match, rounding: NodeProto, grid: Grid) -> tuple[float, float]:
    """Returns what a tensor is clipped to, in place of being quantized and dequantized.

    A quantizer leaves out a Relu if the grid starts at zero. After a sum, clipping would keep MNN from adding bytes.
    """
    limits = np.iinfo(grid.dtype)
    low, high = (grid.scale * (limit - grid.zero) for limit in (limits.min, limits.max))
    if rounding.doc_string == _SATURATED:
        return -np.inf if low < 0 else 0, np.inf
    return (-np.inf, np.inf) if low < 0 and match.is_made_by(rounding.input[0], "Add") else (low, high)


def _quantize(match: Match, writer: Writer) -> None:
    grid = grid_of(match, match.core)
    limits = np.iinfo(grid.dtype)
    steps = writer.node("Round", writer.node("Div", match.core.input[0], writer.constant(grid.scale)))
    levels = writer.node("Add", steps, writer.constant(grid.zero))
    clipped = writer.node("Clip", levels, writer.constant(limits.min), writer.constant(limits.max))
    writer.node("Cast", clipped, to=helper.np_dtype_to_tensor_dtype(np.dtype(grid.dtype)), output=match.end)


IN_FLOATS: Respellings = {"DequantizeLinear": _dequantize, "QuantizeLinear": _quantize}


def with_integers(model: bytes, layers: Sequence[QuantizedLayer]) -> tuple[bytes, str]:
    """Returns a converted model with the layers' integers, and the code that says which settings its session needs.

    A convolution is known by its weights. One that the converter has folded more into stays in floats.
    """
    by_weights = defaultdict(list)
    for layer in layers:
        by_weights[digest(_dequantized(layer.weights).tobytes())].append(layer)
    kleidiai = all(quantized.gains_from_kleidiai(layer, rows=1) for layer in layers)
    outline, coded, described = read_outline(model), {}, {}
    for op in (op for op in outline.ops if op.type in (OpType.CONVOLUTION, OpType.CONVOLUTION_DEPTHWISE)):
        weights, bias = floats_of(model, op)
        alike = by_weights[digest(weights)]
        # Layers that share their weights may have other grids.
        if not alike or len({each.grids for each in alike}) > 1:
            continue
        layer = alike[0]
        if layer.grids and bias != layer.bias.astype(np.float32).tobytes():
            continue
        coded[op.position] = quantized.coded(layer.weights, asymmetric=kleidiai)
        for name, grid in zip((op.inputs[0], op.outputs[0]), layer.grids or (), strict=False):
            described[name] = quantized.describe(outline.tensors.index(name), grid)
    code = quantized.WITH_KLEIDIAI if kleidiai else quantized.QUANTIZED
    return with_weights(model, coded, list(described.values())), code
