"""Convolutions and pooling."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def spans(kernel: Sequence[int], dilations: Sequence[int]) -> list[int]:
    return [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]


def halves(total: int, auto_pad: str) -> tuple[int, int]:
    before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    return before, total - before


def margins(
    x: Tensor, window: Sequence[int], strides: Sequence[int], pads: Sequence[int], auto_pad: str
) -> list[tuple[int, int]]:
    """The padding before and after each spatial axis."""
    if auto_pad.startswith("SAME"):
        axes = zip(map(int, x.shape[2:]), window, strides, strict=True)
        return [halves(max(0, (size - 1) // stride * stride + span - size), auto_pad) for size, span, stride in axes]
    return [(pads[axis], pads[axis + len(window)]) if pads else (0, 0) for axis in range(len(window))]


def overhang(
    x: Tensor, window: Sequence[int], strides: Sequence[int], padding: Sequence[tuple[int, int]], ceil_mode: int
) -> list[tuple[int, int]]:
    """How far ceil_mode's last window reaches past the padding. One that would start in the padding is dropped."""
    extra = []
    for size, span, stride, (before, after) in zip(map(int, x.shape[2:]), window, strides, padding, strict=True):
        last = math.ceil((before + size + after - span) / stride) * stride
        extra.append((0, last + span - before - size - after if ceil_mode and last < before + size else 0))
    return extra


def padded(x: Tensor, padding: Sequence[tuple[int, int]], value: float = 0) -> Tensor:
    amounts = [amount for pair in reversed(padding) for amount in pair]
    return F.pad(x, amounts, value=value) if any(amounts) else x


def is_usual(padding: Sequence[tuple[int, int]], kernel: Sequence[int]) -> bool:
    """Whether torch's pooling can do this padding itself."""
    return all(before == after <= size // 2 for (before, after), size in zip(padding, kernel, strict=True))


def Conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    rank = x.dim() - 2
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    padding = margins(x, spans(kernel_shape or weight.shape[2:], dilations), strides, pads, auto_pad)
    convolve = (F.conv1d, F.conv2d, F.conv3d)[rank - 1]
    if all(before == after for before, after in padding):
        return convolve(x, weight, bias, strides, [before for before, _ in padding], dilations, group)
    return convolve(padded(x, padding), weight, bias, strides, 0, dilations, group)


def ConvTranspose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    rank = len(kernel_shape or weight.shape[2:])
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    convolve = (F.conv_transpose1d, F.conv_transpose2d, F.conv_transpose3d)[rank - 1]
    if not output_shape and not auto_pad.startswith("SAME") and pads[:rank] == pads[rank:]:
        return convolve(x, weight, bias, strides, pads[:rank] or 0, output_padding or 0, group, dilations)
    y = convolve(x, weight, stride=strides, groups=group, dilation=dilations)
    # ONNX's pads are taken off the output.
    changes = []
    for axis, extra in enumerate(output_padding or [0] * rank):
        size = int(y.shape[2 + axis]) + extra
        before, after = (pads[axis], pads[axis + rank]) if pads else (0, 0)
        if output_shape or auto_pad.startswith("SAME"):
            wanted = output_shape[axis - rank] if output_shape else min(size, int(x.shape[2 + axis]) * strides[axis])
            before = halves(max(0, size - wanted), auto_pad)[0]
            after = size - wanted - before
        changes.append((-before, extra - after))
    y = padded(y, changes)
    return y if bias is None else y + bias.view(-1, *[1] * rank)


def MaxPool(
    x: Tensor,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    storage_order: int = 0,
    strides: Sequence[int] = (),
    outputs: int = 1,
) -> Tensor | tuple[Tensor, Tensor]:
    rank = x.dim() - 2
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    window = spans(kernel_shape, dilations)
    padding = margins(x, window, strides, pads, auto_pad)
    pool = (F.max_pool1d, F.max_pool2d, F.max_pool3d)[rank - 1]
    if outputs == 1 and is_usual(padding, kernel_shape):
        return pool(x, kernel_shape, strides, [before for before, _ in padding], dilations, bool(ceil_mode))
    extra = overhang(x, window, strides, padding, ceil_mode)
    wide = padded(padded(x, padding, -math.inf), extra, -math.inf)
    if outputs == 1:
        return pool(wide, kernel_shape, strides, 0, dilations)
    y, places = pool(wide, kernel_shape, strides, 0, dilations, return_indices=True)
    # ONNX counts places in the whole input, without its padding.
    order = [0, 1, *range(rank + 1, 1, -1)] if storage_order else list(range(rank + 2))
    numbers = torch.arange(x.numel()).view(x.permute(order).shape).permute(order)
    return y, padded(padded(numbers, padding), extra).flatten(2).gather(2, places.flatten(2)).view_as(places)


def AveragePool(
    x: Tensor,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    rank = x.dim() - 2
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    window = spans(kernel_shape, dilations)
    padding = margins(x, window, strides, pads, auto_pad)
    if max(dilations) == 1 and is_usual(padding, kernel_shape):
        pool = (F.avg_pool1d, F.avg_pool2d, F.avg_pool3d)[rank - 1]
        return pool(
            x, kernel_shape, strides, [before for before, _ in padding], bool(ceil_mode), bool(count_include_pad)
        )
    extra = overhang(x, window, strides, padding, ceil_mode)

    def sums(values: Tensor) -> Tensor:
        channels = int(values.shape[1])
        ones = torch.ones(channels, 1, *kernel_shape)
        return (F.conv1d, F.conv2d, F.conv3d)[rank - 1](
            padded(values, extra), ones, None, strides, 0, dilations, channels
        )

    return sums(padded(x, padding)) / sums(padded(torch.ones_like(x[:1, :1]), padding, count_include_pad))


def GlobalMaxPool(x: Tensor) -> Tensor:
    return x.amax(list(range(2, x.dim())), keepdim=True)


def GlobalAveragePool(x: Tensor) -> Tensor:
    return x.mean(list(range(2, x.dim())), keepdim=True)
