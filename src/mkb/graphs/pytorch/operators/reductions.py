"""Reductions, and other operators along an axis."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def reduced(how: Callable[..., Tensor], x: Tensor, axes: Sequence[int], keepdims: int, noop: int) -> Tensor:
    """No axes means all of them, or with `noop` none."""
    if not axes and (noop or not x.dim()):
        return how(x.unsqueeze(0), [0], keepdim=False).to(x.dtype)
    return how(x, list(axes or range(x.dim())), keepdim=bool(keepdims)).to(x.dtype)


def product(x: Tensor, axes: Sequence[int], keepdim: bool) -> Tensor:
    for axis in sorted((axis % x.dim() for axis in axes), reverse=True):
        x = x.prod(axis, keepdim)
    return x


def mean(x: Tensor, axes: Sequence[int], keepdim: bool) -> Tensor:
    return (x if x.is_floating_point() else x.double()).mean(axes, keepdim)


def length(x: Tensor, axes: Sequence[int], keepdim: bool) -> Tensor:
    return x.square().sum(axes, keepdim).sqrt()


def ReduceSum(x: Tensor, axes: Sequence[int] = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    return reduced(torch.sum, x, axes, keepdims, noop_with_empty_axes)


def ReduceMean(x: Tensor, axes: Sequence[int] = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    return reduced(mean, x, axes, keepdims, noop_with_empty_axes)


def ReduceMax(x: Tensor, axes: Sequence[int] = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    return reduced(torch.amax, x, axes, keepdims, noop_with_empty_axes)


def ReduceMin(x: Tensor, axes: Sequence[int] = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    return reduced(torch.amin, x, axes, keepdims, noop_with_empty_axes)


def ReduceProd(x: Tensor, axes: Sequence[int] = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    return reduced(product, x, axes, keepdims, noop_with_empty_axes)


def ReduceL1(x: Tensor, axes: Sequence[int] = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    return reduced(torch.sum, x.abs(), axes, keepdims, noop_with_empty_axes)


def ReduceL2(x: Tensor, axes: Sequence[int] = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    return reduced(length, x, axes, keepdims, noop_with_empty_axes)


def ReduceLogSumExp(x: Tensor, axes: Sequence[int] = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    return reduced(torch.logsumexp, x, axes, keepdims, noop_with_empty_axes)


def position(find: Callable[..., Tensor], x: Tensor, axis: int, keepdims: int, last: int) -> Tensor:
    if last:
        return x.shape[axis] - 1 - find(x.flip(axis), axis, keepdim=bool(keepdims))
    return find(x, axis, keepdim=bool(keepdims))


def ArgMax(x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
    return position(torch.argmax, x, axis, keepdims, select_last_index)


def ArgMin(x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
    return position(torch.argmin, x, axis, keepdims, select_last_index)


def TopK(x: Tensor, k: Sequence[int], *, axis: int = -1, largest: int = 1) -> tuple[Tensor, Tensor]:
    # ONNX puts the first of equal values first, which torch.topk does not promise.
    values, indices = x.sort(dim=axis, descending=bool(largest), stable=True)
    return values.narrow(axis, 0, k[0]), indices.narrow(axis, 0, k[0])


def CumSum(x: Tensor, axis: int | Sequence[int], *, exclusive: int = 0, reverse: int = 0) -> Tensor:
    axis = axis if isinstance(axis, int) else axis[0]
    y = (x.flip(axis) if reverse else x).cumsum(axis, dtype=x.dtype)
    if exclusive:
        y = torch.cat([torch.zeros_like(y.narrow(axis, 0, 1)), y.narrow(axis, 0, y.shape[axis] - 1)], axis)
    return y.flip(axis) if reverse else y
