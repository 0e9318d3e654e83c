"""Spells a quantized layer as the quantized suite does, so that one kernel serves it whichever tool made the model."""

from functools import partial

import numpy as np
from onnx import NodeProto, TensorProto, helper

from mkb.graphs.feeds import AnyArray
from mkb.graphs.matching import attributes_of
from mkb.graphs.quantized import QuantizedLayer
from mkb.graphs.single import Piece

INPUT, OUTPUT = "x", "y"

_INT4 = helper.tensor_dtype_to_np_dtype(TensorProto.INT4)


def standard_form(layer: QuantizedLayer, input_type: np.dtype[np.generic]) -> Piece:
    """Returns the layer's nodes, from INPUT to OUTPUT. The weights are signed, with a scale for each output."""
    if layer.grids:
        nodes, constants = _static(layer, input_type)
    else:
        nodes, constants = (_dynamic if layer.core.op_type == "MatMulInteger" else _weight_only)(layer)
        if layer.bias.any():
            nodes.append(_node("Add", "product b", OUTPUT))
            constants["b"] = layer.bias.astype(np.float32)
    nodes[-1].output[0] = OUTPUT
    return Piece(nodes, {name: np.asarray(value, order="C") for name, value in constants.items()})


def _static(layer: QuantizedLayer, input_type: np.dtype[np.generic]) -> tuple[list[NodeProto], dict[str, AnyArray]]:
    assert layer.grids
    (source, result), operator = layer.grids, layer.core.op_type
    by_column = operator == "MatMul"
    constants = {"x_scale": np.array(source.scale, np.float32), "x_zero": np.array(source.zero, input_type)}
    constants |= _weights(layer, by_column=by_column)
    nodes = [
        _node("DequantizeLinear", "x x_scale x_zero", "real_x"),
        _node("DequantizeLinear", "w w_scale w_zero", "real_w", axis=int(by_column)),
    ]
    if not by_column or layer.bias.any():
        scales = constants["x_scale"] * constants["w_scale"]
        levels = np.divide(layer.bias, scales, out=np.zeros(scales.shape), where=scales != 0)
        constants |= {"b": np.clip(np.rint(levels), -(2**31), 2**31 - 1).astype(np.int32), "b_scale": scales}
        nodes.append(_node("DequantizeLinear", "b b_scale", "real_b", axis=0))
    if not by_column:
        settings = attributes_of(layer.core) if operator == "Conv" else {"transB": 1}
        nodes.append(_node(operator, "real_x real_w real_b", "real_y", **settings))
    elif "b" in constants:
        nodes += [_node("MatMul", "real_x real_w", "product"), _node("Add", "product real_b", "real_y")]
    else:
        nodes.append(_node("MatMul", "real_x real_w", "real_y"))

    limits = np.iinfo(result.dtype)
    least, most = np.rint(np.array(layer.bounds) / result.scale) + result.zero
    if least > limits.min or most < limits.max:  # Otherwise the output's range does the activation's work.
        if layer.bounds == (0, np.inf):
            nodes.append(_node("Relu", "real_y", "activated"))
        else:
            constants |= dict(
                zip(("least", "most"), map(partial(np.array, dtype=np.float32), layer.bounds), strict=True)
            )
            nodes.append(_node("Clip", "real_y least most", "activated"))
    constants |= {"y_scale": np.array(result.scale, np.float32), "y_zero": np.array(result.zero, result.dtype)}
    return [*nodes, _node("QuantizeLinear", f"{nodes[-1].output[0]} y_scale y_zero", OUTPUT)], constants


def _dynamic(layer: QuantizedLayer) -> tuple[list[NodeProto], dict[str, AnyArray]]:
    nodes = [
        _node("DynamicQuantizeLinear", "x", "levels x_scale x_zero"),
        _node("Mul", "x_scale w_scale", "scales"),
        _node("MatMulInteger", "levels w x_zero w_zero", "sums"),
        _node("Cast", "sums", "real_sums", to=TensorProto.FLOAT),
        _node("Mul", "real_sums scales", "product"),
    ]
    return nodes, _weights(layer, by_column=True)


def _weight_only(layer: QuantizedLayer) -> tuple[list[NodeProto], dict[str, AnyArray]]:
    weights = layer.weights
    dtype = _INT4 if weights.bits == 4 else np.int8
    constants = {"w": weights.values.T.astype(dtype), "w_scale": weights.scales.T}
    if weights.zeros.any():
        constants["w_zero"] = weights.zeros.T.astype(dtype)
    dequantize = _node("DequantizeLinear", " ".join(constants), "real_w", axis=0, block_size=weights.block)
    return [dequantize, _node("MatMul", "x real_w", "product")], constants


def _weights(layer: QuantizedLayer, *, by_column: bool) -> dict[str, AnyArray]:
    weights = layer.weights
    dtype = _INT4 if weights.bits == 4 else np.int8
    values = weights.values.T if by_column else weights.values
    return {"w": values.astype(dtype), "w_scale": weights.scales[:, 0], "w_zero": weights.zeros[:, 0].astype(dtype)}


def _node(operator: str, inputs: str, outputs: str, **attributes: object) -> NodeProto:
    return helper.make_node(operator, inputs.split(), outputs.split(), None, None, None, None, **attributes)
