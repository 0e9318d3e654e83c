"""The description and starter kernel on a task's page. They need ONNX, so a confined process makes them, once."""

from dataclasses import dataclass
from functools import partial

from mkb.farm.storage import content
from mkb.farm.storage.tables import TeamRow
from mkb.services.api.backend import Backend
from mkb.services.api.inspection import confined_call
from mkb.tasks.precision import Precision, at_precision

_KEPT = 512


@dataclass(frozen=True)
class TaskDefinition:
    about: str
    description: str
    starter: str


_known: dict[tuple[str, Precision], TaskDefinition] = {}  # An id always names the same task.


async def definition_of(farm: Backend, team: TeamRow, task_id: str, precision: Precision) -> TaskDefinition:
    def define() -> TaskDefinition:
        with farm.database.read() as tx:
            stored = content.get_task(tx, task_id)
        return confined_call(partial(_define, stored, precision), TaskDefinition)

    if (task_id, precision) not in _known:
        definition = await farm.upload_checkers.in_turn(team, define)
        if len(_known) >= _KEPT:
            del _known[next(iter(_known))]
        _known[task_id, precision] = definition
    return _known[task_id, precision]


def _define(stored: content.StoredTask, precision: Precision) -> TaskDefinition:
    # Opening a task loads ONNX, so only the confined process imports these modules.
    from mkb.farm.queue.handover import open_task
    from mkb.graphs.exporting.starter import starter_source

    task = at_precision(open_task(stored), precision)
    _, _, description = task.model_copy(update={"about": ""}).describe().partition("\n")
    return TaskDefinition(task.about, description, starter_source(task))
