"""Removes the `Where(IsNaN(softmax), 0, softmax)` that PyTorch's exporter puts in every attention layer.

It gives zeros for a row of scores that are all minus infinity. Most models mask with a finite number, or not at all,
and there it never acts.
"""

from collections import Counter

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper

from mkb.graphs.network import reads

# What these operators give is no infinite mask, whatever they read.
_FINITE = {
    *("Einsum", "Gemm", "MatMul", "Tanh", "Range", "Shape"),
    *("And", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Not", "Or"),
}
# These give a mask no infinity that their inputs lack.
_HARMLESS = {
    *("Add", "Sub", "Mul", "Neg", "Max", "Min", "Cast", "Concat", "Identity", "Pad", "Trilu", "Where"),
    *("Expand", "Flatten", "Gather", "Reshape", "Slice", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
    *("Constant", "ConstantOfShape"),
}


def drop_idle_nan_guards(model: onnx.ModelProto) -> bool:
    """Removes the guards that can never act, and returns whether there were any."""
    graph = model.graph
    makers = {name: node for node in graph.node for name in node.output}
    readers = Counter([*(name for node in graph.node for name in reads(node)), *(each.name for each in graph.output)])
    idle = []
    for guard in (node for node in graph.node if node.op_type == "Where"):
        test, softmax = makers.get(guard.input[0]), makers.get(guard.input[2])
        if (
            test
            and softmax
            and (test.op_type, softmax.op_type, test.input[0]) == ("IsNaN", "Softmax", softmax.output[0])
            and (readers[test.output[0]], readers[softmax.output[0]]) == (1, 2)
            and _is_finite(softmax.input[0], graph, makers)
        ):
            idle.append((guard, test, softmax))
    for guard, test, softmax in idle:
        softmax.output[0] = guard.output[0]
        graph.node.remove(guard)
        graph.node.remove(test)
    return bool(idle)


def _is_finite(scores: str, graph: onnx.GraphProto, makers: dict[str, NodeProto]) -> bool:
    """Returns whether nothing between a product and the scores can bring in an infinity. An input of floats can."""
    floats = {value.name for value in graph.input if value.type.tensor_type.elem_type == TensorProto.FLOAT}
    seen, pending = set(), [scores]
    tensors: list[TensorProto] = []
    while pending:
        name = pending.pop()
        node = makers.get(name) if name not in seen else None
        seen.add(name)
        if node and node.op_type in _HARMLESS:
            pending += node.input
            tensors += (attribute.t for attribute in node.attribute if attribute.HasField("t"))
            if any(not np.isfinite([attribute.f, *attribute.floats]).all() for attribute in node.attribute):
                return False
        elif node and node.op_type not in _FINITE:
            return False
    tensors += (tensor for tensor in graph.initializer if tensor.name in seen)
    return seen.isdisjoint(floats) and all(np.isfinite(numpy_helper.to_array(tensor)).all() for tensor in tensors)
