"""What the host of the mnn form is to run, at each shape of a task. native/mnn/host/assignment.hpp reads it."""

from collections.abc import Iterable
from dataclasses import dataclass

from mkb.engines.engine import Conversion
from mkb.engines.mnn.convert import convert_model
from mkb.engines.mnn.edges import convert_for_timing
from mkb.engines.mnn.placement import CUSTOM, place
from mkb.errors import MkbError
from mkb.system.sandbox import Sandbox
from mkb.targets.wire import blob, integers, ranks_and_extents, sequence
from mkb.tasks.task import Case, Ports, Task


@dataclass(frozen=True)
class Assignment:
    ports: Ports
    model: bytes | None
    replaced: str = CUSTOM
    onnx_operator: str | None = None  # Where a composite kernel may register for it.
    withheld: str | None = None
    required: bool = True  # Whether the model must have an operator for the kernel.


def assign(task: Task, sandbox: Sandbox, *, adapted: bool) -> list[Assignment]:
    """Returns an assignment for each shape of a task.

    An `adapted` kernel is a portable kernel, which runs as a custom node whatever MNN makes of the task.
    """
    from mkb.engines.mnn.custom import as_custom_node
    from mkb.engines.mnn.rewrite import for_converter

    placement = place(task, sandbox)
    custom = adapted or placement.custom

    def converted(case: Case) -> Conversion:
        model = as_custom_node(case, placement.onnx_operator) if custom else for_converter(case.onnx)
        return convert_model(model, sandbox, custom_nodes=custom)

    cases = (task.case, *task.other_cases)
    timed = converted(task.case) if custom else convert_for_timing(task, sandbox)
    conversions = [timed, *map(converted, task.other_cases)]
    if problem := conversions[0].problem:
        raise MkbError("bad_task", f"{task.id} cannot be tried in the mnn form, even as a custom node. {problem}")
    return [
        Assignment(
            case,
            conversion.model,
            replaced=CUSTOM if custom else placement.replaces,
            onnx_operator=placement.onnx_operator if placement.custom else None,
            withheld=placement.stock_operator,
            required=case is task.case,
        )
        for case, conversion in zip(cases, conversions, strict=True)
    ]


def encode_assignments(assignments: Iterable[Assignment]) -> bytes:
    return sequence(map(_encode, assignments))


def _encode(assignment: Assignment) -> bytes:
    shapes = (tensor.shape if tensor else () for tensor in (*assignment.ports.inputs, *assignment.ports.outputs))
    texts = (assignment.model, assignment.replaced, assignment.onnx_operator, assignment.withheld)
    numbers = sequence(map(integers, ranks_and_extents(shapes)))
    return numbers + b"".join(blob(text or "") for text in texts) + integers(assignment.required)
