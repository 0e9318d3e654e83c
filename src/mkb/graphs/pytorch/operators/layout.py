"""Operators that move elements and compute nothing."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

Tile = torch.tile


def Concat(*inputs: Tensor, axis: int) -> Tensor:
    return torch.cat(inputs, axis)


def Split(
    x: Tensor, sizes: Sequence[int] = (), *, axis: int = 0, num_outputs: int = 0, outputs: int = 1
) -> Tensor | list[Tensor]:
    parts = list(x.split(sizes or math.ceil(x.shape[axis] / (num_outputs or outputs)), axis))
    return parts if outputs > 1 else parts[0]


def Reshape(x: Tensor, shape: Sequence[int], *, allowzero: int = 0) -> Tensor:
    return x.reshape([size if size or allowzero else x.shape[axis] for axis, size in enumerate(shape)])


def Flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    return x.reshape(math.prod(x.shape[:axis]), -1)


def Squeeze(x: Tensor, axes: Sequence[int] = ()) -> Tensor:
    return x.squeeze(axes) if axes else x.squeeze()


def Unsqueeze(x: Tensor, axes: Sequence[int]) -> Tensor:
    for axis in sorted(axis % (x.dim() + len(axes)) for axis in axes):
        x = x.unsqueeze(axis)
    return x


def Transpose(x: Tensor, *, perm: Sequence[int] = ()) -> Tensor:
    return x.permute(perm or list(reversed(range(x.dim())))).contiguous()


def Expand(x: Tensor, shape: Sequence[int]) -> Tensor:
    return x.expand(torch.broadcast_shapes(x.shape, shape)).contiguous()


def DepthToSpace(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    if mode == "DCR":  # pixel_shuffle keeps a block's channels together, as CRD does.
        x = x.unflatten(1, (blocksize**2, -1)).transpose(1, 2).flatten(1, 2)
    return F.pixel_shuffle(x, blocksize)


def Slice(
    x: Tensor, starts: Sequence[int], ends: Sequence[int], axes: Sequence[int] | None = None, steps: Sequence[int] = ()
) -> Tensor:
    for start, end, axis, step in zip(
        starts, ends, axes or range(len(starts)), steps or [1] * len(starts), strict=True
    ):
        size = int(x.shape[axis])
        x = x.index_select(axis, torch.tensor(range(size)[max(start, -size) : end : step], dtype=torch.int64))
    return x


def Pad(
    x: Tensor, pads: Sequence[int], value: Tensor | None = None, axes: Sequence[int] = (), *, mode: str = "constant"
) -> Tensor:
    count = len(pads) // 2
    for axis, before, after in zip(axes or range(count), pads[:count], pads[count:], strict=True):
        later = [0, 0] * (x.dim() - 1 - axis % x.dim())
        crop = [*later, min(before, 0), min(after, 0)]
        if mode == "constant":
            x = F.pad(x, [*later, max(before, 0), max(after, 0)], value=0 if value is None else value.item())
            x = F.pad(x, crop) if any(crop) else x
        elif before or after:  # F.pad has the other modes only for the last axes.
            x = F.pad(x, crop)
            size = x.shape[axis]
            places = torch.arange(-max(before, 0), size + max(after, 0))
            mirrored = size - 1 - (places % max(1, 2 * size - 2) - (size - 1)).abs()
            x = x.index_select(
                axis, {"edge": places.clamp(0, size - 1), "wrap": places % size, "reflect": mirrored}[mode]
            )
    return x


def Trilu(x: Tensor, k: Tensor | int = 0, *, upper: int = 1) -> Tensor:
    return x.triu(int(k)) if upper else x.tril(int(k))


def from_start(indices: Tensor, size: int) -> Tensor:
    """ONNX's negative indices count from the end."""
    return torch.where(indices < 0, indices + size, indices).long()


def Gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis %= x.dim()
    picked = x.index_select(axis, from_start(indices, x.shape[axis]).flatten())
    return picked.reshape(x.shape[:axis] + indices.shape + x.shape[axis + 1 :])


def GatherElements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    return x.gather(axis, from_start(indices, x.shape[axis]))


def ScatterElements(x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: str = "none") -> Tensor:
    indices = from_start(indices, x.shape[axis])
    if reduction == "none":
        return x.scatter(axis, indices, updates)
    how = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}[reduction]
    return x.scatter_reduce(axis, indices, updates, how)


def OneHot(indices: Tensor, depth: float | Sequence[float], values: Tensor, *, axis: int = -1) -> Tensor:
    classes = int(depth[0] if isinstance(depth, Sequence) else depth)
    # Unlike F.one_hot, this leaves every class off for an index that is out of range.
    hot = from_start(indices.long(), classes).unsqueeze(-1) == torch.arange(classes)
    return torch.where(hot.movedim(-1, axis), values[1], values[0])
