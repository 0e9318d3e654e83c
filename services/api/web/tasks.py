"""The list of tasks, and a task's page with its form."""

import uuid
from dataclasses import replace
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from mkb.engines.registry import BEST, ENGINES, engine_named
from mkb.errors import MkbError, did_you_mean
from mkb.farm.accounts import publishing
from mkb.farm.accounts.teams import Caller
from mkb.farm.boards import reading
from mkb.farm.boards.board import find_board
from mkb.farm.boards.schema import Board
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.queue import intake, jobs
from mkb.farm.schema import EvaluationRequest, TaskInfo
from mkb.farm.storage import content
from mkb.frozen import digest
from mkb.pipeline.options import MAX_THREADS
from mkb.services.api.backend import Backend, Farm
from mkb.services.api.errors import status_of
from mkb.services.api.web.choosing import BoardWish, Wished, choose_board
from mkb.services.api.web.definitions import definition_of
from mkb.services.api.web.drafts import FIRST_FILE, Draft, draft_in, draft_of, files_to_submit
from mkb.services.api.web.rendering import render, see_other
from mkb.services.api.web.visitors import Posted, Visitor
from mkb.tasks import catalog
from mkb.tasks.precision import Precision

router = APIRouter()

_HISTORY = 100
_SHORT_ID = 8  # The pages show this much of an upload's id.
_PRECISIONS: tuple[Precision, ...] = get_args(Precision)


@router.get("/tasks")
def list_tasks(request: Request, farm: Farm, who: Visitor, wish: Wished, q: str = "") -> Response:
    words = q.lower().split()

    def matches(*texts: str) -> bool:
        text = " ".join(texts).lower()
        return all(word in text for word in words)

    with farm.database.read() as tx:
        suite = wish.suite or (find_board(tx, wish.board).suite if wish.board else catalog.OPERATORS.name)
        chosen, boards = choose_board(tx, replace(wish, suite=suite))
        records = reading.records(tx, who, chosen) if chosen else []
        uploads, published = content.list_tasks(tx, who.team.id, {}), publishing.count_published(tx)
    found = {
        name: [
            task
            for task in catalog.listings(each).values()
            if matches(task.id, task.operator, task.category, task.about)
        ]
        for name, each in catalog.SUITES.items()
    }
    return render(
        request,
        "tasks",
        q=q.strip(),
        suite=suite,
        found=found,
        uploads=[task for task in uploads if matches(task.name, task.operator) or task.id.startswith(q.strip())],
        holders={record.task: record for record in reversed(records)},
        published=published,
        board=chosen,
        boards=[board for board in boards if board.suite == suite],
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
    def read(job_id: str) -> Draft:
        with farm.database.read() as tx:
            return draft_of(tx, who, job_id)

    draft = await run_in_threadpool(read, start) if start else Draft(options={"precision": precision or ""})
    return await _page(request, farm, who, await run_in_threadpool(_find, farm, who, id), board, draft)


@router.post("/tasks/{id}")
async def submit_kernel(
    id: str, request: Request, farm: Farm, who: Visitor, form: Posted, board: str | None = None
) -> Response:
    task, draft = await run_in_threadpool(_find, farm, who, id), draft_in(form)
    try:
        evaluation = EvaluationRequest.of(task=task.id, files=await files_to_submit(form, draft), **draft.options)
        # The key makes a double click submit only one job.
        key = digest(ascii(form.get("key")), intake.Submission(evaluation).hash)
        job = await farm.batcher.submit(who.team, intake.Submission(evaluation, key))
    except MkbError as problem:
        if status_of(problem) >= 500:
            raise
        return await _page(request, farm, who, task, board, draft, problem)
    return see_other(f"/jobs/{job.id}")


async def _page(
    request: Request,
    farm: Backend,
    who: Caller,
    task: TaskInfo,
    board: str | None,
    draft: Draft,
    problem: MkbError | None = None,
) -> Response:
    suite = listing.suite if (listing := catalog.all_listings().get(task.id)) else None
    chosen, boards = await run_in_threadpool(_boards, farm, board, suite.name) if suite else (None, [])
    precisions = _PRECISIONS[:1] if suite == catalog.QUANTIZED else _PRECISIONS
    usual: Precision = chosen.conditions.precision if chosen else "fp32"
    precision = next((each for each in precisions if each == draft.options.get("precision")), usual)
    definition = await definition_of(farm, who.team, task.id, precision)

    def page() -> Response:
        with farm.database.read() as tx:
            published, more_published = publishing.list_published(tx, task=task.id, limit=10)
            return render(
                request,
                "task",
                status_of(problem) if problem else 200,
                task=task,
                definition=definition,
                draft=draft,
                files=draft.files or [(FIRST_FILE, definition.starter)],
                problem=problem,
                key=uuid.uuid4().hex,
                targets=sorted({device.model for device in Fleet(tx, who.team).online_devices()}),
                engines={name: engine_named(name).title for name in ENGINES} | {BEST: "The best engine"},
                precision=precision,
                precisions=precisions,
                max_threads=MAX_THREADS,
                board=chosen,
                boards=boards,
                standings=reading.task_standings(tx, who, chosen, task.id) if chosen else [],
                history=reading.task_history(tx, who, chosen, task.id, _HISTORY) if chosen else [],
                own=jobs.list_jobs(tx, who, jobs.JobFilter(task=task.id, limit=10)),
                published=published,
                more_published=more_published,
            )

    return await run_in_threadpool(page)


def _boards(farm: Backend, wanted: str | None, suite: str) -> tuple[Board | None, list[Board]]:
    with farm.database.read() as tx:
        chosen, boards = choose_board(tx, BoardWish(wanted, suite))
    return chosen, [board for board in boards if board.suite == suite]


def _find(farm: Backend, who: Caller, id: str) -> TaskInfo:
    """Returns a task of the catalog, or the team's one upload whose id begins with `id`."""
    with farm.database.read() as tx:
        tasks = {task.id: task for task in content.list_tasks(tx, who.team.id, catalog.all_listings())}
    if id in tasks:
        return tasks[id]
    begun = [tasks[full] for full in tasks.keys() - catalog.all_listings().keys() if full.startswith(id)]
    if len(id) < _SHORT_ID or len(begun) != 1:
        raise MkbError("not_found", f"your team has no task {id[:100]!r}{did_you_mean(id[:100], tasks)}")
    return begun[0]
