"""Infers the types in a model without its weights, which ONNX's shape inference would copy several times."""

import math

import onnx
from onnx import helper

_SMALL = 64  # Shape inference looks at the values of tensors as small as this.


def inferred_types(model: onnx.ModelProto) -> dict[str, onnx.TypeProto.Tensor]:
    """Returns the type of each tensor of the main graph, as far as it can be told."""
    graph = model.graph
    small = [tensor for tensor in graph.initializer if math.prod(tensor.dims) <= _SMALL]
    weights = [
        helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        for tensor in graph.initializer
        if math.prod(tensor.dims) > _SMALL
    ]
    light = helper.make_graph(graph.node, "skeleton", [*graph.input, *weights], graph.output, small)
    light.value_info.extend(graph.value_info)
    inferred = onnx.shape_inference.infer_shapes(
        helper.make_model(light, ir_version=model.ir_version, opset_imports=model.opset_import), data_prop=True
    ).graph
    return {value.name: value.type.tensor_type for value in (*inferred.input, *inferred.value_info, *inferred.output)}
