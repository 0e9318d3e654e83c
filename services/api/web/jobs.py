"""The list of jobs, an evaluation's page, and the buttons that every job has."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from mkb.farm.accounts import publishing
from mkb.farm.boards.placing import placing_of
from mkb.farm.queue import jobs
from mkb.farm.schema import ENDED, Job
from mkb.farm.storage import content
from mkb.farm.storage.tables import JobRow
from mkb.judge.evaluation import Evaluation
from mkb.services.api.backend import Farm
from mkb.services.api.jobs import cancel_job
from mkb.services.api.web.listing import listings
from mkb.services.api.web.rendering import render, see_other
from mkb.services.api.web.visitors import Posted, Visitor
from mkb.tasks import catalog

router = APIRouter()

_STAGES = ("Submitted", "Build", "Verify and time", "Verdict")


@router.get("/jobs")
def list_jobs(request: Request, wanted: Annotated[jobs.JobFilter, Query()], farm: Farm, who: Visitor) -> Response:
    with farm.database.read() as tx:
        page = jobs.list_jobs(tx, who, wanted)
    return render(request, "jobs", page=page, wanted=wanted.model_dump(exclude_defaults=True))


@router.get("/jobs/{id}")
def show_job(id: str, request: Request, farm: Farm, who: Visitor) -> Response:
    with farm.database.read() as tx:
        row = jobs.find_readable(tx, who, id)
        if row.kind == "run":
            return see_other(f"/runs/{row.id}")
        job, insider = jobs.describe_job(tx, row), who.sees(row.team_id)
        evaluation = job.result if isinstance(job.result, Evaluation) else None
        kernel = content.get_kernel(tx, row.source) if row.source else None  # A model job has no kernel.
        return render(
            request,
            "job",
            job=job,
            evaluation=evaluation,
            stages=_stages(job),
            files=listings(kernel, evaluation.diagnostics if evaluation else ()) if kernel else [],
            placing=placing_of(tx, row) if evaluation and evaluation.correct else None,
            events=jobs.events_of(tx, row) if insider else [],
            insider=insider,
            published=publishing.is_published(tx, row),
            publishable=bool(evaluation) and row.team_id == who.team.id and row.task in catalog.all_listings(),
        )


@router.get("/jobs/{id}/verdict")
def get_verdict(id: str, farm: Farm, who: Visitor) -> Response:
    """Tells the editor how a job's kernel fared, with the files that the diagnostics' lines refer to."""
    with farm.database.read() as tx:
        row = jobs.find_readable(tx, who, id)
        job = jobs.describe_job(tx, row)
        evaluation = job.result if isinstance(job.result, Evaluation) else None
        diagnostics = evaluation.diagnostics if evaluation else ()
        files = content.get_kernel(tx, row.source).files if row.source and diagnostics else {}
    verdict = {
        "job": job.id,
        "ended": job.ended,
        "outcome": job.status or job.state,
        "message": evaluation.message if evaluation else "",
        "diagnostics": [diagnostic.model_dump(mode="json") for diagnostic in diagnostics],
        "files": dict(files),
    }
    return JSONResponse(verdict, headers={"Cache-Control": "no-store"})


@router.get("/jobs/{id}/cancel")
def show_warning(id: str, request: Request, farm: Farm, who: Visitor) -> Response:
    with farm.database.read() as tx:
        job = jobs.find_job(tx, who, id)
        if not (run := _run_waiting_for(job)):
            return see_other(f"/jobs/{job.id}")
        return render(request, "cancel", job=job, run=jobs.find_job(tx, who, run))


@router.post("/jobs/{id}/cancel")
def cancel(id: str, farm: Farm, who: Visitor, form: Posted) -> Response:
    """Cancels a job, or first warns that a run is waiting for it."""
    with farm.database.read() as tx:
        job = jobs.find_job(tx, who, id)
        if _run_waiting_for(job) and not form.get("warned"):
            return see_other(f"/jobs/{job.id}/cancel")
    return see_other(f"/jobs/{cancel_job(id, farm, who).id}")


@router.post("/jobs/{id}/publication")
def publish(id: str, farm: Farm, who: Visitor, form: Posted) -> Response:
    with farm.database.write() as tx:
        publishing.set_published(tx, who.team, id, published=form.get("published") == "yes")
    return see_other(f"/jobs/{id}")


def _run_waiting_for(job: JobRow) -> str | None:
    return None if job.state in ENDED else job.run


def _stages(job: Job) -> list[tuple[str, str]]:
    """Returns each stage's name and state: passed, queued, running, stopped, or ahead."""
    at = 1 if job.stage == "builder" else 2
    if job.state == "done" and job.status in (None, "correct"):
        at = len(_STAGES)
    here = "stopped" if job.ended else job.state
    return [(name, "passed" if index < at else here if index == at else "ahead") for index, name in enumerate(_STAGES)]
