"""Carries out runs, many at once. A run that another worker began goes on from its last saved step."""

from functools import partial

from sqlalchemy import ColumnElement, select

from mkb.errors import MkbError
from mkb.farm.client.evaluator import FarmEvaluator
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.queue import transitions
from mkb.farm.queue.handover import open_task
from mkb.farm.queue.watcher import Watcher
from mkb.farm.storage import content
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.run_store import StoredRun, request_of
from mkb.farm.storage.tables import JobRow, TeamRow
from mkb.farm.worker.worker import Attempt, Worker, WorkerThread
from mkb.runs.metrics import report_on
from mkb.runs.settings import Settings
from mkb.services.agent_worker.client_runs import record_evaluations
from mkb.services.agent_worker.held_run import HeldRun
from mkb.services.agent_worker.meter import TeamMeter
from mkb.services.agent_worker.starting import begin
from mkb.solvers.choose import choose_solver
from mkb.solvers.model import LanguageModel
from mkb.solvers.replay import recording_of
from mkb.solvers.run import Run


def serve(worker: Worker, *, slots: int) -> None:
    models = worker.settings.models
    for name in models:  # The operator should meet a missing key now, and not a client later.
        if recording_of(name):
            raise MkbError("bad_setting", f"MKB_MODELS names {name}, and a farm serves no recordings; remove it")
        LanguageModel(name, Settings(solver="oneshot"))
    consumer, do = (
        transitions.Consumer("agent", partial(_takes, set(models))),
        partial(_carry_out, Watcher(worker.database)),
    )
    worker.serve([WorkerThread(consumer, do) for _ in range(slots)], models=list(models))


def _takes(served: set[str], tx: Transaction, team: TeamRow) -> ColumnElement[bool]:
    waiting = (JobRow.team_id == team.id, JobRow.stage == "agent", JobRow.state == "queued")
    wanted = tx.scalars(select(JobRow.models).where(*waiting).distinct())
    possible = [models for models in wanted if served.issuperset(models.splitlines())]
    return JobRow.models.in_(possible) & JobRow.target.in_(Fleet(tx, team).targets())


def _carry_out(watcher: Watcher, attempt: Attempt) -> None:
    request = request_of(attempt.job)
    ids = request.tasks or ()
    tasks = {name: open_task(attempt.read(partial(content.get_task, task_id=name))) for name in ids}
    start = attempt.write(partial(begin, request, list(tasks.values())))
    if request.solver == "client":
        attempt.write(partial(record_evaluations, start, list(tasks)))
    else:
        run, settings = HeldRun(attempt, watcher, start), start.manifest.settings
        _check_prices(attempt.read(lambda tx: tx.get_one(TeamRow, attempt.job.team_id)), settings)
        evaluator = FarmEvaluator(run, start.offer, request)
        Run(run, settings, choose_solver(settings), evaluator, TeamMeter(attempt)).solve_all(
            list(tasks.values()), run.announce
        )
    report = attempt.read(lambda tx: report_on(StoredRun(tx, tx.get_one(JobRow, attempt.job.number))))
    attempt.write(partial(transitions.finish, result=report))


def _check_prices(team: TeamRow, settings: Settings) -> None:
    """Refuses a model with no known price if the team has a daily limit in dollars but none in tokens.

    No limit would bind that model's spending.
    """
    if team.daily_usd is None or team.daily_tokens is not None:
        return
    if unpriced := [name for name in settings.models if not LanguageModel(name, settings).has_price]:
        raise MkbError(
            "unknown_price",
            f"no price is known for {unpriced[0]}, so the daily limit in dollars of {team.name} cannot be kept; "
            "use another model, or ask an admin to set --daily-tokens too",
        )
