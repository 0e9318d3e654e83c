"""Converts a task to the bytes of one ONNX file, and back. Neither way touches a file or runs a user's code."""

from functools import partial

import onnx

from mkb.errors import MkbError
from mkb.frozen import digest
from mkb.graphs.feeds import Given
from mkb.graphs.fuse import fuse
from mkb.graphs.isolation import isolated
from mkb.graphs.notes import Notes
from mkb.graphs.reading import parse_model
from mkb.tasks.fixed_output import check_varies
from mkb.tasks.task import MAX_INPUT_BYTES, Task

MAX_TASK_BYTES = 2 * MAX_INPUT_BYTES  # The limit on inputs counts four bytes for an int64.


def task_to_onnx(task: Task) -> bytes:
    """Returns the task at its own shape as an ONNX file, with weights and value ranges. Other shapes are left out."""
    model = onnx.ModelProto.FromString(task.onnx)
    Notes.of(task).write(model)
    return bytes(model.SerializeToString(deterministic=True))


def task_from_onnx(data: bytes) -> Task:
    """Returns the whole graph as one task, or raises MkbError. The id comes from the metadata, or else the content."""
    if len(data) > MAX_TASK_BYTES:
        raise MkbError("bad_task", f"a task may have {MAX_TASK_BYTES >> 20} MiB; use smaller shapes")
    return isolated(partial(_task, data))


def _task(data: bytes) -> Task:
    model = parse_model(data)
    task = fuse(model, Given(), Notes.read(model).id or f"onnx_{digest(data)[:12]}")
    check_varies(task.case)
    return task
