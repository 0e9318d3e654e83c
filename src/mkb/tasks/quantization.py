"""Derives the tolerance of a quantized graph from its arithmetic. docs/quantized.md explains the rules."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import onnx
from onnx import NodeProto, helper

from mkb.tasks.reference import Session
from mkb.tasks.task import Variable
from mkb.tasks.tolerance import Tolerance

# Rounding to the nearest level differs from the reference only near a tie. Truncating differs in half the elements.
_INEXACT_SHARE = 0.1
# A sum of independent rounding errors passes 7 standard deviations less than once in 10^10 times.
_DEVIATIONS = 7
SYMMETRIC_LEVELS = 127

_RESHAPING = {"Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
# These enlarge no error of their one varying input.
_PASSING = _RESHAPING | {"Add", "Clip", "Relu", "Sub", "Transpose"}
# A sum of many products seldom lands on a tie. An average or a sum of two tensors at one scale often does.
_PRODUCTS = {"Conv", "ConvTranspose", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul"}
_REQUANTIZING = {"QLinearConv", "QLinearMatMul", "QuantizeLinear"}


@dataclass(frozen=True)
class Product:
    """A float input times quantized weights, which an engine computes by rounding the input to eight bits."""

    node: NodeProto
    input: str
    weights: npt.NDArray[np.float64]  # As real numbers, with a column for each output channel.

    @property
    def is_dynamic(self) -> bool:
        """Whether the graph itself rounds the input, so that the reference has a rounding error of its own."""
        return bool(self.node.op_type == "MatMulInteger")


def quantized_tolerance(model: onnx.ModelProto, variables: Sequence[Variable]) -> Tolerance:
    """Returns the tolerance of a graph. It is the usual tolerance unless the graph's one output is quantized."""
    if len(model.graph.output) != 1:
        return Tolerance()
    graph = _Graph(model)
    if level := graph.level():
        operators = {node.op_type for node in model.graph.node}
        seldom_ties = operators & _PRODUCTS or operators == {"QuantizeLinear"}
        return Tolerance(absolute=level, inexact_share=_INEXACT_SHARE if seldom_ties else 1)
    if product := graph.product():
        return Tolerance(absolute=_rounding_error(product, next(v for v in variables if v.name == product.input)))
    return Tolerance()


def rounded_product(model: onnx.ModelProto) -> Product | None:
    return _Graph(model).product() if len(model.graph.output) == 1 else None


def _rounding_error(product: Product, variable: Variable) -> float:
    """Returns the most that rounding the input can change an output. A rounding error is uniform within one step."""
    stated = [end for each in (variable.ordinary, *variable.edges) for end in (each.low, each.high, *each.values)]
    ends = [0, *filter(math.isfinite, stated)]
    symmetric = max(map(abs, ends)) / SYMMETRIC_LEVELS
    own = (max(ends) - min(ends)) / 255 if product.is_dynamic else 0
    deviation = math.hypot(symmetric, own) / math.sqrt(12) * float(np.linalg.norm(product.weights, axis=0).max())
    # Three digits, so that the last bits of a sum, which differ between machines, do not reach the task's hash.
    return float(f"{_DEVIATIONS * deviation:.3g}") if math.isfinite(deviation) else 0


def ancestors(nodes: Sequence[NodeProto], name: str) -> list[NodeProto]:
    """Returns the nodes that a tensor is computed by, in the graph's order."""
    needed, found = {name}, []
    for node in reversed(nodes):
        if needed.intersection(filter(None, node.output)):
            needed.update(node.input)
            found.append(node)
    return found[::-1]


class _Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model, self._output = model, model.graph.output[0].name
        self._makers = {name: node for node in model.graph.node for name in node.output if name}
        self._inputs = {value.name for value in model.graph.input}
        self._varying = set(self._inputs)
        for node in model.graph.node:
            if self._varying.intersection(node.input):
                self._varying.update(filter(None, node.output))

    def level(self) -> float:
        """Returns the size of one level of a requantized output, or 0 if the output is not requantized."""
        name = self._source(self._output, _RESHAPING | {"Transpose"})
        if self._made_by(name, *_REQUANTIZING):
            return 1
        node = self._made_by(name, "DequantizeLinear")
        if node and self._made_by(node.input[0], *_REQUANTIZING) and node.input[1] not in self._varying:
            return float(np.nan_to_num(np.abs(self._constant(node.input[1])).max(), posinf=0))
        return 0

    def product(self) -> Product | None:
        name = self._source(self._output, _PASSING)
        if node := self._made_by(name, "MatMul", "Gemm"):
            return self._of_dequantized_weights(node)
        if node := self._made_by(name, "Mul"):
            return self._of_integers(*node.input) or self._of_integers(*reversed(node.input))
        return None

    def _of_dequantized_weights(self, node: NodeProto) -> Product | None:
        source, weights = self._source(node.input[0], _RESHAPING), node.input[1]
        quantized = any(each.op_type == "DequantizeLinear" for each in ancestors(self._model.graph.node, weights))
        if source not in self._inputs or weights in self._varying or not quantized:
            return None
        settings = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        real = self._constant(weights) * settings.get("alpha", 1)
        return Product(node, source, real.T if settings.get("transB") else real) if real.ndim == 2 else None

    def _of_integers(self, sums: str, scales: str) -> Product | None:
        node, scaling = self._made_by(self._source(sums, {"Cast"}), "MatMulInteger"), self._made_by(scales, "Mul")
        rounding = node and self._made_by(node.input[0], "DynamicQuantizeLinear")
        if not (node and scaling and rounding):
            return None
        source, factors = self._source(rounding.input[0], _RESHAPING), set(scaling.input) - {rounding.output[1]}
        levels, zero = node.input[1], "".join(node.input[3:])
        if source not in self._inputs or len(factors) != 1 or self._varying & {levels, zero, *factors}:
            return None
        real, scale = self._constant(levels) - (self._constant(zero) if zero else 0), self._constant(factors.pop())
        by_column = (
            real.ndim == 2 and scale.shape[-1:] in ((), (1,), real.shape[1:]) and scale.size in (1, real.shape[1])
        )
        return Product(node, source, real * scale.ravel()) if by_column else None

    def _made_by(self, name: str, *operators: str) -> NodeProto | None:
        node = self._makers.get(name)
        return node if node and node.op_type in operators else None

    def _source(self, name: str, through: Collection[str]) -> str:
        """Returns the tensor that `name` comes from, going back through such operators as have one varying input."""
        while (node := self._made_by(name, *through)) and len(
            read := [n for n in node.input if n in self._varying]
        ) == 1:
            name = read[0]
        return name

    def _constant(self, name: str) -> npt.NDArray[np.float64]:
        widened = helper.make_empty_tensor_value_info(f"{name} widened")
        cast = helper.make_node("Cast", [name], [widened.name], to=onnx.TensorProto.DOUBLE)
        nodes = [*ancestors(self._model.graph.node, name), cast]
        read = {source for node in nodes for source in node.input}
        constants = [tensor for tensor in self._model.graph.initializer if tensor.name in read]
        graph = helper.make_graph(nodes, "constant", [], [widened], constants)
        model = helper.make_model(graph, ir_version=self._model.ir_version, opset_imports=self._model.opset_import)
        return np.asarray(Session(model.SerializeToString()).run({})[0])
