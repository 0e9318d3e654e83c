"""Fixes the conditions of a new run, and checks that a resumed run's conditions have not changed."""

from collections.abc import Sequence

from mkb.farm.fleet.fleet import Fleet, platform_of
from mkb.farm.queue import transitions
from mkb.farm.schema import RunRequest
from mkb.farm.storage import documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.run_store import RunStart
from mkb.farm.storage.tables import JobRow, TeamRow
from mkb.runs.records import Manifest
from mkb.runs.settings import Settings
from mkb.solvers.conditions import cannot_go_on, check_unchanged
from mkb.tasks.precision import check_precision
from mkb.tasks.task import Task


def begin(request: RunRequest, tasks: Sequence[Task], tx: Transaction, job: JobRow) -> RunStart:
    transitions.cancel_parts(tx, job, "nobody is waiting for it any more")
    settings = Settings(**request.model_dump(exclude={"tasks", "suite", "resumes"}))
    for task in tasks:
        check_precision(task, settings.precision)
    fleet = Fleet(tx, tx.get_one(TeamRow, job.team_id))
    earlier = documents.load(RunStart, job.handover) if job.handover else None
    offer = fleet.offer(request.model_copy(update={"target": earlier.offer.target}) if earlier else request)
    start = RunStart(offer=offer, manifest=Manifest.of(settings, offer.conditions, tasks))
    if earlier:
        _check_resumable(earlier, start.manifest, fleet)
        start = earlier.model_copy(update={"manifest": earlier.manifest.model_copy(update={"settings": settings})})
    job.handover = documents.dump(start)
    return start


def _check_resumable(earlier: RunStart, now: Manifest, fleet: Fleet) -> None:
    began, conditions = earlier.manifest, now.conditions
    platform = platform_of(earlier.offer.device)
    compilers = {builder.compilers.get(platform) for builder in fleet.online_workers("builder")}
    if began.conditions.compiler in compilers:  # A run's jobs ask for its compiler, so one such builder is enough.
        conditions = conditions.model_copy(update={"compiler": began.conditions.compiler})
    check_unchanged(began.conditions, conditions)
    if began.catalog_version != now.catalog_version:
        raise cannot_go_on(f"catalog version {began.catalog_version}, now {now.catalog_version}")
    if changed := sorted({task.id for task in set(began.tasks) ^ set(now.tasks)}):
        raise cannot_go_on(f"another definition of {', '.join(changed[:5])}")
