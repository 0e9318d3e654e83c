"""Not operators, but where a model.py's inputs and weights come from."""

import base64
import math
from collections.abc import Sequence

import torch
from torch import Tensor


def uniform(shape: Sequence[int], low: float, high: float) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def mixed(x: Tensor, values: Sequence[float], share: float) -> Tensor:
    """With a share of the elements replaced, each by one of `values`."""
    picks = torch.tensor(values, dtype=x.dtype)[torch.randint(len(values), x.shape)]
    return torch.where(torch.rand(x.shape) < share, picks, x)


def distinct(shape: Sequence[int], levels: int, *, axis: int) -> Tensor:
    """Integers below `levels`, none twice along an axis."""
    lots = torch.rand(*shape[:axis], levels, *shape[axis + 1 :])
    return lots.argsort(axis).narrow(axis, 0, shape[axis]).contiguous()


def boxes(x: Tensor) -> Tensor:
    """Each four values in the order x1, y1, x2, y2, with x1 <= x2 and y1 <= y2."""
    return x.unflatten(-1, (2, 2)).sort(-2).values.flatten(-2)


def seeded(shape: Sequence[int], low: float, high: float, *, key: int) -> Tensor:
    """Uniform values from a hash of each position: the very weights that model.onnx holds."""
    mask = 0xFFFFFFFF
    x = (torch.arange(math.prod(shape)) + (key & mask)) * 0x9E3779B1 & mask
    x = (x ^ x >> 16 ^ key >> 32 & mask) * 0x85EBCA6B & mask
    x = (x ^ x >> 13) * 0xC2B2AE35 & mask
    return (low + ((x ^ x >> 16) >> 8).float() * ((high - low) / 2**24)).reshape(shape)


def unpacked(shape: Sequence[int], dtype: torch.dtype, text: str) -> Tensor:
    return torch.frombuffer(bytearray(base64.b64decode(text)), dtype=dtype).reshape(shape)
