"""Quantized layers, spelled as various tools spell them. Each model takes `input` and gives `output`."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from tests.graphs.models import imported, model_of, noise

INT4 = helper.tensor_dtype_to_np_dtype(TensorProto.INT4)


def levels(*shape, dtype=np.int8, seed=0):
    least, most = (-8, 7) if dtype == INT4 else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.random.default_rng(seed).integers(least, most + 1, shape).astype(dtype)


def scales(*shape, about=0.002):
    return (about * np.random.default_rng(1).uniform(0.5, 1.5, shape)).astype(np.float32)


def qdq(core, shape, weights, *, axis=0, dtype=np.int8, skew=0, after="Identity"):
    """A layer on bytes of `dtype`. Its weights' zero points lie `skew` from the middle of their range."""
    outputs, name = weights.shape[axis], np.dtype(dtype).name
    middle = 128 * (dtype == np.uint8)
    text = f"""g ({name}{list(shape)} input) => ({name}[] output) {{
        a = DequantizeLinear(input, in_scale, in_zero)
        kernel = DequantizeLinear<axis = {axis}>(levels, steps, zeros)
        {"bias = DequantizeLinear<axis = 0>(bias_levels, bias_steps)" * ("bias" in core + after)}
        {f"c = {core}" if after == "Identity" else f"sums = {core}  c = {after}"}
        output = QuantizeLinear(c, out_scale, out_zero)
    }}"""
    return model_of(
        text,
        opset=13,
        in_scale=np.array(0.02, np.float32),
        in_zero=np.array(middle - 11, dtype),
        levels=weights,
        steps=scales(outputs),
        zeros=(128 * (weights.dtype == np.uint8) + skew * (np.arange(outputs) % 3 - 1)).astype(weights.dtype),
        bias_levels=levels(outputs).astype(np.int32) * 50,
        bias_steps=scales(outputs) * np.float32(0.02),
        low=np.array(0, np.float32),
        high=np.array(1.5, np.float32),
        out_scale=np.array(0.005 * np.sqrt(weights.size / outputs), np.float32),
        out_zero=np.array(middle + 7, dtype),
    )


def dynamic(rows, weights, zero):
    """A product as ONNX Runtime's quantize_dynamic writes it, with one scale for all the weights."""
    depth, columns = weights.shape
    text = f"""g (float[1, {rows}, {depth}] input) => (float[] output) {{
        bytes, step, middle = DynamicQuantizeLinear(input)
        integers = MatMulInteger(bytes, levels, middle, zero)
        floats = Cast<to = 1>(integers)
        both = Mul(step, weight_step)
        scaled = Mul(floats, both)
        output = Add(bias, scaled)
    }}"""
    zero = np.array(zero, weights.dtype)
    return model_of(text, opset=11, levels=weights, zero=zero, weight_step=np.array(scales()), bias=noise(columns))


def blocks(rows, weights, block):
    depth, columns = weights.shape
    text = f"""g (float[{rows}, {depth}] input) => (float[] output) {{
        kernel = DequantizeLinear<axis = 0, block_size = {block}>(levels, steps)
        output = MatMul(input, kernel)
    }}"""
    model = model_of(text, opset=21, levels=weights, steps=scales(depth // block, columns, about=0.01))
    model.ir_version = 10
    return model


def n_bits(rows, depth, columns, *, bits=4, block=32, zeros=False, bias=False):
    count = -(-depth // block)
    text = f"""g (float[1, {rows}, {depth}] input) => (float[] output) {{
        output = com.microsoft.MatMulNBits<K = {depth}, N = {columns}, bits = {bits}, block_size = {block}>(
            input, packed, steps)
    }}"""
    model = model_of(
        text,
        opset=14,
        packed=levels(columns, count, block * bits // 8, dtype=np.uint8),
        steps=scales(columns * count, about=0.01),
        zeros=levels(columns * -(-count * bits // 8), dtype=np.uint8, seed=2),
        bias=noise(columns),
    )
    model.graph.node[0].input.extend(["zeros" * zeros, "", "bias"] if bias else ["zeros"] * zeros)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


_CONV = "Conv<pads = [1, 0, 1, 2], strides = [2, 1]>(a, kernel, bias)"
_DEPTHWISE = "Conv<group = 11, pads = [1, 1, 1, 1]>(a, kernel, bias)"

LAYERS = {
    "conv": qdq(_CONV, (2, 5, 9, 8), levels(11, 5, 3, 3)),
    "conv_uint8_skewed": qdq(_CONV, (1, 5, 9, 8), levels(11, 5, 3, 3, dtype=np.uint8), dtype=np.uint8, skew=9),
    "conv_same_relu": qdq(
        'Conv<auto_pad = "SAME_LOWER">(a, kernel)', (1, 8, 6, 7), levels(9, 8, 2, 3), after="Relu(sums)"
    ),
    "conv_1d_dilated": qdq("Conv<dilations = [2], pads = [4, 0]>(a, kernel, bias)", (1, 6, 30), levels(7, 6, 3)),
    "depthwise_clip": qdq(_DEPTHWISE, (1, 11, 7, 9), levels(11, 1, 3, 3), after="Clip(sums, low, high)"),
    "gemm": qdq("Gemm<transB = 1>(a, kernel, bias)", (7, 40), levels(19, 40)),
    "matmul_add": qdq("MatMul(a, kernel)", (2, 5, 40), levels(40, 19), axis=1, after="Add(bias, sums)"),
    "dynamic": dynamic(9, levels(40, 19) // 2, 0),  # Of seven bits, so that no CPU's sums saturate.
    "dynamic_uint8_skewed": dynamic(9, levels(40, 19, dtype=np.uint8), 117),
    "blocks_int8": blocks(5, levels(64, 19), 32),
    "blocks_int4": blocks(5, levels(64, 19, dtype=INT4), 32),
    "n_bits_one_row": n_bits(1, 128, 19, block=64),
    "n_bits_skewed_bias": n_bits(5, 96, 19, zeros=True, bias=True),
    "n_bits_8_skewed": n_bits(5, 48, 19, bits=8, block=16, zeros=True),
}


def import_of(folder, model):
    onnx.save(model, folder / "net.onnx")
    return imported(folder / "net.onnx")


def task_of(folder, model):
    (found,) = import_of(folder, model).found
    return found.task
