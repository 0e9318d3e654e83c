"""A layer's quantized weights, in one arrangement whichever way its graph stores them."""

from dataclasses import dataclass

import numpy as np

from mkb.graphs.feeds import AnyArray
from mkb.graphs.matching import require

_BITS = {"int4": 4, "uint4": 4, "int8": 8, "uint8": 8}


@dataclass(frozen=True)
class Weights:
    """Each weight is scale * (value - zero), with the scale and the zero of its output and its block of inputs."""

    values: AnyArray  # As [outputs, inputs, *window]. They are signed, as the zeros are.
    scales: AnyArray  # [outputs, blocks]
    zeros: AnyArray  # [outputs, blocks]
    bits: int

    @property
    def outputs(self) -> int:
        return len(self.values)

    @property
    def block(self) -> int:
        """How many inputs share a scale."""
        return int(self.values.shape[1] // self.scales.shape[1])


def weights_of(
    values: AnyArray, scales: AnyArray, zeros: AnyArray, *, axis: int, outputs_axis: int, block: int = 0
) -> Weights:
    """Returns the weights that DequantizeLinear makes of these operands.

    Raises Mismatch unless they have 4 or 8 bits, and are scaled as a whole, by output, or by whole blocks of inputs.
    """
    require(values.dtype.name in _BITS and values.ndim > 1 and values.size > 0 and zeros.size in (1, scales.size))
    bits, by_output = _BITS[values.dtype.name], axis % values.ndim == outputs_axis
    offset = 1 << bits - 1 if values.dtype.name.startswith("u") else 0
    signed = np.moveaxis(_less(values, offset), outputs_axis, 0)
    outputs, inputs = signed.shape[:2]
    if block:
        scales, zeros = (each.T if outputs_axis else each for each in (scales, zeros))
        require(not by_output and values.ndim == 2 and scales.shape == (outputs, inputs / block))
    else:
        require(scales.size == 1 or (by_output and scales.shape == (outputs,)))
        scales, zeros = np.broadcast_to(scales.reshape(-1, 1), (outputs, 1)), zeros.reshape(-1, 1)
    return Weights(signed, scales.astype(np.float32), np.broadcast_to(_less(zeros, offset), scales.shape), bits)


def unpacked_weights(
    packed: AnyArray, scales: AnyArray, zeros: AnyArray | None, shape: tuple[int, int], bits: int, block: int
) -> Weights:
    """Returns the weights of a MatMulNBits. They are unsigned, and each output's values and zeros fill whole bytes."""
    outputs, inputs = shape
    require(bits in (4, 8) and min(outputs, inputs, block) > 0 and inputs % block == 0)
    blocks, offset = inputs // block, 1 << bits - 1

    def signed(data: AnyArray, count: int) -> AnyArray:
        require(data.dtype == np.uint8 and data.size == outputs * -(-count * bits // 8))
        rows = data.reshape(outputs, -1)
        if bits == 4:
            rows = np.stack([rows & 15, rows >> 4], axis=-1).reshape(outputs, -1)
        return _less(rows[:, :count], offset)

    require(scales.size == outputs * blocks)
    centres = np.zeros((outputs, blocks), np.int8) if zeros is None else signed(zeros, blocks)
    return Weights(signed(packed, inputs), scales.reshape(outputs, blocks).astype(np.float32), centres, bits)


def _less(values: AnyArray, offset: int) -> AnyArray:
    return (values.astype(np.int16) - offset).astype(np.int8)
