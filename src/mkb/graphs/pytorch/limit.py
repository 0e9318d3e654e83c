"""Applies the limit on operations to PyTorch, whose exporter runs a model before there is any ONNX to count."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from mkb.errors import MkbError
from mkb.system.child import ChildDied, call_in_fork
from mkb.tasks.operations import Layer, check_operations, operations
from mkb.tasks.task import Shape


def check_forward(forward: Callable[[], object], *, fused: bool) -> None:
    """Checks a forward pass against the limit, and raises MkbError if it is over.

    Other failures are left for the export to report.

    The exporter's tracer does not work under a dispatch mode, so this is a separate pass, in a fork that changes no
    state.
    """

    def refusal() -> str | None:
        torch.backends.mha.set_fastpath_enabled(False)  # The fast path would hide the matrix products.
        try:
            with torch.no_grad(), _OperationLimit(fused=fused):
                forward()
        except MkbError as error:
            return error.message
        return None

    with suppress(ChildDied):
        if message := call_in_fork(refusal):
            raise MkbError("bad_task", message)


class _OperationLimit(TorchDispatchMode):  # type: ignore[misc]
    """A dispatch mode that raises MkbError in place of running an operator beyond the limit.

    If the operators are `fused`, the limit is on their sum.
    """

    def __init__(self, *, fused: bool) -> None:
        super().__init__()
        self._fused, self._count = fused, 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Nothing is compiled here, and skipping the compiler would import it, which takes seconds.

    def __torch_dispatch__(
        self, function: Any, _: object, arguments: Sequence[Any] = (), options: Mapping[str, Any] | None = None
    ) -> Any:
        count = sum(map(operations, _layers(function, arguments)))
        self._count = self._count + count if self._fused else count
        check_operations(self._count)
        return function(*arguments, **(options or {}))


def _layers(function: Any, arguments: Sequence[Any]) -> list[Layer]:
    """Returns the ONNX layers that do the work of one of PyTorch's costly operators."""
    shapes = [tuple(each.shape) for each in arguments if torch.is_tensor(each)]

    match name := function.overloadpacket.__name__:
        case "convolution" | "_convolution":
            x, weights = shapes[:2]
            written = x[0] * weights[0] * _positions(x, weights[2:], *arguments[3:6])
            return [Layer("ConvTranspose" if arguments[6] else "Conv", shapes, written, {"group": arguments[8]})]
        case "mm" | "bmm" | "addmm" | "baddbmm":
            left, right = shapes[-2:]
            return [Layer("MatMul", (left, right), torch.Size(left[:-1]).numel() * right[-1])]
        case "max_pool2d_with_indices" | "max_pool3d_with_indices" | "avg_pool2d" | "avg_pool3d":
            window = _each_axis(arguments[1], 2 if "2d" in name else 3)
            strides, pads, dilations = (*arguments[2:5], (), (), ())[:3]
            places = _positions(
                shapes[0], window, strides or window, pads or [0], (dilations if "max" in name else ()) or [1]
            )
            return [Layer("MaxPool", shapes, math.prod(shapes[0][: -len(window)]) * places, {"kernel_shape": window})]
        case "_scaled_dot_product_flash_attention_for_cpu":
            query, key = shapes[:2]
            return 2 * [Layer("MatMul", (query, key[:-3:-1]), torch.Size(query[:-1]).numel() * key[-2])]
        case "mkldnn_rnn_layer":
            return [Layer("LSTM", shapes, 0)]
    return []


def _positions(x: Shape, window: Shape, *settings: Sequence[int]) -> int:
    """Returns how many places a window takes in one channel, given its strides, pads and dilations."""
    axes = zip(x[-len(window) :], window, *(_each_axis(each, len(window)) for each in settings), strict=True)
    return int(math.prod((size + 2 * pad - gap * (span - 1) - 1) // step + 1 for size, span, step, pad, gap in axes))


def _each_axis(values: Sequence[int], rank: int) -> Shape:
    return tuple(values) * (rank if len(values) == 1 else 1)
