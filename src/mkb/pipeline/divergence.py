"""Finds where stock MNN first departs from ONNX Runtime in a whole model.

A module gives any tensor that the converter has kept. So the search runs the very file that is wrong, and converts
nothing, which would change what is fused.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial

import numpy as np
import onnx
from onnx import helper

from mkb.engines.engine import KernelHost
from mkb.graphs.isolation import isolated, make_room_for
from mkb.graphs.network import analyse, reads
from mkb.graphs.trace import describe
from mkb.pipeline.models import ModelJob, ModelSample, ModelTiming
from mkb.pipeline.user_model import READING_SECONDS, UserModel, sample_of
from mkb.tasks.reference import Session
from mkb.tasks.task import MAX_OUTPUT_BYTES

_AT_ONCE = 24  # The tensors that one run compares.
_MOST_NAMED = 6

_Sources = Mapping[str, Sequence[str]]  # For each tensor in order, the tensors that its node reads.


def first_wrong_node(
    model: UserModel, job: ModelJob, host: KernelHost, time_model: Callable[[ModelJob], ModelTiming], allowed: float
) -> str | None:
    """Describes the first node whose result in `job.stock` is off by more than `allowed`, on the model's sample.

    Returns None if no such node is found.
    """
    network = analyse(onnx.load_from_string(model.content))
    makers = {name: node for node in network.live.values() for name in node.output if name}
    sources = {name: reads(node) for name, node in makers.items()}
    kept = {name for op in host.outline(job.stock).ops for name in op.outputs}
    changes = {"tuned": b"", "kernels": {}, "onnx": b"", "other_samples": (), "profile": False, "seconds": 0}

    suspects, wrong, error = [name for name in makers if name in kept], None, 0.0
    while suspects:
        chosen = suspects[:: -math.ceil(len(suspects) / _AT_ONCE)][::-1]
        sample, unfit = isolated(partial(_with_tensors, model, chosen), READING_SECONDS)
        errors = {}
        if sample.expected:
            run = time_model(job.model_copy(update=changes | {"sample": sample, "api": "module"})).stock
            if run.problem:
                break
            errors = dict(zip((tensor.name for tensor in sample.expected), run.output_errors, strict=True))
        if first := next((name for name in errors if errors[name] > allowed), None):
            wrong, error = first, errors[first]
        open_ones = _upstream([wrong] if wrong else makers, sources) - {wrong, *unfit}
        open_ones -= _upstream((name for name in errors if errors[name] <= allowed), sources)
        suspects = [name for name in suspects if name in open_ones]
    if not wrong:
        return None

    fused = _upstream([wrong], sources, until=kept - {wrong})
    others = [node.op_type for node in network.live.values() if node.output[0] in fused and wrong not in node.output]
    together = f", which MNN runs together with the {', '.join(others[-_MOST_NAMED:])} before it" if others else ""
    amount = f"off by {error:.1e}" if math.isfinite(error) else "not all finite, or of another size"
    return f"{describe(makers[wrong])}{together}: its values are {amount}"


def _upstream(names: Iterable[str], sources: _Sources, until: Collection[str] = ()) -> set[str]:
    """Returns the tensors with all that they are computed from, as far as `until`."""
    found = set(names)
    for name in reversed(list(sources)):
        if name in found:
            found.update(source for source in sources[name] if source not in until)
    return found


def _with_tensors(model: UserModel, names: Sequence[str]) -> tuple[ModelSample, set[str]]:
    """Returns a sample that expects as many of the tensors as a job can hold, and the tensors that none can.

    Only floats are compared, since MNN stores other inner tensors in ways of its own.
    """
    make_room_for(len(model.content))
    proto = onnx.load_from_string(model.content)
    known = {value.name for value in proto.graph.output}
    proto.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names if name not in known)
    inputs = model.given.samples
    floats = {
        name: array
        for name, array in zip(names, Session(proto.SerializeToString()).run(inputs, names), strict=True)
        if isinstance(array, np.ndarray) and array.dtype == np.float32 and 0 < array.nbytes <= MAX_OUTPUT_BYTES
    }
    unfit = set(names) - floats.keys()
    while sum(array.nbytes for array in floats.values()) > MAX_OUTPUT_BYTES:
        floats = dict(list(floats.items())[1::2])
    return sample_of(inputs, floats), unfit
