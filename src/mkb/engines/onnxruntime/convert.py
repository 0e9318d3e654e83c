"""Restates a task's model in the types for which ONNX Runtime has its fast kernels."""

import numpy as np
import onnx
from onnx import numpy_helper

from mkb.compiler.device import Arch
from mkb.tasks.task import Task
from mkb.tasks.untrusted import reads_onnx


@reads_onnx
def model_for(task: Task, arch: Arch) -> bytes:
    tensors = (*task.case.variables, *task.case.results)
    if any(tensor.dtype == "float16" for tensor in filter(None, (*task.case.inputs, *tensors))):
        return _in_halves(task.onnx)
    signed = {tensor.name for tensor in tensors if tensor.dtype == "int8"}
    return _unsigned(task.onnx, signed) if signed and arch == "x86_64" else task.onnx


def _in_halves(stated: bytes) -> bytes:
    """Converts a model with ONNX Runtime's own tool, as an app would. Operators that lack fp16 get casts."""
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = convert_float_to_float16(onnx.load_from_string(stated), force_fp16_initializers=True)
    OnnxModel.graph_topological_sort(model.graph)  # The tool puts its casts last.
    return bytes(model.SerializeToString())


def _unsigned(stated: bytes, signed: set[str]) -> bytes:
    """Offsets the quantized inputs and outputs by 128, as uint8. The worker converts them off the clock.

    On x86, ONNX Runtime takes its quantized path only for uint8. It makes this change by itself between two layers, and
    so not for a layer that stands alone.
    """
    model = onnx.load_from_string(stated)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for value in (*graph.input, *graph.output):
        nodes = [node for node in graph.node if value.name in (*node.input, *node.output)]
        if value.name not in signed or not all(_has_constant_zero(node, set(constants)) for node in nodes):
            continue
        value.type.tensor_type.elem_type = onnx.TensorProto.UINT8
        for node in nodes:
            zero = numpy_helper.to_array(constants[node.input[2]]).astype(np.int16) + 128
            node.input[2] = f"{node.output[0]}/unsigned_zero"
            graph.initializer.append(numpy_helper.from_array(np.asarray(zero, np.uint8), node.input[2]))
    del graph.value_info[:]
    return bytes(model.SerializeToString())


def _has_constant_zero(node: onnx.NodeProto, constants: set[str]) -> bool:
    return node.op_type in ("QuantizeLinear", "DequantizeLinear") and len(node.input) > 2 and node.input[2] in constants
