"""Routes that submit, find, follow and cancel jobs."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from mkb.errors import MkbError
from mkb.farm.queue import intake, jobs, transitions
from mkb.farm.schema import (
    ENDED,
    MAX_WAIT_S,
    AnyRequest,
    BaselineRequest,
    EvaluationRequest,
    Event,
    ExaminationRequest,
    Job,
    JobPage,
    JobSummary,
    Name,
    RunRequest,
)
from mkb.farm.storage import content
from mkb.kernels.kernel import Kernel
from mkb.services.api.backend import CurrentCaller, Farm

router = APIRouter(tags=["jobs"])

Key = Annotated[Name | None, Header(description="Repeat it, and the same request gives the same job.")]


@router.post("/evaluations", status_code=202)
async def submit_evaluation(
    request: EvaluationRequest, farm: Farm, who: CurrentCaller, idempotency_key: Key = None
) -> JobSummary:
    """Build, verify and time a kernel."""
    return await submit(request, farm, who, idempotency_key)


@router.post("/examinations", status_code=202)
async def submit_examination(
    request: ExaminationRequest, farm: Farm, who: CurrentCaller, idempotency_key: Key = None
) -> JobSummary:
    """Find where a kernel crashes, or where a correct kernel's time goes."""
    return await submit(request, farm, who, idempotency_key)


@router.post("/baselines", status_code=202)
async def submit_baseline(
    request: BaselineRequest, farm: Farm, who: CurrentCaller, idempotency_key: Key = None
) -> JobSummary:
    """Time the engine on a task, and find the hardware's limits."""
    return await submit(request, farm, who, idempotency_key)


@router.post("/runs", status_code=202)
async def submit_run(request: RunRequest, farm: Farm, who: CurrentCaller, idempotency_key: Key = None) -> JobSummary:
    """Run a solver over tasks."""
    return await submit(request, farm, who, idempotency_key)


async def submit(request: AnyRequest, farm: Farm, who: CurrentCaller, key: str | None) -> JobSummary:
    farm.check_room()
    return jobs.summarise_job(await farm.batcher.submit(who.team, intake.Submission(request, key)), who.team)


@router.get("/jobs")
def list_jobs(wanted: Annotated[jobs.JobFilter, Query()], farm: Farm, who: CurrentCaller) -> JobPage:
    """List your team's jobs, newest first. An admin sees every team's jobs."""
    with farm.database.read() as tx:
        return jobs.list_jobs(tx, who, wanted)


@router.get("/jobs/{id}")
async def get_job(
    id: str,
    request: Request,
    farm: Farm,
    who: CurrentCaller,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_S, description="Seconds to wait for the job to end.")] = 0,
) -> Job:
    return await farm.waiters.wait_for_end(who, id, wait, request)


@router.post("/jobs/{id}/cancel")
def cancel_job(id: str, farm: Farm, who: CurrentCaller) -> Job:
    """Stop a job, and a run's evaluations with it. A job that has ended stays as it is."""
    with farm.database.write() as tx:
        job = jobs.find_job(tx, who, id, lock=True)
        if job.state not in ENDED:
            transitions.cancel(tx, job, f"cancelled by {who.team.name}")
        described = jobs.describe_job(tx, job)
    farm.notifier.notify_all("cancellation")
    return described


@router.get("/jobs/{id}/kernel")
def get_kernel(id: str, farm: Farm, who: CurrentCaller) -> Kernel:
    """Get the kernel's source for one of your team's jobs, or for a published job."""
    with farm.database.read() as tx:
        job = jobs.find_readable(tx, who, id)
        if job.kind == "run":
            raise MkbError("unknown_job", f"{id} is a run, whose kernels are at /v1/runs/{id}/tasks/TASK")
        if not job.source:
            timed = "the engine alone" if job.kind == "baseline" else "a whole model"
            raise MkbError("unknown_job", f"{id} timed {timed}, and has no kernel of its own")
        return content.get_kernel(tx, job.source)


@router.get("/jobs/{id}/log")
def get_log(id: str, farm: Farm, who: CurrentCaller) -> list[Event]:
    """List the job's events so far."""
    with farm.database.read() as tx:
        return jobs.events_of(tx, jobs.find_job(tx, who, id))


async def _may_follow(id: str, farm: Farm, who: CurrentCaller) -> AsyncIterator[None]:
    """Counts a stream while it is open. Only a dependency can refuse before the stream has begun."""
    with farm.waiters.admitted(who):
        await farm.waiters.describe(who, id)
        yield


@router.get("/jobs/{id}/events", response_class=EventSourceResponse, dependencies=[Depends(_may_follow)])
async def follow_job(
    id: str, farm: Farm, who: CurrentCaller, last_event_id: Annotated[int, Header(ge=0, lt=1 << 31)] = 0
) -> AsyncIterator[ServerSentEvent]:
    """Stream the job's events as they happen. The stream ends with the job."""
    async for event in farm.waiters.follow(who, id, last_event_id):
        yield ServerSentEvent(data=event, id=str(event.number))
