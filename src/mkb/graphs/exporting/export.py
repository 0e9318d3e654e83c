"""The files of one exported task."""

from collections.abc import Mapping
from dataclasses import dataclass

from mkb.errors import MkbError
from mkb.graphs.exporting.starter import starter_source
from mkb.graphs.from_onnx import task_to_onnx
from mkb.graphs.pytorch.model_py import model_source
from mkb.tasks.task import Task


@dataclass(frozen=True)
class Export:
    files: Mapping[str, bytes]
    problem: str | None = None  # Why there is no model.py.


def export(task: Task) -> Export:
    files = {"model.onnx": task_to_onnx(task), "kernel.cpp": starter_source(task).encode()}
    try:
        return Export({"model.py": model_source(task).encode()} | files)
    except MkbError as error:
        return Export(files, error.message)
