"""Reads what teams upload, in confined processes. The API itself never parses ONNX, and does not even import it."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from mkb.farm.schema import TaskInfo
from mkb.farm.storage.content import Upload
from mkb.frozen import digest
from mkb.system.confined import Crashed
from mkb.tasks.untrusted import blaming_the_task, reader

T = TypeVar("T")

_SECONDS = 60
_READERS = ("mkb.graphs.from_onnx", "mkb.services.api.task_json", "mkb.graphs.exporting.starter", "mkb.graphs.lookup")


def inspect_upload(data: bytes, name: str | None, *, is_json: bool) -> Upload:
    """Returns the task that the bytes hold, or raises MkbError."""
    with blaming_the_task(_SECONDS), reader(_prepare) as process:
        parts = process.call_for_bytes(partial(_read, data, name, is_json), _SECONDS)
        try:
            described, json = parts
            info = TaskInfo.model_validate_json(described)
        except ValueError:
            raise Crashed from None
    # An id opens the stored content of that hash to the team, so the confined process has no say in it.
    return Upload(json, info.model_copy(update={"id": digest(json)}))


def confined_call(function: Callable[[], T], returns: type[T]) -> T:
    """Returns the result of a function that reads a stored task's ONNX."""
    with (
        blaming_the_task(_SECONDS),
        reader(partial(_prepare, returns.__module__, "mkb.farm.queue.handover")) as process,
    ):
        return process.call(function, returns, _SECONDS)


def _prepare(*modules: str) -> None:
    from mkb.tasks.reference import warm_up

    for module in (*_READERS, *modules):
        importlib.import_module(module)
    warm_up()


def _read(data: bytes, name: str | None, is_json: bool) -> list[bytes]:
    from mkb.graphs.from_onnx import task_from_onnx
    from mkb.services.api.task_json import check_name, task_from_json

    task = task_from_json(data) if is_json else task_from_onnx(data)
    if name:
        check_name(name)
    upload = Upload.of(task.model_copy(update={"id": name or task.id}))
    return [upload.info.model_dump_json().encode(), upload.json]
