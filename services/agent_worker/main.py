"""Carries out runs, many at once. A run that another worker began goes on from its last saved step."""

from functools import partial

from sqlalchemy import ColumnElement, select

from mkb.errors import MkbError
from mkb.farm import content, ledger
from mkb.farm.database import Transaction
from mkb.farm.evaluator import FarmEvaluator
from mkb.farm.fleet import Fleet
from mkb.farm.handover import open_task
from mkb.farm.run_store import StoredRun, request_of
from mkb.farm.tables import JobRow, TeamRow
from mkb.farm.watcher import Watcher
from mkb.farm.worker import Attempt, Lane, Worker
from mkb.reports.metrics import report_on
from mkb.runs.records import Settings
from mkb.services.agent_worker.client_runs import record_evaluations
from mkb.services.agent_worker.held_run import HeldRun
from mkb.services.agent_worker.starting import begin
from mkb.solvers.choose import choose_solver
from mkb.solvers.model import Model
from mkb.solvers.replay import recording_of
from mkb.solvers.run import Run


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
    start = attempt.write(partial(begin, request, list(tasks.values())))
    if request.solver == "client":
        attempt.write(partial(record_evaluations, start, list(tasks)))
    else:
        run, settings = HeldRun(attempt, watcher, start), start.manifest.settings
        _check_prices(attempt.read(lambda tx: tx.get_one(TeamRow, attempt.job.team_id)), settings)
        evaluator = FarmEvaluator(run, start.offer, request.timeout)
        Run(run, settings, choose_solver(settings), evaluator).solve_all(list(tasks.values()), run.announce)
    report = attempt.read(lambda tx: report_on(StoredRun(tx, tx.get_one(JobRow, attempt.job.number))))
    attempt.write(partial(ledger.finish, result=report))


def _check_prices(team: TeamRow, settings: Settings) -> None:
    """Refuses a model whose spending none of a team's daily limits would bind, where the team has one in dollars."""
    if team.daily_usd is None or team.daily_tokens is not None:
        return
    if unpriced := [name for name in settings.models if not Model(name, settings).has_price]:
        raise MkbError(
            "unknown_price",
            f"no price is known for {unpriced[0]}, so the daily limit in dollars of {team.name} cannot be kept; "
            "use another model, or ask an admin to set --daily-tokens too",
        )
