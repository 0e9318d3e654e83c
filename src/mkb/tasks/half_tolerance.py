"""Derives a task's tolerance at fp16 before any kernel is seen.

Errors are counted in roundings, each of which can move a half by 2^-11 of its size. Independent errors add up like the
steps of a random walk, so n of them come to a multiple of the square root of n.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from mkb.tasks.elements import Array
from mkb.tasks.operations import Layer, flops
from mkb.tasks.tolerance import Tolerance, typical_size

_ROUNDING = 2**-11
_SMALLEST_HALF = 2**-24

_NO_ARITHMETIC, _ONE_STEP, _SEVERAL_STEPS = 2, 4, 16
# A sum of more terms gets no more room. In halves it would stall, so it must be split or widened anyway.
MOST_TERMS = 1024
# A graph's errors are measured against this share of its largest answer, but no more than this many typical sizes.
_SHARE_OF_LARGEST, _MOST_TYPICAL_SIZES = 1 / 3, 4

_SELECTING = """Abs ArgMax ArgMin Ceil Clip Concat DepthToSpace Expand Flatten Floor Gather GatherElements GatherND
    GlobalMaxPool Identity Max MaxPool Min Neg OneHot Pad ReduceMax ReduceMin Relu Reshape Round Sign Slice SpaceToDepth
    Split Squeeze Tile TopK Transpose Trilu Unsqueeze Where"""
_ROUNDING_ONCE = "Add Cast Div LeakyRelu Mod Mul PRelu Reciprocal Sqrt Sub"
_PLAIN_SUMS = ("ReduceL1", "ReduceL2", "ReduceLogSumExp", "ReduceMean", "ReduceSum", "ReduceSumSquare")
_ROUNDINGS = dict.fromkeys(_SELECTING.split(), _NO_ARITHMETIC) | dict.fromkeys(_ROUNDING_ONCE.split(), _ONE_STEP)


def half_tolerance(graph: Iterable[Layer]) -> Tolerance:
    roundings = math.hypot(*map(_roundings, graph)) or _SEVERAL_STEPS
    return Tolerance(relative=float(f"{roundings * _ROUNDING:.3g}"), absolute=_SMALLEST_HALF)


def for_uneven_answers(tolerance: Tolerance, answers: Sequence[Array]) -> Tolerance:
    """Returns a graph's tolerance, given its answers to one ordinary draw.

    A sum's error follows the size of its terms. An activation presses half of the sums towards zero, and a softmax
    makes a few rows much larger than the rest, so an output's typical size understates the terms behind it.
    """
    extra = min((_beyond_typical(answer) for answer in answers if answer.dtype.kind == "f"), default=0)
    # Two digits, so that the last bits of an answer, which differ between machines, seldom reach the tolerance.
    return tolerance.model_copy(update={"absolute": max(float(f"{tolerance.relative * extra:.2g}"), _SMALLEST_HALF)})


def _beyond_typical(answer: Array) -> float:
    typical, largest = typical_size([answer]), float(np.abs(answer[np.isfinite(answer)]).max(initial=0))
    return min(largest * _SHARE_OF_LARGEST, typical * _MOST_TYPICAL_SIZES) - typical


def _roundings(layer: Layer) -> float:
    if layer.operator in _ROUNDINGS:
        return _ROUNDINGS[layer.operator]
    terms = _terms(layer)
    roundings = _SEVERAL_STEPS + 2 * math.sqrt(min(terms, MOST_TERMS))
    if terms and layer.operator in _PLAIN_SUMS:
        # Sums of n positive terms differ by only about 1 / sqrt(n) of their size, and the tolerance must tell them
        # apart. So a long sum has to be kept in float32.
        spread = 1 / math.sqrt(terms) / (math.log(terms + 2) if layer.operator == "ReduceLogSumExp" else 1)
        return min(roundings, max(1, spread / 4 / _ROUNDING))
    return roundings


def _terms(layer: Layer) -> float:
    """Returns the length of the sums behind one element of the output, or 0 if there are none."""
    if not layer.inputs or not layer.written:
        return 0
    shape, axis = layer.inputs[0], int(layer.number("axis", -1))
    match layer.operator:
        case "RNN" | "GRU" | "LSTM":
            return layer.inputs[1][-1] + layer.inputs[2][-1]
        case "AveragePool" | "LpPool":
            return math.prod(layer.integers("kernel_shape"))
        case "Softmax" | "LogSoftmax":
            return shape[axis]
        case "LayerNormalization" | "RMSNormalization":
            return math.prod(shape[axis:])
        case "InstanceNormalization":
            return math.prod(shape[2:])
        case "GroupNormalization":
            return math.prod(shape[1:]) / layer.number("num_groups", 1)
        case "CumSum":  # Its axis is an input, so this takes the longest.
            return max(shape, default=0)
        case "STFT":
            return math.prod(layer.inputs[2]) if layer.inputs[2:] and layer.inputs[2] else shape[1]
        case "RoiAlign":  # Each sample has four neighbours.
            return 4 * max(layer.number("sampling_ratio", 0), 2) ** 2
    if products := flops(layer):
        return products / 2 / layer.written
    reduces = layer.operator.startswith(("Reduce", "Global")) or layer.operator in ("Det", "Einsum")
    return math.prod(shape) / layer.written if reduces else 0
