"""Applies the limit on operations to PyTorch, whose exporter runs a model before there is any ONNX to count."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from mkb.tasks.operations import Layer, check_operations, operations


class OperationLimit(TorchDispatchMode):  # type: ignore[misc]
    """Raises MkbError in place of running an operator beyond the limit, which is on their sum if they are `fused`."""

    def __init__(self, *, fused: bool) -> None:
        super().__init__()
        self._fused, self._count = fused, 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Nothing is compiled here, and skipping the compiler would import it, which takes seconds.

    def __torch_dispatch__(
        self, function: Any, _: object, arguments: Sequence[Any] = (), options: Mapping[str, Any] | None = None
    ) -> Any:
        count = sum(map(operations, _layers(function, arguments, options or {})))
        self._count = self._count + count if self._fused else count
        check_operations(self._count)
        return function(*arguments, **(options or {}))


def _layers(function: Any, arguments: Sequence[Any], options: Mapping[str, Any]) -> list[Layer]:
    """Returns the ONNX layers that do the work of one of PyTorch's costly operators."""
    shapes = [tuple(each.shape) for each in arguments if torch.is_tensor(each)]

    def written() -> int:
        result = function(*(each.to("meta") if torch.is_tensor(each) else each for each in arguments), **options)
        return int((result[0] if isinstance(result, tuple) else result).numel())

    match name := function.overloadpacket.__name__:
        case "convolution" | "_convolution":
            return [Layer("ConvTranspose" if arguments[6] else "Conv", shapes, written(), {"group": arguments[8]})]
        case "mm" | "bmm" | "addmm" | "baddbmm":
            left, right = shapes[-2:]
            return [Layer("MatMul", (left, right), torch.Size(left[:-1]).numel() * right[-1])]
        case "max_pool2d_with_indices" | "max_pool3d_with_indices" | "avg_pool2d" | "avg_pool3d":
            window = tuple(arguments[1]) * (1 if arguments[1][1:] else 2 if "2d" in name else 3)
            return [Layer("MaxPool", shapes, written(), {"kernel_shape": window})]
        case "_scaled_dot_product_flash_attention_for_cpu":
            query, key = shapes[:2]
            return 2 * [Layer("MatMul", (query, key[:-3:-1]), torch.Size(query[:-1]).numel() * key[-2])]
        case "mkldnn_rnn_layer":
            return [Layer("LSTM", shapes, 0)]
    return []
