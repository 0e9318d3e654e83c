"""The list of tasks, and a task's page with its form."""

import uuid
from dataclasses import dataclass
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from mkb.engines.registry import BEST, ENGINES, engine_named
from mkb.errors import MkbError, did_you_mean
from mkb.farm.accounts.teams import Caller
from mkb.farm.boards import reading
from mkb.farm.boards.board import find_board
from mkb.farm.boards.schema import Board
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.queue import intake, jobs
from mkb.farm.queue.handover import JobSpec
from mkb.farm.schema import EvaluationRequest, TaskInfo
from mkb.farm.storage import content, documents
from mkb.frozen import digest
from mkb.pipeline.options import MAX_THREADS
from mkb.services.api.backend import Backend, Farm
from mkb.services.api.errors import status_of
from mkb.services.api.web.boards import choose_board
from mkb.services.api.web.definitions import definition_of
from mkb.services.api.web.rendering import render, see_other
from mkb.services.api.web.visitors import Posted, Visitor
from mkb.system.text import decode
from mkb.tasks import catalog
from mkb.tasks.precision import Precision

router = APIRouter()

_HISTORY = 100
_PRECISIONS: tuple[Precision, ...] = get_args(Precision)


@dataclass(frozen=True)
class Draft:
    """The contents of the form that submits a kernel."""

    source: str | None = None
    target: str = ""
    engine: str = ""
    isa: str = ""
    threads: str = ""
    precision: str = ""
    problem: MkbError | None = None


@router.get("/tasks")
def list_tasks(
    request: Request, farm: Farm, who: Visitor, board: str | None = None, suite: str | None = None
) -> Response:
    with farm.database.read() as tx:
        shown = catalog.suite_named(suite or (find_board(tx, board).suite if board else catalog.OPERATORS.name))
        chosen, boards = choose_board(tx, board, shown.name)
        records = reading.records(tx, who, chosen) if chosen else []
        uploads = content.list_tasks(tx, who.team.id, {})
    return render(
        request,
        "tasks",
        suite=shown.name,
        suites=list(catalog.SUITES),
        listings=catalog.listings(shown),
        uploads=uploads,
        holders={record.task: record for record in reversed(records)},
        board=chosen,
        boards=boards,
    )


@router.get("/tasks/{id}")
async def show_task(
    id: str,
    request: Request,
    farm: Farm,
    who: Visitor,
    board: str | None = None,
    precision: Precision | None = None,
    start: Annotated[str | None, Query(alias="from")] = None,
) -> Response:
    draft = await run_in_threadpool(_draft_from, farm, who, start) if start else Draft(precision=precision or "")
    return await _page(request, farm, who, id, board, draft)


@router.post("/tasks/{id}")
async def submit_kernel(id: str, request: Request, farm: Farm, who: Visitor, form: Posted) -> Response:
    chosen = {name: str(form[name]) for name in ("target", "engine", "isa", "threads", "precision") if name in form}
    source = str(form.get("source", "")).replace("\r\n", "\n")  # A browser sends every line break as CRLF.
    try:
        files = await _attached(form) or {"kernel.cpp": source}
        evaluation = EvaluationRequest.of(task=id, files=files, **chosen)
        # The key makes a double click submit only one job.
        key = digest(ascii(form.get("key")), intake.Submission(evaluation).hash)
        job = await farm.batcher.submit(who.team, intake.Submission(evaluation, key))
    except MkbError as problem:
        if status_of(problem) >= 500:
            raise
        return await _page(request, farm, who, id, None, Draft(source, **chosen, problem=problem))
    return see_other(f"/jobs/{job.id}")


async def _attached(form: FormData) -> dict[str, str]:
    return {
        file.filename: decode(await file.read())
        for file in form.getlist("files")
        if isinstance(file, UploadFile) and file.filename
    }


def _draft_from(farm: Backend, who: Caller, job_id: str) -> Draft:
    with farm.database.read() as tx:
        job = jobs.find_readable(tx, who, job_id)
        sources = list(content.get_kernel(tx, job.source).files.values()) if job.source else []
    if len(sources) != 1:
        raise MkbError("bad_option", f"the editor holds one file; get this job's with `mkb jobs download {job_id}`")
    spec = documents.load(JobSpec, job.order)
    return Draft(sources[0], job.target, spec.engine, spec.isa, str(spec.threads), spec.precision)


async def _page(request: Request, farm: Backend, who: Caller, id: str, board: str | None, draft: Draft) -> Response:
    task = await run_in_threadpool(_find, farm, who, id)
    suite = listing.suite if (listing := catalog.all_listings().get(task.id)) else None
    chosen, boards = await run_in_threadpool(_boards, farm, board, suite.name) if suite else (None, [])
    precisions = _PRECISIONS[:1] if suite == catalog.QUANTIZED else _PRECISIONS
    usual: Precision = chosen.conditions.precision if chosen else "fp32"
    precision = next((each for each in precisions if each == draft.precision), usual)
    definition = await definition_of(farm, who.team, task.id, precision)

    def page() -> Response:
        with farm.database.read() as tx:
            return render(
                request,
                "task",
                status_of(draft.problem) if draft.problem else 200,
                task=task,
                definition=definition,
                draft=draft,
                key=uuid.uuid4().hex,
                targets=sorted({device.model for device in Fleet(tx, who.team).online_devices()}),
                engines={name: engine_named(name).title for name in ENGINES} | {BEST: "The best engine"},
                precision=precision,
                precisions=precisions,
                max_threads=MAX_THREADS,
                board=chosen,
                boards=boards,
                standings=reading.task_standings(tx, who, chosen, id) if chosen else [],
                history=reading.task_history(tx, who, chosen, id, _HISTORY) if chosen else [],
                own=jobs.list_jobs(tx, who, jobs.JobFilter(task=id, limit=10)),
            )

    return await run_in_threadpool(page)


def _boards(farm: Backend, wanted: str | None, suite: str) -> tuple[Board | None, list[Board]]:
    with farm.database.read() as tx:
        return choose_board(tx, wanted, suite)


def _find(farm: Backend, who: Caller, id: str) -> TaskInfo:
    with farm.database.read() as tx:
        tasks = {task.id: task for task in content.list_tasks(tx, who.team.id, catalog.all_listings())}
    if id not in tasks:
        raise MkbError("not_found", f"your team has no task {id[:100]!r}{did_you_mean(id[:100], tasks)}")
    return tasks[id]
