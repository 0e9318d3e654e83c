"""Computes a quantized layer as an integer kernel does, to put its tolerance to the test from both sides."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.reference import ReferenceEvaluator

from mkb.audit.opinions import NoOpinion, Opinion
from mkb.graphs.quantized import Grid, QuantizedLayer, only_layer
from mkb.tasks.elements import Array
from mkb.tasks.quantization import SYMMETRIC_LEVELS
from mkb.tasks.task import Case

Rounding = Callable[[Array], Array]


def to_nearest(values: Array) -> Array:
    """Rounds ties away from zero, as many kernels do and the reference does not."""
    return np.asarray(np.trunc(values + np.copysign(0.5, values)))


def in_integers(case: Case, rounding: Rounding = to_nearest) -> Opinion:
    """Returns the opinion of an integer kernel. Raises NoOpinion if the graph is not one quantized layer."""
    if not (layer := only_layer(onnx.load_from_string(case.onnx))):
        raise NoOpinion("the graph is not one quantized layer")
    return Opinion(case, partial(_outputs, layer, rounding), np.float32)


def _outputs(layer: QuantizedLayer, rounding: Rounding, feeds: dict[str, Any]) -> list[Array]:
    x = feeds[layer.input]
    return [_requantized(layer, *layer.grids, x, rounding) if layer.grids else _rounded_by_row(layer, x, rounding)]


def _requantized(layer: QuantizedLayer, source: Grid, result: Grid, x: Array, rounding: Rounding) -> Array:
    weights, levels = layer.weights, x.astype(np.float64) - source.zero  # A float64 holds every sum exactly.
    centred = (weights.values.T - weights.zeros[:, 0].astype(np.float64)).T
    if layer.core.op_type == "Conv":
        node = helper.make_node("Conv", ["x", "w"], ["y"])
        node.attribute.extend(layer.core.attribute)
        sums = np.moveaxis(ReferenceEvaluator(node).run(None, {"x": levels, "w": centred})[0], 1, -1)  # type: ignore[index]
    else:
        sums = levels @ centred.T
    multipliers = weights.scales[:, 0] * np.float32(source.scale / result.scale)
    steps = sums.astype(np.float32) * multipliers + layer.bias / np.float32(result.scale)
    limits = np.iinfo(result.dtype)
    y = np.clip(rounding(np.clip(steps, *np.divide(layer.bounds, result.scale))) + result.zero, limits.min, limits.max)
    return np.asarray(np.moveaxis(y, -1, 1) if layer.core.op_type == "Conv" else y)


def _rounded_by_row(layer: QuantizedLayer, x: Array, rounding: Rounding) -> Array:
    weights, largest = layer.weights, np.abs(x).max(-1, keepdims=True)
    step = np.where(largest > 0, largest / SYMMETRIC_LEVELS, 1)
    levels, total = rounding(x / step).astype(np.float64), np.zeros(1, np.float32)
    for number in range(weights.scales.shape[1]):
        block = slice(number * weights.block, (number + 1) * weights.block)
        sums = levels[..., block] @ (weights.values[:, block].T - weights.zeros[:, number].astype(np.float64))
        total = total + sums.astype(np.float32) * weights.scales[:, number]
    return np.asarray(total * step + layer.bias)
