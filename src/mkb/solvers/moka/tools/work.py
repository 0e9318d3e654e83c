"""The least work that a task takes: bytes that must move, and arithmetic that must be done."""

import math
from dataclasses import dataclass

from mkb.mnn.nodes import onnx_nodes
from mkb.tasks.task import Task

# These need not read all of an input.
_SELECTING = {"Gather", "GatherElements", "GatherND", "GridSample", "Pad", "Resize", "RoiAlign", "Slice", "Trilu"}
# Winograd's F(4x4, 3x3), the most that float32 commonly bears, needs a quarter of the multiplications.
_WINOGRAD_SAVING = 4


@dataclass(frozen=True)
class Work:
    read: int  # In elements.
    written: int
    flops: int | None  # As the operator's definition counts them. None where they are not its main cost.
    fewest_flops: float

    @property
    def bytes(self) -> int:
        return 4 * (self.read + self.written)


def work_of(task: Task) -> Work:
    written = sum(tensor.size for tensor in task.case.results)
    sizes = [tensor.size for tensor in task.case.inputs if tensor]
    if set(task.operator.split("+")) & _SELECTING:
        sizes = [min(size, written) for size in sizes]
    elif task.operator == "Conv" or task.operator.endswith("Pool"):
        sizes[0] = min(sizes[0], round(sizes[0] * _share_in_windows(task)))
    flops = _flops(task, written)
    return Work(sum(sizes), written, flops, (flops or 0) / (_WINOGRAD_SAVING if _suits_winograd(task) else 1))


def _flops(task: Task, written: int) -> int | None:
    if len(task.case.inputs) < 2 or len(onnx_nodes(task.onnx)) > 1:
        return None
    first, second = (tensor.shape if tensor else () for tensor in task.case.inputs[:2])
    match task.operator:
        case "Conv":
            return 2 * written * math.prod(second[1:])
        case "ConvTranspose":
            return 2 * math.prod(first) * math.prod(second[1:])
        case "MatMul":
            return 2 * written * first[-1]
        case "Gemm":
            return 2 * written * first[0 if task.case.attributes.get("transA") else 1]
        case "RNN" | "GRU" | "LSTM":
            return 2 * first[0] * first[1] * sum(tensor.size for tensor in task.case.inputs[1:3] if tensor)
        case "Einsum" if len(task.case.inputs) == 2:
            return _einsum_flops(str(task.case.attributes["equation"]), first, second, written)
    return None


def _einsum_flops(equation: str, first: tuple[int, ...], second: tuple[int, ...], written: int) -> int | None:
    """An axis that only one operand has, or that the other broadcasts, can be summed before any multiplying."""
    operands, _, result = equation.replace(" ", "").partition("->")
    left, right = map(_sizes_by_letter, operands.split(","), (first, second))
    summed = [min(left[letter], right[letter]) for letter in left.keys() & right.keys() if letter not in result]
    return 2 * written * math.prod(summed) if summed else None


def _sizes_by_letter(term: str, shape: tuple[int, ...]) -> dict[str, int]:
    before, _, after = term.partition("...")
    return dict(zip(before, shape, strict=False)) | dict(zip(reversed(after), reversed(shape), strict=False))


def _window(task: Task) -> tuple[int, ...]:
    weights = task.case.inputs[1] if task.operator == "Conv" else None
    return weights.shape[2:] if weights else _integers(task, "kernel_shape")


def _share_in_windows(task: Task) -> float:
    """A stride longer than the window steps over part of the input."""
    return math.prod(
        min(1, size / stride) for size, stride in zip(_window(task), _integers(task, "strides"), strict=False)
    )


def _suits_winograd(task: Task) -> bool:
    return task.operator == "Conv" and max(_window(task), default=1) > 1


def _integers(task: Task, attribute: str) -> tuple[int, ...]:
    value = task.case.attributes.get(attribute, ())
    return tuple(map(int, value)) if isinstance(value, tuple) else ()
