"""The list of runs, a run's page, one task within it, and runs side by side."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from mkb.errors import MkbError
from mkb.farm.accounts import publishing
from mkb.farm.queue import jobs
from mkb.farm.schema import JobId
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.run_store import StoredRun, request_of
from mkb.farm.storage.tables import JobRow
from mkb.reports.tables import comparable_groups
from mkb.reports.trajectory import trajectories_of
from mkb.runs.metrics import Report, report_on, task_result, usage
from mkb.services.api.backend import Farm
from mkb.services.api.runs import get_manifest, get_trajectory
from mkb.services.api.web.rendering import render
from mkb.services.api.web.visitors import Visitor
from mkb.tasks import catalog

router = APIRouter()

_MOST_COMPARED = 6  # The charts have only this many colours.


@router.get("/runs")
def list_runs(request: Request, farm: Farm, who: Visitor, before: JobId | None = None) -> Response:
    with farm.database.read() as tx:
        page = jobs.list_jobs(tx, who, jobs.JobFilter(kind="run", before=before, limit=25))
        rows = [jobs.find_job(tx, who, run.id) for run in page.jobs]
        runs = [(jobs.describe_job(tx, row), request_of(row), bool(row.handover)) for row in rows]
    return render(request, "runs", runs=runs, older=page.next)


@router.get("/runs/{id}")
def show_run(id: str, request: Request, farm: Farm, who: Visitor) -> Response:
    with farm.database.read() as tx:
        row = jobs.find_job(tx, who, id, kind="run")
        run_request, parts = request_of(row), jobs.list_jobs(tx, who, jobs.JobFilter(run=row.id, limit=10))
        return render(
            request,
            "run",
            job=jobs.describe_job(tx, row),
            asked=run_request,
            group=comparable_groups([_report(tx, row)])[0] if row.handover else None,
            evaluations=parts,
            published=publishing.is_published(tx, row),
            publishable=row.team_id == who.team.id
            and bool(parts.jobs and catalog.all_listings().keys() & (run_request.tasks or ())),
        )


@router.get("/runs/{id}/tasks/{name}")
def show_steps(id: str, name: str, request: Request, farm: Farm, who: Visitor) -> Response:
    with farm.database.read() as tx:
        run = jobs.describe_job(tx, jobs.find_job(tx, who, id, kind="run"))
    # The state is read first, so that a page which has stopped refreshing has every step.
    record, settings = get_trajectory(run.id, name, farm, who), get_manifest(run.id, farm, who).settings
    tries = list(trajectories_of(record, settings))
    return render(request, "run_task", run=run, result=task_result(record), usage=usage([record]), tries=tries)


@router.get("/compare")
def compare_runs(request: Request, farm: Farm, who: Visitor, run: Annotated[tuple[str, ...], Query()] = ()) -> Response:
    if not 2 <= len(set(run)) <= _MOST_COMPARED:
        raise MkbError("bad_option", f"go back and choose 2 to {_MOST_COMPARED} runs to compare")
    with farm.database.read() as tx:
        rows = {row.id: row for row in (jobs.find_job(tx, who, id, kind="run") for id in run)}
        reports = [_report(tx, row) for row in rows.values()]
    return render(request, "compare", groups=comparable_groups(reports), runs=list(rows))


def _report(tx: Transaction, run: JobRow) -> Report:
    """Returns the run's report under a short name, with "farm" as its target.

    The real target is left out, since a farm has several names for one device.
    """
    report = report_on(StoredRun(tx, run))
    settings = report.settings.model_copy(update={"target": "farm"})
    return report.model_copy(update={"run": run.id[:8], "settings": settings})
