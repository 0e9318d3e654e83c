"""Decides whether rounding could change the answer to a hidden draw.

The draws are shaped to be well conditioned, but a user's graph can amplify any error. No author has checked a hidden
draw, so such a draw is our fault and must not become a verdict.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mkb.errors import MkbError
from mkb.judge.compare import wrong_elements
from mkb.tasks.elements import Array
from mkb.tasks.hidden import HiddenDraw
from mkb.tasks.inputs import keys, sample
from mkb.tasks.reference import Reference
from mkb.tasks.task import Case, Distribution, Tensor
from mkb.tasks.tolerance import Tolerance

# About what a sum of a thousand terms loses to rounding.
_ERROR = Distribution(low=1 - 2**-19, high=1 + 2**-19)
_TRIALS = 3


def counts(hidden: HiddenDraw, case: Case, reference: Reference, scales: Sequence[float]) -> bool:
    """Returns whether a hidden draw has an answer that a kernel can be held to."""
    try:
        return not _ill_conditioned(hidden, hidden.inputs(case), reference, scales, case.tolerance)
    except MkbError:  # ONNX Runtime refuses these values.
        return False


def _ill_conditioned(
    hidden: HiddenDraw, inputs: Mapping[str, Array], reference: Reference, scales: Sequence[float], tolerance: Tolerance
) -> bool:
    """Returns whether the reference overflows, or leaves the tolerance once the inputs carry a rounding error."""
    wanted = reference.outputs(inputs)
    if not hidden.accumulated:
        return False
    if _finite(list(inputs.values())) and not _finite(wanted):
        return True
    for trial in range(_TRIALS):
        named = zip(hidden.accumulated, keys(trial, "errors", len(hidden.accumulated)), strict=True)
        moved = {name: _with_error(inputs[name], key) for name, key in named}
        answers = zip(reference.outputs({**inputs, **moved}), wanted, scales, strict=True)
        if any(wrong_elements(*answer, tolerance).any() for answer in answers):
            return True
    return False


def _finite(arrays: Sequence[Array]) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


def _with_error(values: Array, key: int) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(
            values * sample(Tensor(name="", dtype="float32", shape=values.shape), _ERROR, key), np.float32
        )
