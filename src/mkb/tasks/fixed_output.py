"""Refuses a task whose output never varies, since a kernel that computes nothing would be correct and very fast."""

import numpy as np
import onnx
from onnx import helper

from mkb.errors import MkbError
from mkb.tasks.cases import count_operations
from mkb.tasks.elements import Array
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.operations import MAX_OPERATIONS
from mkb.tasks.reference import Reference, Session, agree
from mkb.tasks.task import Case

# A small output, such as one boolean, can repeat by chance. So a task gets as many draws as about a second allows.
_FEWEST_DRAWS, _MOST_DRAWS = 2, 256
_BUDGET = MAX_OPERATIONS // 4
_DRAWING = 1000  # What one element of an input costs, in operations.


def check_varies(case: Case) -> None:
    """Checks that some two draws, of ordinary or edge values, give outputs that differ by more than rounding.

    Raises MkbError if no two draws do.
    """
    reference = Reference(case.onnx, case.variables)
    first = reference.outputs(inputs_for(case, Draw(0)))

    def differs(draw: Draw) -> bool:
        return not all(map(agree, reference.outputs(inputs_for(case, draw)), first))

    if differs(Draw(1)):
        return
    model = onnx.ModelProto.FromString(case.onnx)
    cost = count_operations(onnx.shape_inference.infer_shapes(model, data_prop=True).graph, case.variables)
    cost += _DRAWING * (1 + sum(tensor.size for tensor in (*case.variables, *case.results)))
    edges = range(case.edge_count + 1)
    keys = range(2, 2 + min(max(_BUDGET // cost // len(edges), _FEWEST_DRAWS), _MOST_DRAWS))
    if not any(differs(Draw(key, edge)) for key in keys for edge in edges):
        raise MkbError(
            "bad_task",
            f"the output never varies{_value(first)}, so a kernel that computes nothing would pass: "
            f"{_cause(case, model)}; change that operator, its attributes, or its inputs' shapes or values",
        )


def _value(outputs: list[Array]) -> str:
    values = np.unique(np.concatenate([output.ravel() for output in outputs]))
    return f" (it is always {values[0] + 0:g})" if values.size == 1 else ""


def _cause(case: Case, model: onnx.ModelProto) -> str:
    """Returns why the output never varies, by naming the last node with a varying input and no varying output."""
    nodes = model.graph.node
    names = [name for node in nodes for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session = Session(model.SerializeToString())

    def tensors(key: int) -> dict[str, Array]:
        inputs = inputs_for(case, Draw(key))
        feeds = {tensor.name: inputs[tensor.name].astype(tensor.dtype) for tensor in case.variables}
        return feeds | dict(zip(names, session.run(feeds), strict=True))

    one, other = tensors(0), tensors(1)
    varying = {name for name in one if isinstance(one[name], np.ndarray) and not agree(one[name], other[name])}
    for node in reversed(nodes):
        if (read := [name for name in node.input if name in varying]) and varying.isdisjoint(node.output):
            operands = " and ".join(f"'{name}' {list(one[name].shape)}" for name in dict.fromkeys(read))
            return f"{node.op_type} gives the same result for all the values of {operands} that were drawn"
    return "its inputs are empty, or vary by no more than rounding"
