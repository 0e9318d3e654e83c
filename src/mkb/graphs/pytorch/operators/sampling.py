"""Operators that sample images and signals."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def GridSample(
    x: Tensor, grid: Tensor, *, align_corners: int = 0, mode: str = "linear", padding_mode: str = "zeros"
) -> Tensor:
    mode = {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode)
    return F.grid_sample(x, grid, mode, padding_mode, bool(align_corners))


def Resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Sequence[float] | None = None,
    sizes: Sequence[int] = (),
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Tensor:
    scales = scales or ()
    for axis, size in enumerate(map(int, x.shape)):
        wanted = sizes[axis] if sizes else math.floor(size * scales[axis])
        scale, steps = wanted / size if sizes else scales[axis], torch.arange(wanted)
        if scale == 1:
            continue
        places = {
            "asymmetric": steps / scale,
            "half_pixel": (steps + 0.5) / scale - 0.5,
            "pytorch_half_pixel": ((steps + 0.5) / scale - 0.5) * (wanted > 1),
            "align_corners": steps * (size - 1) / max(wanted - 1, 1),
        }[coordinate_transformation_mode].clamp(0, size - 1)
        low, high = places.floor(), places.ceil()
        if mode == "nearest":
            halves = {"round_prefer_floor": (places - 0.5).ceil(), "round_prefer_ceil": (places + 0.5).floor()}
            x = x.index_select(axis, {"floor": low, "ceil": high, **halves}[nearest_mode].long())
        else:
            share = (places - low).reshape(-1, *[1] * (x.dim() - 1 - axis))
            x = x.index_select(axis, low.long()) * (1 - share) + x.index_select(axis, high.long()) * share
    return x


def STFT(
    signal: Tensor,
    frame_step: int | Sequence[int],
    window: Tensor = None,
    frame_length: int | Sequence[int] = 0,
    *,
    onesided: int = 1,
) -> Tensor:
    step, length = (value if isinstance(value, int) else value[0] for value in (frame_step, frame_length))
    length = length or len(window)
    samples = torch.view_as_complex(signal) if signal.shape[2:] == (2,) else signal.flatten(1)
    frames = samples.unfold(1, length, step)
    spectra = torch.fft.fft(frames if window is None else frames * window)
    return torch.view_as_real(spectra[..., : length // 2 + 1] if onesided else spectra)


def taps(start: Tensor, extent: Tensor, bins: int, ratio: int, size: int) -> list[tuple[Tensor, Tensor]]:
    """Along one axis of a region: the pixels on either side of each sample, and their weights, as [bins, samples]."""
    width = extent / bins
    samples = ratio or max(1, math.ceil(width))
    places = start + torch.arange(bins)[:, None] * width + (torch.arange(samples) + 0.5) * width / samples
    inside = (places >= -1) & (places <= size) & bool(ratio or width > 0)
    places = places.clamp(0, size - 1)
    low = places.long()
    return [(low, (1 - (places - low)) * inside), ((low + 1).clamp(max=size - 1), (places - low) * inside)]


def RoiAlign(
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Tensor:
    centred = coordinate_transformation_mode == "half_pixel"
    regions = []
    for box, index in zip(rois * spatial_scale - 0.5 * centred, batch_indices, strict=True):
        width, height = box[2:] - box[:2] if centred else (box[2:] - box[:2]).clamp(min=1)
        corners = torch.stack(
            [
                x[index][:, rows[:, :, None, None], columns] * (row_weights[:, :, None, None] * column_weights)
                for rows, row_weights in taps(box[1], height, output_height, sampling_ratio, x.shape[2])
                for columns, column_weights in taps(box[0], width, output_width, sampling_ratio, x.shape[3])
            ]
        )
        # ONNX takes the greatest weighted corner, not the greatest interpolated value.
        regions.append(corners.sum(0).mean((2, 4)) if mode == "avg" else corners.amax((0, 3, 5)))
    return torch.stack(regions)
