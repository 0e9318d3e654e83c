"""Keeps ONNX Runtime's integer products exact on every CPU.

On x86 without VNNI, it multiplies uint8 by int8 with an instruction that saturates each pair of products at 16 bits.
It multiplies uint8 by uint8 exactly, and adding 128 to both the weights and their zero point changes no answer.
"""

import onnx
from onnx import NodeProto, TensorProto, helper

# The positions of each operator's weights and of their zero point.
_WEIGHTS = {"ConvInteger": (1, 3), "MatMulInteger": (1, 3), "QLinearConv": (3, 5), "QLinearMatMul": (3, 5)}
_MIXED = [TensorProto.UINT8, TensorProto.INT8]


def with_unsigned_weights(data: bytes) -> bytes:
    """Returns a model in which no uint8 tensor is multiplied by int8 weights."""
    if not any(operator.encode() in data for operator in _WEIGHTS):
        return data
    model = onnx.load_from_string(data)
    inferred = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*inferred.input, *inferred.value_info)}
    types |= {tensor.name: tensor.data_type for tensor in inferred.initializer}
    nodes: list[NodeProto] = []
    for node in inferred.node:
        weights, zero = _WEIGHTS.get(node.op_type, (0, 0))
        if [types.get(name) for name in (*node.input[:1], *node.input[weights : weights + 1])] == _MIXED:
            node.input.extend([""] * (zero + 1 - len(node.input)))
            for position in (weights, zero):
                nodes += _plus_128(node.input[position], f"{node.output[0]} unsigned {position}")
                node.input[position] = nodes[-1].output[0]
        nodes.append(node)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return bytes(model.SerializeToString())


def _plus_128(signed: str, name: str) -> list[NodeProto]:
    """Returns nodes that give a tensor plus 128 as uint8. An omitted tensor is a zero."""
    offset, wide, total = (f"{name} {step}" for step in ("offset", "wide", "total"))
    nodes = [helper.make_node("Constant", [], [offset], value=helper.make_tensor("", TensorProto.INT32, [], [128]))]
    if signed:
        nodes.append(helper.make_node("Cast", [signed], [wide], to=TensorProto.INT32))
        nodes.append(helper.make_node("Add", [wide, offset], [total]))
    return [*nodes, helper.make_node("Cast", nodes[-1].output, [name], to=TensorProto.UINT8)]
