"""Recognises quantized layers, most of which ONNX spells as several nodes around a convolution or a product.

static       DequantizeLinear -> Conv, MatMul or Gemm [-> Add] [-> Relu or Clip] -> QuantizeLinear
dynamic      DynamicQuantizeLinear -> MatMulInteger -> Cast -> Mul by both scales [-> Add]
weight-only  MatMul or Gemm of floats with dequantized weights, or ONNX Runtime's MatMulNBits [-> Add]
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from mkb.graphs.feeds import AnyArray
from mkb.graphs.matching import Constants, Graph, Match, Mismatch, attributes_of, input_of, other_input, require
from mkb.graphs.weights import Weights, unpacked_weights, weights_of

QUANTIZING = {
    *("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"),
    *("ConvInteger", "MatMulInteger", "QLinearConv", "QLinearMatMul"),
}


@dataclass(frozen=True)
class Grid:
    """What a tensor's integers stand for: scale * (integer - zero)."""

    scale: float
    zero: int
    dtype: str


@dataclass(frozen=True)
class QuantizedLayer:
    nodes: tuple[NodeProto, ...]  # In the graph's order.
    core: NodeProto  # The convolution or the product.
    input: str
    weights: Weights
    bias: AnyArray
    grids: tuple[Grid, Grid] | None = None  # The input's and the output's, in a static layer.
    bounds: tuple[float, float] = (-np.inf, np.inf)  # What a static layer's activation clips to.

    @property
    def output(self) -> str:
        return str(self.nodes[-1].output[0])


def only_layer(model: onnx.ModelProto) -> QuantizedLayer | None:
    """Returns the quantized layer that a task's graph consists of, or None if the graph is anything else."""
    graph = model.graph
    tensors, outputs = {tensor.name: tensor for tensor in graph.initializer}, [value.name for value in graph.output]

    def constant(name: str) -> AnyArray | None:
        return numpy_helper.to_array(tensors[name]) if name in tensors else None

    layer = next(find_layers(graph.node, outputs, constant), None)
    return layer if layer and len(layer.nodes) == len(graph.node) and outputs == [layer.output] else None


def find_layers(nodes: Sequence[NodeProto], outputs: Collection[str], constants: Constants) -> Iterator[QuantizedLayer]:
    """Yields the quantized layers among nodes that are in topological order."""
    graph = Graph(nodes, outputs, constants)
    for core in nodes:
        for read in _READERS.get((core.domain, core.op_type), ()):
            with suppress(Mismatch):
                yield read(Match(graph, core))
                break


def _static(match: Match) -> QuantizedLayer:
    source = match.maker(input_of(match.core, 0), "DequantizeLinear")
    weights = _dequantized_weights(match)
    require(weights.scales.shape[1] == 1)
    layer = _layer(match, source.input[0], weights, own_bias=2)
    if match.next("Relu", "Clip"):
        activation = match.extend("Relu", "Clip")
        given = {"min": 0 if activation.op_type == "Relu" else -np.inf, "max": np.inf} | attributes_of(activation)
        bounds = (match.scalar(activation, 1, given["min"]), match.scalar(activation, 2, given["max"]))
        layer = replace(layer, bounds=bounds)
    grids = (grid_of(match, source), grid_of(match, match.extend("QuantizeLinear")))
    return replace(layer, nodes=match.nodes, grids=grids)


def _weight_only(match: Match) -> QuantizedLayer:
    return _layer(match, input_of(match.core, 0), _dequantized_weights(match), own_bias=2)


def _n_bits(match: Match) -> QuantizedLayer:
    core, given = match.core, attributes_of(match.core)
    require(not input_of(core, 4))  # With this input, a block's weights need not be neighbours.
    zeros = match.constant(core, 3) if input_of(core, 3) else None
    shape, bits, block = (given.get("N", 0), given.get("K", 0)), given.get("bits", 4), given.get("block_size", 0)
    weights = unpacked_weights(match.constant(core, 1), match.constant(core, 2), zeros, shape, bits, block)
    return _layer(match, core.input[0], weights, own_bias=5)


def _dynamic(match: Match) -> QuantizedLayer:
    core = match.core
    source = match.maker(input_of(core, 0), "DynamicQuantizeLinear")
    require(len(source.output) == 3 and core.input[0::2] == source.output[0::2])
    cast = match.extend("Cast")
    require(attributes_of(cast).get("to") == TensorProto.FLOAT)
    both = match.maker(other_input(match.extend("Mul"), cast.output[0]), "Mul")
    scales = match.constant(both, list(both.input).index(other_input(both, source.output[1])))
    require(scales.ndim < 2)
    weights = weights_of(match.constant(core, 1), scales, match.constant(core, 3, 0), axis=1, outputs_axis=1)
    require(weights.values.ndim == 2)
    return _layer(match, source.input[0], weights)


def _layer(match: Match, source: str, weights: Weights, own_bias: int | None = None) -> QuantizedLayer:
    """Returns the layer, with a product's Add if there is one. `own_bias` is the core's input that may hold a bias."""
    require(match.value(source) is None)
    bias = np.zeros(weights.outputs)
    if own_bias and (name := input_of(match.core, own_bias)):
        own = _real_value(match, name)
        require(own.size == 1 or own.size == own.shape[-1] == weights.outputs)
        bias += own.ravel()
    if match.core.op_type != "Conv" and (add := match.next("Add")):
        name = other_input(add, match.end)
        with suppress(Mismatch):
            require(_real_value(match.copy(), name).shape == bias.shape)
            bias += _real_value(match, name)
            match.extend("Add")
    return QuantizedLayer(match.nodes, match.core, source, weights, bias)


def _real_value(match: Match, name: str) -> AnyArray:
    """Returns a bias, and takes the node that dequantizes it, if there is one."""
    if match.is_made_by(name, "DequantizeLinear"):
        node = match.maker(name, "DequantizeLinear")
        levels, scales = match.constant(node, 0).astype(np.float64), match.constant(node, 1)
        require(scales.size in (1, levels.size))
        return np.asarray((levels - match.constant(node, 2, 0)) * scales)
    if (value := match.value(name)) is None:
        raise Mismatch
    return value


def _dequantized_weights(match: Match) -> Weights:
    core, settings = match.core, attributes_of(match.core)
    require(not settings.get("transA") and settings.get("alpha", 1) == settings.get("beta", 1) == 1)
    node = match.maker(input_of(core, 1), "DequantizeLinear")
    given = attributes_of(node)
    weights = weights_of(
        *(match.constant(node, 0), match.constant(node, 1), match.constant(node, 2, 0)),
        axis=given.get("axis", 1),
        block=given.get("block_size", 0),
        outputs_axis=0 if core.op_type == "Conv" or settings.get("transB") else 1,
    )
    require((core.op_type == "Conv") == (weights.values.ndim > 2))
    return weights


def grid_of(match: Match, node: NodeProto) -> Grid:
    """Returns the grid of a QuantizeLinear's output or a DequantizeLinear's input, which ONNX takes for uint8."""
    dtype = helper.tensor_dtype_to_np_dtype(attributes_of(node).get("output_dtype") or TensorProto.UINT8)
    zero, scale = match.constant(node, 2, np.zeros((), dtype)), match.scalar(node, 1)
    require(zero.dtype.name in ("int8", "uint8") and zero.size == 1 and scale > 0)
    return Grid(scale, int(zero.reshape(())), zero.dtype.name)


_READERS = {
    ("", "Conv"): (_static,),
    ("", "Gemm"): (_static, _weight_only),
    ("", "MatMul"): (_static, _weight_only),
    ("", "MatMulInteger"): (_dynamic,),
    ("com.microsoft", "MatMulNBits"): (_n_bits,),
}
