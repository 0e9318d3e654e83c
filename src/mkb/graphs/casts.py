"""Changes the types in a model: halves become float32, and casts that change nothing are removed."""

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, TypeProto, numpy_helper

from mkb.graphs.reading import parts_of

_HALF, _FLOAT = TensorProto.FLOAT16, TensorProto.FLOAT


def stores_halves(model: onnx.ModelProto) -> bool:
    graph = model.graph
    edges = (value.type.tensor_type.elem_type for value in (*graph.input, *graph.output))
    return _HALF in {*edges, *(tensor.data_type for tensor in graph.initializer)}


def widened(model: onnx.ModelProto) -> onnx.ModelProto:
    """Returns the model with float32 in place of float16. A task's graph holds no halves, even if it is run at fp16."""
    model = without_idle_casts(model.SerializeToString(), halves_as_floats=True)
    for part in parts_of(model):
        if isinstance(part, TensorProto) and part.data_type == _HALF:
            part.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(part).astype(np.float32), part.name))
        elif isinstance(part, TypeProto.Tensor) and part.elem_type == _HALF:
            part.elem_type = _FLOAT
        elif isinstance(part, NodeProto):
            for attribute in part.attribute:
                if attribute.name in ("to", "dtype") and attribute.i == _HALF:
                    attribute.i = _FLOAT
    return model


def without_idle_casts(data: bytes, *, halves_as_floats: bool = False) -> onnx.ModelProto:
    """Returns the model without casts of a tensor to the type that it already has.

    PyTorch's exporter adds such casts, which would turn many single nodes into graphs.
    """
    model = onnx.shape_inference.infer_shapes(data)
    graph = model.graph
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return model
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.input, *graph.value_info, *graph.output)}
    if halves_as_floats:
        types = {name: _FLOAT if kind == _HALF else kind for name, kind in types.items()}
    outputs = {value.name for value in graph.output}
    public = outputs | {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
    for position, cast in reversed(list(enumerate(graph.node))):
        if cast.op_type == "Cast" and types.get(cast.input[0]) == types.get(cast.output[0], -1):
            kept, dropped = cast.input[0], cast.output[0]
            if dropped in outputs:
                kept, dropped = dropped, kept
            if dropped not in public:
                del graph.node[position]
                for names in (names for node in graph.node for names in (node.input, node.output) if dropped in names):
                    names[:] = [kept if name == dropped else name for name in names]
    return model
