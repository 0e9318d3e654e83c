"""Fixes the conditions of a new run, and checks that one which began earlier still has its own."""

from collections.abc import Sequence

from mkb.farm import ledger
from mkb.farm.database import Transaction
from mkb.farm.fleet import Fleet
from mkb.farm.run_store import RunStart
from mkb.farm.schema import RunRequest
from mkb.farm.tables import JobRow, TeamRow
from mkb.runs.records import Manifest, Settings
from mkb.solvers.conditions import cannot_go_on, check_unchanged
from mkb.tasks.task import Task


def begin(request: RunRequest, tasks: Sequence[Task], tx: Transaction, job: JobRow) -> RunStart:
    ledger.cancel_parts(tx, job, "nobody is waiting for it any more")
    settings = Settings(**request.model_dump(exclude={"tasks", "resumes"}))
    fleet = Fleet(tx, tx.get_one(TeamRow, job.team_id))
    earlier = RunStart.model_validate_json(job.handover) if job.handover else None
    offer = fleet.offer(earlier.offer.target if earlier else job.target, request.threads, request.form, request.isa)
    start = RunStart(offer=offer, manifest=Manifest.of(settings, offer.conditions, tasks))
    if earlier:
        _check_resumable(earlier, start.manifest, fleet)
        start = earlier.model_copy(update={"manifest": earlier.manifest.model_copy(update={"settings": settings})})
    job.handover = start.model_dump_json()
    return start


def _check_resumable(earlier: RunStart, now: Manifest, fleet: Fleet) -> None:
    began, conditions = earlier.manifest, now.conditions
    compilers = {builder.compilers.get(earlier.offer.device.platform) for builder in fleet.online_workers("builder")}
    if began.conditions.compiler in compilers:  # A run's jobs ask for its compiler, so one builder with it is enough.
        conditions = conditions.model_copy(update={"compiler": began.conditions.compiler})
    check_unchanged(began.conditions, conditions)
    if began.catalog_version != now.catalog_version:
        raise cannot_go_on(f"catalog version {began.catalog_version}, now {now.catalog_version}")
    if changed := sorted({task.id for task in set(began.tasks) ^ set(now.tasks)}):
        raise cannot_go_on(f"another definition of {', '.join(changed[:5])}")
