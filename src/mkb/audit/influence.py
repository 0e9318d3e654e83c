"""Checks that a kernel has to read every input."""

from collections.abc import Iterable, Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from mkb.audit.case import AuditedCase
from mkb.audit.probe import Probe
from mkb.errors import MkbError
from mkb.tasks.elements import Array
from mkb.tasks.inputs import sample
from mkb.tasks.reference import Reference
from mkb.tasks.task import Constant, Distribution, Variable

_NUDGE = Distribution(low=0.25, high=0.75)


def each_input(audited: AuditedCase) -> Probe:
    """Checks that changing any one input changes the answer.

    Constant integers are left alone. They are axes and sizes, so changing them would make another task.
    """
    tensors = {tensor.name: tensor for tensor in audited.case.inputs if tensor and tensor.size}
    idle = [
        name
        for name, tensor in tensors.items()
        if not (
            _variable_matters(audited, tensor) if isinstance(tensor, Variable) else _constant_matters(audited, tensor)
        )
    ]
    return Probe.of(
        f"changing {', '.join(idle)} leaves the answer as it was; change the values, or leave that input out"
        if idle
        else None
    )


def _variable_matters(audited: AuditedCase, variable: Variable) -> bool:
    """Returns whether an answer changes when each example takes this one input from the next example."""
    swapped = (
        {**example.inputs, variable.name: donor.inputs[variable.name]}
        for example, donor in zip(audited.ordinary, audited.ordinary[1:] + audited.ordinary[:1], strict=True)
    )
    return _any_rejected(audited, map(audited.reference.outputs, swapped))


def _constant_matters(audited: AuditedCase, constant: Constant) -> bool:
    if not constant.is_float:
        return True
    values = constant.unpack(constant.data)
    nudged = np.asarray(values + (np.abs(values) + 1) * sample(constant, _NUDGE, key=0), np.float32)
    model = onnx.load_from_string(audited.case.onnx)
    initializer = next(tensor for tensor in model.graph.initializer if tensor.name == constant.name)
    initializer.CopyFrom(numpy_helper.from_array(nudged, constant.name))
    try:
        reference = Reference(model.SerializeToString(), audited.case.variables)
        return _any_rejected(audited, (reference.outputs(example.inputs) for example in audited.ordinary))
    except MkbError:  # Some constants, such as Resize's scales, cannot change without breaking the shapes.
        return True


def _any_rejected(audited: AuditedCase, answers: Iterable[Sequence[Array]]) -> bool:
    return any(
        not audited.accepts(example, index, output)
        for example, answer in zip(audited.ordinary, answers, strict=True)
        for index, output in enumerate(answer)
    )
