"""Checks a Task that a client sent as JSON. The farm trusts the Task only if its own ONNX gives the same cases."""

from functools import partial

from pydantic import ValidationError

from mkb.errors import MkbError
from mkb.graphs.isolation import isolated
from mkb.graphs.reading import parse_model
from mkb.tasks.cases import make_case
from mkb.tasks.fixed_output import check_varies
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.reference import Reference
from mkb.tasks.task import Case, Constant, Task
from mkb.tasks.yaml.task_file import TASK_ID

_MAX_SHAPES = 32
_MAX_EDGES = 32


def task_from_json(data: bytes) -> Task:
    return isolated(partial(_task, data))


def check_name(name: str) -> None:
    if not TASK_ID.fullmatch(name):
        raise MkbError("bad_task", "a task's name has up to 80 letters, digits, hyphens and underscores")


def _task(data: bytes) -> Task:
    try:
        task = Task.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise MkbError(
            "bad_task",
            f"this is not a Task as JSON ({'.'.join(map(str, first['loc']))} {first['msg']}); "
            "send an ONNX file as application/octet-stream",
        ) from None
    check_name(task.id)
    if not all(text.isprintable() and len(text) <= 1000 for text in (task.operator, task.category)):
        raise MkbError("bad_task", "a task's operator and category are printable text of up to 1000 characters")
    if len(task.other_cases) > _MAX_SHAPES:
        raise MkbError("bad_task", f"a farm takes up to {_MAX_SHAPES} other shapes for a task; leave some out")
    for case in (task.case, *task.other_cases):
        _check(case)
    check_varies(task.case)
    return task


def _check(case: Case) -> None:
    graph = parse_model(case.onnx).graph
    variables = {variable.name: variable for variable in case.variables}
    rebuilt = variables.keys() == {value.name for value in graph.input} and make_case(
        graph.node,
        [variables[value.name] for value in graph.input],
        graph.initializer,
        [value.name for value in graph.output],
        lambda tensor: (variables[tensor.name].ordinary, *variables[tensor.name].edges),
        {tensor.name: tensor.origin for tensor in case.inputs if isinstance(tensor, Constant) and tensor.origin},
    )
    # The cases are compared as JSON, in which a NaN equals itself.
    if not rebuilt or rebuilt.model_dump_json() != case.model_dump_json():
        raise MkbError("bad_task", "the task does not agree with its own ONNX; load it with the farm's release of mkb")
    if case.edge_count > _MAX_EDGES:
        raise MkbError("bad_task", f"a farm takes up to {_MAX_EDGES} sets of edge values; leave some out")
    reference = Reference(case.onnx, case.variables)
    for edge in range(case.edge_count):
        reference.outputs(inputs_for(case, Draw(0, edge + 1)))
