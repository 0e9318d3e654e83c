"""Converts a task to fp16: its float tensors, the values that they take, and its tolerance.

The graph stays in float32, with its constants rounded. So the reference computes in float32 from the rounded inputs.
"""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import onnx
from onnx import numpy_helper

from mkb.tasks.cases import layers
from mkb.tasks.elements import LARGEST_HALF, Array
from mkb.tasks.half_tolerance import for_uneven_answers, half_tolerance
from mkb.tasks.inputs import Draw, grid, inputs_for
from mkb.tasks.reference import Reference
from mkb.tasks.task import Case, Constant, Distribution, Ports, Task, Tensor, Variable
from mkb.tasks.traits import traits_of
from mkb.tasks.untrusted import reads_onnx

_SMALLEST_NORMAL = 2**-14
_LARGEST_ANSWER = LARGEST_HALF / 2  # Leaves room for the draws that were not tried.
_LIMITS = [2.0**power for power in range(15, -1, -1)]

T = TypeVar("T", bound=Tensor)
P = TypeVar("P", bound=Ports)


@reads_onnx
def in_halves(task: Task) -> Task:
    case, *others = (_case(task.operator, each) for each in (task.case, *task.other_cases))
    return task.model_copy(update={"case": case, "other_cases": tuple(others), "stated_hash": task.hash})


def with_half_tensors(ports: P) -> P:
    inputs, outputs = (tuple(tensor and _tensor(tensor) for tensor in side) for side in (ports.inputs, ports.outputs))
    return ports.model_copy(update={"inputs": inputs, "outputs": outputs})


def _case(operator: str, case: Case) -> Case:
    model = onnx.load_from_string(case.onnx)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            rounded = _rounded(numpy_helper.to_array(tensor)).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(rounded, tensor.name))
    halved = with_half_tensors(case).model_copy(
        update={
            "onnx": model.SerializeToString(deterministic=True),
            "tolerance": half_tolerance(layers(onnx.shape_inference.infer_shapes(model, data_prop=True).graph)),
        }
    )
    reference, data = Reference(halved.onnx, halved.variables), traits_of(operator, case).data
    for edge in range(case.edge_count + 1):
        halved = _with_answers_in_range(halved, edge, reference, data)
    if not case.nodes:
        return halved
    answers = reference.outputs(inputs_for(halved, Draw(0)))
    return halved.model_copy(update={"tolerance": for_uneven_answers(halved.tolerance, answers)})


def _tensor(tensor: T) -> T:
    if not tensor.is_float:
        return tensor
    changes: dict[str, object] = {"dtype": "float16"}
    if isinstance(tensor, Constant):
        changes |= {"data": _rounded(tensor.unpack(tensor.data)).tobytes(), "origin": None}
    if isinstance(tensor, Variable):
        ordinary, *edges = (_within(tensor, each, LARGEST_HALF) for each in (tensor.ordinary, *tensor.edges))
        changes |= {"ordinary": ordinary, "edges": tuple(edges)}
    return tensor.model_copy(update=changes)


def _rounded(values: Array) -> Array:
    """Returns the nearest halves. A finite value stays finite."""
    return np.where(np.isfinite(values), np.clip(values, -LARGEST_HALF, LARGEST_HALF), values).astype(np.float16)


def _with_answers_in_range(case: Case, edge: int, reference: Reference, data: Sequence[int] | None) -> Case:
    """Returns the case with one set of values halved until the answers fit a half, or unchanged if they never do."""
    tried = None
    for limit in (LARGEST_HALF, *_LIMITS):
        inputs = tuple(
            _limited(tensor, edge, limit)
            if isinstance(tensor, Variable) and (data is None or place in data)
            else tensor
            for place, tensor in enumerate(case.inputs)
        )
        if inputs == tried:
            continue
        tried, narrower = inputs, case.model_copy(update={"inputs": inputs})
        answers = reference.outputs(inputs_for(narrower, Draw(0, edge)))
        floats = (np.abs(answer[np.isfinite(answer)]) for answer in answers if answer.dtype.kind == "f")
        if all(sizes.max(initial=0) <= _LARGEST_ANSWER for sizes in floats):
            return narrower
    return case


def _limited(tensor: Variable, edge: int, limit: float) -> Variable:
    sets = [tensor.ordinary, *tensor.edges]
    if tensor.is_float and edge < len(sets):
        sets[edge] = _within(tensor, sets[edge], limit)
    return tensor.model_copy(update={"ordinary": sets[0], "edges": tuple(sets[1:])})


def _within(tensor: Variable, values: Distribution, limit: float) -> Distribution:
    """Returns values that halves can hold, none beyond `limit`. A range shrinks by a power of two, with its step."""
    largest = max(abs(values.low), abs(values.high))
    scale = 2.0 ** -math.ceil(math.log2(largest / limit)) if largest > limit else 1
    low, high = values.low * scale, values.high * scale
    if not values.step:
        low, high = sorted((_inward(low, high), _inward(high, low)))
    listed = (_listed(value, limit) for value in values.values)
    changed = values.model_copy(
        update={"low": low, "high": high, "step": values.step and values.step * scale, "values": tuple(listed)}
    )
    return changed if _stay_distinct(tensor, changed) else changed.model_copy(update={"distinct_along": None})


def _inward(end: float, other_end: float) -> float:
    """Returns the nearest half that is inside the range, so that no draw is rounded out of it."""
    half = np.float16(_clear_of_zero(end))
    outside = (float(half) - end) * (other_end - end) < 0
    return float(np.nextafter(half, np.float16(math.copysign(math.inf, other_end - end))) if outside else half)


def _listed(value: float, limit: float) -> float:
    return float(np.float16(_clear_of_zero(min(max(value, -limit), limit)))) if math.isfinite(value) else value


def _clear_of_zero(value: float) -> float:
    """Keeps a tiny value from becoming zero, which a logarithm or a divisor was stated to avoid."""
    return math.copysign(max(abs(value), _SMALLEST_NORMAL), value) if value else value


def _stay_distinct(tensor: Variable, values: Distribution) -> bool:
    if values.distinct_along is None:
        return True
    spec = grid(tensor, values)
    return bool(np.diff((spec.low + np.arange(spec.levels) * spec.step).astype(np.float16)).all())
