"""The least work that a task takes: bytes that must move, and arithmetic that must be done."""

import math
from dataclasses import dataclass

from mkb.tasks.operations import Layer, flops
from mkb.tasks.task import Shape, Task

# These operators need not read all of an input.
_SELECTING = {"Gather", "GatherElements", "GatherND", "GridSample", "Pad", "Resize", "RoiAlign", "Slice", "Trilu"}
# Winograd's F(4x4, 3x3), the most that float32 commonly bears, needs a quarter of the multiplications.
_WINOGRAD_SAVING = 4


@dataclass(frozen=True)
class Work:
    read: int  # In elements.
    written: int
    flops: int | None  # As the operator's definition counts them. None where arithmetic is not the main cost.
    fewest_flops: float
    bytes: int


def work_of(task: Task) -> Work:
    written = sum(tensor.size for tensor in task.case.results)
    shapes = [tensor.shape if tensor else () for tensor in task.case.inputs]
    layer = Layer(task.operator, shapes, written, task.case.attributes)
    sizes = [tensor.size for tensor in task.case.inputs if tensor]
    if set(task.operator.split("+")) & _SELECTING:
        sizes = [min(size, written) for size in sizes]
    elif task.operator == "Conv" or task.operator.endswith("Pool"):
        sizes[0] = min(sizes[0], round(sizes[0] * _share_in_windows(layer)))
    count = None if task.case.nodes else flops(layer)
    read_bytes = sum(
        size * tensor.element.bytes // tensor.element.per_byte
        for size, tensor in zip(sizes, filter(None, task.case.inputs), strict=True)
    )
    moved = read_bytes + sum(tensor.byte_count for tensor in task.case.results)
    return Work(sum(sizes), written, count, (count or 0) / (_WINOGRAD_SAVING if _suits_winograd(layer) else 1), moved)


def _window(layer: Layer) -> Shape:
    return layer.inputs[1][2:] if layer.operator == "Conv" else layer.integers("kernel_shape")


def _share_in_windows(layer: Layer) -> float:
    """Returns the share of the input that the windows cover. A stride longer than the window skips a part."""
    return math.prod(
        min(1, size / stride) for size, stride in zip(_window(layer), layer.integers("strides"), strict=False)
    )


def _suits_winograd(layer: Layer) -> bool:
    return layer.operator == "Conv" and max(_window(layer), default=1) > 1
