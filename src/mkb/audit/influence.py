"""Checks that a kernel has to read every input, and to compute every node."""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mkb.audit.case import AuditedCase
from mkb.audit.probe import Probe
from mkb.errors import MkbError
from mkb.tasks.cases import static_shape
from mkb.tasks.elements import Array
from mkb.tasks.inputs import sample
from mkb.tasks.reference import Reference, agree
from mkb.tasks.task import Constant, Distribution, Variable

_NUDGE = Distribution(low=0.25, high=0.75)
_LEAST_MASK = 1e4
_LARGEST_EPSILON = 1e-3  # A norm adds such a number only to keep clear of zero, so skipping it is no shortcut.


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
    nudge = sample(constant, _NUDGE, key=0)
    # A mask's huge values would still be huge after a nudge, so they are replaced.
    changed = np.where(np.abs(values) < _LEAST_MASK, values + (np.abs(values) + 1) * nudge, nudge).astype(np.float32)
    model = onnx.load_from_string(audited.case.onnx)
    initializer = next(tensor for tensor in model.graph.initializer if tensor.name == constant.name)
    initializer.CopyFrom(numpy_helper.from_array(changed, constant.name))
    try:
        reference = Reference(model.SerializeToString(), audited.case.variables)
        return _any_rejected(audited, (reference.outputs(example.inputs) for example in audited.ordinary))
    except MkbError:  # Some constants, such as Resize's scales, cannot change without breaking the shapes.
        return True


def each_node(audited: AuditedCase) -> Probe:
    """Checks that an answer fails if it skips a node, such as an activation, a bias, a mask or a residual."""
    model = onnx.load_from_string(audited.case.onnx)
    for place, source in _shortcuts(model):
        shorter = copy.deepcopy(model)
        node = shorter.graph.node[place]
        node.CopyFrom(helper.make_node("Identity", [source], node.output))
        reference = Reference(shorter.SerializeToString(), audited.case.variables)
        if _any_rejected(audited, (reference.outputs(example.inputs) for example in audited.ordinary)):
            continue
        first = audited.ordinary[0]
        if not all(map(agree, reference.outputs(first.inputs), first.answer)):  # Otherwise the node has no work to do.
            skipped = audited.case.nodes[place]
            return Probe.of(f"{source} passes in place of `{skipped}`; choose values on which that node matters more")
    return Probe.of(None)


def _shortcuts(model: onnx.ModelProto) -> Iterator[tuple[int, str]]:
    """Yields each node's position, with each of its varying inputs that has the type and the shape of its output."""
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    values = (*graph.input, *graph.value_info, *graph.output)
    types = {value.name: value.type for value in values if static_shape(value) is not None}
    scalars = (tensor for tensor in graph.initializer if math.prod(tensor.dims) == 1)
    epsilons = {tensor.name for tensor in scalars if 0 < numpy_helper.to_array(tensor).item() <= _LARGEST_EPSILON}
    varying = {value.name for value in graph.input}
    for place, node in enumerate(graph.node):
        if sources := [name for name in dict.fromkeys(node.input) if name in varying]:
            varying.update(node.output)
        is_guard = node.op_type == "Add" and epsilons.intersection(node.input)
        if len(node.output) == 1 and node.output[0] in types and not is_guard:
            yield from ((place, name) for name in sources if types.get(name) == types[node.output[0]])


def _any_rejected(audited: AuditedCase, answers: Iterable[Sequence[Array]]) -> bool:
    return any(
        not audited.accepts(example, index, output)
        for example, answer in zip(audited.ordinary, answers, strict=True)
        for index, output in enumerate(answer)
    )
