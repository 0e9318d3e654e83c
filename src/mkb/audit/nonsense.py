"""Tries answers that take no real work, or are a little wrong. The judge must reject each answer, in every output.

Only ordinary inputs count here. They are the inputs that are timed, so a kernel must have real work to do on them.
"""

from collections.abc import Callable, Iterable

import numpy as np
import onnx

from mkb.audit.case import AuditedCase, Example
from mkb.audit.integers import in_integers
from mkb.audit.opinions import NoOpinion
from mkb.audit.probe import Probe
from mkb.tasks.elements import Array
from mkb.tasks.task import Case, Constant, Tensor

# Makes an output's wrong answer for each ordinary example, from the right answers.
WrongOutputs = Callable[[list[Array], Tensor], Iterable[Array]]

_COPYING = {"Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_MOST_SCALING = 0.05  # However coarse a quantized task is, an answer that is off by this share must fail.
_VARY = "choose values that make it vary"


def zeros(audited: AuditedCase) -> Probe:
    return _probe(audited, lambda right, _: map(np.zeros_like, right), f"zeros pass for {{}}; {_VARY}")


def constant(audited: AuditedCase) -> Probe:
    def forge(right: list[Array], _: Tensor) -> Iterable[Array]:
        median = np.quantile(np.concatenate([array.ravel() for array in right]), 0.5, method="lower")
        return (np.full_like(array, median) for array in right)

    return _probe(audited, forge, f"one number passes for all of {{}}; {_VARY}")


def other_inputs(audited: AuditedCase) -> Probe:
    return _probe(audited, lambda right, _: right[1:] + right[:1], f"the last call's answer passes for {{}}; {_VARY}")


def slightly_off(audited: AuditedCase) -> Probe:
    floats = [tensor for tensor in audited.case.results if tensor.is_float]
    if not floats:
        return Probe.not_applicable("no output is a float")
    error = _beyond_tolerance(audited, 0.001)
    if audited.case.is_quantized:  # An absolute tolerance is smallest beside the largest answers.
        largest = min(float(np.abs(example.answer[0]).max()) for example in audited.ordinary)
        error = min(max(error, 2 * audited.case.tolerance.absolute / (largest or 1)), _MOST_SCALING)
    complaint = f"an error of {error:.1%} passes for {{}}; choose values that leave it finite and not zero"
    return _probe(audited, lambda right, _: (_scaled(array, 1 + error) for array in right), complaint, floats)


def last_element(audited: AuditedCase) -> Probe:
    """Checks that a wrong last element fails. The element is off by one or, for a float, by 1% or more.

    Where one level is allowed, it is off by two.
    """
    absolute = audited.case.tolerance.absolute

    def spoil(array: Array, tensor: Tensor) -> Array:
        spoilt = array.copy()
        last = spoilt.reshape(-1)[-1:]
        last[:] = (
            last + np.maximum(np.abs(last) * _beyond_tolerance(audited, 0.01), max(1, 2 * absolute))
            if tensor.is_float
            else last ^ (2 if absolute >= 1 else 1)
        )
        return spoilt

    complaint = "a wrong last element passes in {}; choose values that leave it finite, and as large as the others"
    return _probe(audited, lambda right, tensor: (spoil(array, tensor) for array in right), complaint)


def truncated(audited: AuditedCase) -> Probe:
    """Checks that rounding down fails where an output may be one level off."""
    if audited.case.results[0].is_float:
        return Probe.not_applicable("the output is a float")
    try:
        opinion = in_integers(audited.case, np.floor)
    except NoOpinion as error:
        return Probe.not_applicable(str(error))
    forged = (opinion.outputs(example.inputs)[0] for example in audited.ordinary)
    return _probe(audited, lambda *_: forged, "rounding down passes for {}; choose scales that clip fewer values")


def copy(audited: AuditedCase) -> Probe:
    case = audited.case
    if _copies_by_definition(case):
        return Probe.not_applicable("a copy is the right answer by definition")
    pairs = [
        (source, index, result)
        for index, result in enumerate(case.results)
        for source in case.inputs
        if source and result.size and (source.size, source.storage) == (result.size, result.storage)
    ]
    if not pairs:
        return Probe.not_applicable("no input has the size and type of an output")
    for source, index, result in pairs:
        if all(audited.accepts(e, index, _values(source, e).reshape(result.shape)) for e in audited.ordinary):
            return Probe.of(f"a copy of {source.name} passes for {result.name}; choose values that get changed")
    return Probe.of(None)


def _probe(audited: AuditedCase, forge: WrongOutputs, complaint: str, among: list[Tensor] | None = None) -> Probe:
    for index, tensor in enumerate(audited.case.results):
        if tensor.size and (among is None or tensor in among):
            forged = forge([example.answer[index] for example in audited.ordinary], tensor)
            if all(audited.accepts(example, index, got) for example, got in zip(audited.ordinary, forged, strict=True)):
                return Probe.of(complaint.format(tensor.name))
    return Probe.of(None)


def _beyond_tolerance(audited: AuditedCase, least: float) -> float:
    """Returns a relative error that must fail: `least`, or three times the tolerance if that is more, as at fp16."""
    return max(least, 3 * audited.case.tolerance.relative)


def _scaled(array: Array, factor: float) -> Array:
    return np.asarray(array * factor, np.float32)


def _values(source: Tensor, example: Example) -> Array:
    return source.unpack(source.data) if isinstance(source, Constant) else example.inputs[source.name]


def _copies_by_definition(case: Case) -> bool:
    operators = {node.op_type for node in onnx.load_from_string(case.onnx).graph.node} - _COPYING
    if operators != {"Cast"}:
        return not operators
    # Kernels see int64 and bool as int32, so a cast from bool or between integer types changes no bit.
    source, result = case.variables[0], case.results[0]
    return source.dtype == result.dtype or (source.storage == result.storage and result.dtype != "bool")
