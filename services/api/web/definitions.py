"""What a task's page says of it. That takes ONNX, so it is worked out in a child process, once."""

from dataclasses import dataclass
from functools import partial

from fastapi.concurrency import run_in_threadpool

from mkb.farm import content
from mkb.services.api.backend import Backend

_KEPT = 512


@dataclass(frozen=True)
class Definition:
    about: str
    description: str
    starter: str


_known: dict[str, Definition] = {}  # An id always names the same task.


async def definition_of(farm: Backend, task_id: str) -> Definition:
    def read() -> content.StoredTask:
        with farm.database.read() as tx:
            return content.get_task(tx, task_id)

    if task_id not in _known:
        definition = await farm.inspectors.in_child(partial(_define, await run_in_threadpool(read)))
        if len(_known) >= _KEPT:
            del _known[next(iter(_known))]
        _known[task_id] = definition
    return _known[task_id]


def _define(stored: content.StoredTask) -> Definition:
    # Imported in the child alone.
    from mkb.farm.handover import open_task
    from mkb.tasks.exporting.starter import starter_source

    task = open_task(stored)
    _, _, description = task.model_copy(update={"about": ""}).describe().partition("\n")
    return Definition(task.about, description, starter_source(task))
