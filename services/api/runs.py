"""Routes that finish a run, and read its manifest, records and report."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from mkb.errors import MkbError, did_you_mean
from mkb.farm.queue import jobs, transitions
from mkb.farm.schema import Finishing, Job
from mkb.farm.storage import content
from mkb.farm.storage.run_store import StoredRun, request_of
from mkb.reports.html import render_html
from mkb.runs.metrics import Report, report_on
from mkb.runs.records import Manifest, TaskRecord
from mkb.services.api.backend import CurrentCaller, Farm

router = APIRouter(prefix="/runs/{id}", tags=["runs"])

# The page quotes kernels and models, and needs no script.
_NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


@router.post("/finish")
def finish_run(id: str, farm: Farm, who: CurrentCaller, finishing: Finishing | None = None) -> Job:
    """Close a `client` run. Its result is a report on the evaluations that it sent."""
    with farm.database.write() as tx:
        job = jobs.find_job(tx, who, id, kind="run", lock=True)
        if request_of(job).solver != "client":
            raise MkbError("run_closed", f"run {id} finishes by itself; cancel it to stop it early")
        if (job.state, job.stage) == ("running", "client"):
            tasks = request_of(job).tasks or ()
            for task in dict.fromkeys(finishing.no_kernel if finishing else ()):
                if task not in tasks:
                    raise MkbError("not_in_run", f"run {id} has no task {task!r}; give ids as in the run's `tasks`")
                name = content.use_task(tx, job.team_id, task)
                transitions.note(tx, job, f"{name}: no_kernel", task=name)
            transitions.pass_on(tx, job, "agent", "closed by its client")
        described = jobs.describe_job(tx, job)
    farm.notifier.notify("agent")
    return described


@router.get("/manifest")
def get_manifest(id: str, farm: Farm, who: CurrentCaller) -> Manifest:
    """Get the run's settings, conditions and tasks."""
    with _stored(id, farm, who) as run:
        return run.manifest()


@router.get("/tasks/{name}")
def get_trajectory(id: str, name: str, farm: Farm, who: CurrentCaller) -> TaskRecord:
    """Get every prompt, reply, plan, kernel and evaluation so far for one task, and the task's best kernel."""
    with _stored(id, farm, who) as run:
        tasks = {task.id: task for task in run.manifest().tasks}
        if name not in tasks:
            hint = did_you_mean(name[:100], tasks) or "; its manifest lists them"
            raise MkbError("not_in_run", f"run {id} has no task {name[:100]!r}{hint}")
        return run.record(tasks[name])


@router.get("/report")
def get_report(id: str, farm: Farm, who: CurrentCaller) -> Report:
    """Get the run's metrics so far."""
    with _stored(id, farm, who) as run:
        return report_on(run)


@router.get("/report.html", response_class=HTMLResponse)
def get_report_page(id: str, farm: Farm, who: CurrentCaller) -> HTMLResponse:
    return HTMLResponse(render_html([get_report(id, farm, who)]), headers=_NO_SCRIPTS)


@contextmanager
def _stored(id: str, farm: Farm, who: CurrentCaller) -> Iterator[StoredRun]:
    with farm.database.read() as tx:
        yield StoredRun(tx, jobs.find_job(tx, who, id, kind="run"))
