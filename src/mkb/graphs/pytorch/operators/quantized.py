"""The operators of quantized graphs. PyTorch has no tensors of int4, so such weights are held as int8."""

import torch
from torch import Tensor


def along(values: Tensor, x: Tensor, axis: int, block_size: int) -> Tensor:
    """Scales or zero points, shaped to meet the elements of `x` that they are for."""
    if block_size:
        return values.repeat_interleave(block_size, axis).narrow(axis, 0, x.shape[axis])
    return values.reshape(-1, *[1] * (x.dim() - 1 - axis % x.dim())) if values.numel() > 1 else values.reshape(())


def DequantizeLinear(
    x: Tensor, scale: Tensor, zero: Tensor | None = None, *, axis: int = 1, block_size: int = 0
) -> Tensor:
    levels = x.int() if zero is None else x.int() - along(zero, x, axis, block_size).int()
    return levels.float() * along(scale, x, axis, block_size)


def QuantizeLinear(
    x: Tensor, scale: Tensor, zero: Tensor | None = None, *, axis: int = 1, block_size: int = 0
) -> Tensor:
    zero = torch.zeros_like(scale, dtype=torch.uint8) if zero is None else zero
    levels = torch.round(x / along(scale, x, axis, block_size)) + along(zero, x, axis, block_size)
    return levels.clamp(torch.iinfo(zero.dtype).min, torch.iinfo(zero.dtype).max).to(zero.dtype)


def DynamicQuantizeLinear(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    low, high = x.min().clamp(max=0), x.max().clamp(min=0)
    scale = torch.where(high > low, (high - low) / 255, 1)
    zero = torch.round(-low / scale).clamp(0, 255).to(torch.uint8)
    return QuantizeLinear(x, scale, zero), scale, zero


def MatMulInteger(a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None) -> Tensor:
    if a_zero is not None and a_zero.dim() == 1 and len(a_zero) > 1:
        a_zero = a_zero[:, None]
    left, right = (x.int() if zero is None else x.int() - zero.int() for x, zero in ((a, a_zero), (b, b_zero)))
    return left @ right
