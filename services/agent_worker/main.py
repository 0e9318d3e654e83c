"""Carries out runs, many at once. A run that another worker began goes on from its last saved step."""

from functools import partial

from sqlalchemy import ColumnElement, select

from mkb.errors import MkbError
from mkb.farm import content, ledger
from mkb.farm.database import Transaction
from mkb.farm.evaluator import FarmEvaluator
from mkb.farm.fleet import Fleet
from mkb.farm.handover import open_task
from mkb.farm.run_store import RunStart, StoredRun, request_of
from mkb.farm.schema import RunRequest
from mkb.farm.tables import JobRow, TeamRow
from mkb.farm.watcher import Watcher
from mkb.farm.worker import Attempt, Lane, Worker
from mkb.judge.evaluation import JUDGE_VERSION
from mkb.reports.metrics import report_on
from mkb.runs.records import Manifest, Settings
from mkb.services.agent_worker.client_runs import record_evaluations
from mkb.services.agent_worker.held_run import HeldRun
from mkb.solvers.choose import choose_solver
from mkb.solvers.model import Model
from mkb.solvers.replay import recording_of
from mkb.solvers.run import Run
from mkb.tasks.task import Task


def serve(worker: Worker, *, slots: int) -> None:
    models = worker.settings.models
    for name in models:  # A missing key is the operator's to cure, now, and not a client's to meet later.
        if recording_of(name):
            raise MkbError("bad_setting", f"MKB_MODELS names {name}, and a farm serves no recordings; remove it")
        Model(name, Settings(solver="oneshot"))
    seat, do = ledger.Seat("agent", partial(_takes, set(models))), partial(_carry_out, Watcher(worker.database))
    worker.serve([Lane(seat, do) for _ in range(slots)], models=list(models))


def _takes(served: set[str], tx: Transaction, team: TeamRow) -> ColumnElement[bool]:
    waiting = (JobRow.team_id == team.id, JobRow.stage == "agent", JobRow.state == "queued")
    wanted = tx.scalars(select(JobRow.models).where(*waiting).distinct())
    possible = [models for models in wanted if served.issuperset(models.splitlines())]
    return JobRow.models.in_(possible) & JobRow.target.in_(Fleet(tx, team).targets())


def _carry_out(watcher: Watcher, attempt: Attempt) -> None:
    request = request_of(attempt.job)
    ids = request.tasks or ()
    tasks = {name: open_task(attempt.read(partial(content.get_task, task_id=name))) for name in ids}
    start = attempt.write(partial(_begin, request, list(tasks.values())))
    if request.solver == "client":
        attempt.write(partial(record_evaluations, start, list(tasks)))
    else:
        run, settings = HeldRun(attempt, watcher, start), start.manifest.settings
        evaluator = FarmEvaluator(run, start.offer, request.timeout)
        Run(run, settings, choose_solver(settings), evaluator).solve_all(list(tasks.values()), run.announce)
    report = attempt.read(lambda tx: report_on(StoredRun(tx, tx.get_one(JobRow, attempt.job.number))))
    attempt.write(partial(ledger.finish, result=report))


def _begin(request: RunRequest, tasks: list[Task], tx: Transaction, job: JobRow) -> RunStart:
    ledger.cancel_parts(tx, job, "nobody is waiting for it any more")
    settings = Settings(**request.model_dump(exclude={"tasks", "resumes"}))
    if job.handover:
        earlier = RunStart.model_validate_json(job.handover)
        if earlier.offer.conditions.judge != JUDGE_VERSION:
            raise MkbError(
                "bad_run", "this run began under an earlier judge, whose results cannot be mixed in; start anew"
            )
        offer, manifest = earlier.offer, earlier.manifest.model_copy(update={"settings": settings})
    else:
        offer = Fleet(tx, tx.get_one(TeamRow, job.team_id)).offer(
            job.target, request.threads, request.form, request.isa
        )
        manifest = Manifest.of(settings, offer.conditions, tasks)
    start = RunStart(offer=offer, manifest=manifest)
    job.handover = start.model_dump_json()
    return start
