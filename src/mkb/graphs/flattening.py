"""Rewrites linear layers to work on a matrix, as a Gemm does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper


@dataclass(frozen=True)
class Linear:
    """A MatMul of `source` by weights, and the Add of a bias that makes `result`. Both have `rank` axes."""

    source: str
    product: str
    result: str
    rank: int

    @property
    def names(self) -> dict[str, str]:
        """The names of the source and the result as matrices."""
        return {self.source: f"{self.result}/mkb/rows", self.result: f"{self.result}/mkb/matrix"}


def with_rows_flattened(content: bytes, layers: Iterable[Linear]) -> bytes:
    """Returns the model with a reshape before each layer, and one after it. The model takes the same shapes still."""
    by_output = {name: layer for layer in layers for name in (layer.product, layer.result)}
    if not by_output:
        return content
    model = onnx.load_from_string(content)
    nodes = [made for node in model.graph.node for made in _rewritten(node, by_output.get(node.output[0]))]
    declared = [value for value in model.graph.value_info if value.name not in by_output]
    del model.graph.node[:], model.graph.value_info[:]
    model.graph.node.extend(nodes)
    model.graph.value_info.extend(declared)
    return bytes(model.SerializeToString())


def _rewritten(node: NodeProto, layer: Linear | None) -> Iterator[NodeProto]:
    if not layer:
        yield node
        return
    rows, matrix = layer.names.values()
    if node.output[0] == layer.product:
        yield helper.make_node("Flatten", [layer.source], [rows], axis=layer.rank - 1)
        yield helper.make_node("MatMul", [rows, node.input[1]], node.output)
        return
    yield helper.make_node("Add", node.input, [matrix])
    for tensor, axes in ((layer.source, np.arange(layer.rank - 1)), (matrix, np.array([1]))):
        name = f"{matrix}/{'columns' if tensor == matrix else 'outer'}"
        yield helper.make_node("Constant", [], [f"{name}/axes"], value=numpy_helper.from_array(axes))
        yield helper.make_node("Shape", [tensor], [f"{name}/shape"])
        yield helper.make_node("Gather", [f"{name}/shape", f"{name}/axes"], [name])
    yield helper.make_node("Concat", [f"{matrix}/outer", f"{matrix}/columns"], [f"{matrix}/shape"], axis=0)
    yield helper.make_node("Reshape", [matrix, f"{matrix}/shape"], [layer.result])
