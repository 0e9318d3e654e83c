"""Checks a request and makes a job of it. Once the transaction commits, the job cannot be lost."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import bindparam, func, select

from mkb.engines.registry import form_inside
from mkb.errors import Fault, MkbError
from mkb.farm.accounts import stored, teams
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.queue import transitions
from mkb.farm.queue.handover import JobSpec
from mkb.farm.queue.jobs import find_job
from mkb.farm.schema import (
    ENDED,
    AnyRequest,
    EvaluationRequest,
    ExaminationRequest,
    JobKind,
    KernelRequest,
    ModelRequest,
    RunRequest,
    TaskRequest,
)
from mkb.farm.storage import content, documents, run_store
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import JobRow, TeamRow
from mkb.frozen import digest
from mkb.kernels.kernel import Form, Kernel
from mkb.pipeline.options import choose_seed
from mkb.solvers.registry import asks_a_model
from mkb.tasks import catalog

_TEAM = select(TeamRow.id).where(TeamRow.id == bindparam("team")).with_for_update(key_share=True)
_OF_TEAM = JobRow.team_id == bindparam("team")
_WITH_KEYS = select(JobRow).where(_OF_TEAM, JobRow.idempotency_key.in_(bindparam("keys", expanding=True)))
_QUEUED = select(func.count()).where(_OF_TEAM, JobRow.state == "queued")
_OPEN_RUNS = select(func.count()).where(_OF_TEAM, JobRow.state == "running", JobRow.stage == "client")
_MAX_OPEN_RUNS = 100


@dataclass(frozen=True)
class Submission:
    """A request with its idempotency key. The same request with the same key gives the same job."""

    request: AnyRequest
    key: str | None = None

    @cached_property
    def hash(self) -> str:
        return digest(json.dumps(self.request.model_dump(), sort_keys=True))


@dataclass(frozen=True)
class _Draft:
    """A job that has passed every check, but is not stored yet."""

    job: JobRow
    kernels: Sequence[Kernel] = ()
    resumes: JobRow | None = None

    @property
    def size(self) -> int:
        return sum(len(text) for kernel in self.kernels for text in kernel.files.values())


def submit(tx: Transaction, team: TeamRow, submissions: Sequence[Submission]) -> list[JobRow | MkbError]:
    """Returns a job, or the error that refuses it, for each submission. A batch costs little more than one job."""
    connection, ours = tx.connection(), {"team": team.id}
    connection.execute(_TEAM, ours)  # A team's submissions take turns, so that neither keys nor quotas race.
    known = _with_keys(tx, team.id, [submission.key for submission in submissions if submission.key])
    room = team.queued_jobs - connection.execute(_QUEUED, ours).scalar_one()
    if room < len(submissions):  # Rechecks are discounted only now, since the first count needs only an index.
        room += connection.execute(_QUEUED.where(JobRow.recheck_of.is_not(None)), ours).scalar_one()
    drafts: list[_Draft] = []
    used = stored.stored_bytes(tx, team.id)

    def admit(submission: Submission) -> JobRow:
        if submission.key in known:
            if known[submission.key].request_hash != submission.hash:
                raise MkbError("key_reused", "another request has had this Idempotency-Key; use a new key")
            return known[submission.key]
        if len(drafts) >= room:
            raise Fault("queue_full", f"{team.name} may have {team.queued_jobs} jobs queued; wait, or cancel some")
        stored.check_storage(team, used + sum(each.size for each in drafts))
        drafts.append(draft := _draft(tx, team, submission.request))
        if submission.key:
            draft.job.idempotency_key, draft.job.request_hash = submission.key, submission.hash
            known[submission.key] = draft.job
        return draft.job

    outcomes: list[JobRow | MkbError] = []
    for submission in submissions:
        try:
            outcomes.append(admit(submission))
        except MkbError as refusal:
            outcomes.append(refusal)
    _store(tx, team, drafts)
    return outcomes


def submit_for_run(tx: Transaction, run: JobRow, request: TaskRequest, key: str) -> JobRow:
    """Submits a job for the agent worker that holds the run.

    A run has few jobs queued at once, so they are accepted even when the team's queue is full.
    """
    if earlier := _with_keys(tx, run.team_id, [key]).get(key):
        return earlier
    team = tx.get_one(TeamRow, run.team_id)
    stored.check_storage(team, stored.stored_bytes(tx, team.id))
    draft = _draft(tx, team, request)
    draft.job.run, draft.job.idempotency_key = run.id, key
    _store(tx, team, [draft])
    return draft.job


def submit_recheck(tx: Transaction, original: JobRow, request: EvaluationRequest) -> None:
    """Submits a job that measures the original job's kernel again.

    The recheck belongs to the same team, so that it keeps to the team's pools and takes no other team's turn.
    """
    team = tx.get_one(TeamRow, original.team_id)
    draft = _draft(tx, team, request)
    draft.job.recheck_of = original.id
    if obstacle := Fleet(tx, team).obstacle(draft.job):
        raise Fault("nobody_offers", obstacle)
    _store(tx, team, [draft])


def _with_keys(tx: Transaction, team_id: int, keys: list[str]) -> dict[str | None, JobRow]:
    jobs = tx.scalars(_WITH_KEYS, {"team": team_id, "keys": keys}) if keys else ()
    return {job.idempotency_key: job for job in jobs}


def _store(tx: Transaction, team: TeamRow, drafts: list[_Draft]) -> None:
    content.put_kernels(tx, team.id, [kernel for draft in drafts for kernel in draft.kernels])
    transitions.enter(tx, team, [draft.job for draft in drafts])
    for draft in drafts:
        if draft.resumes:
            run_store.copy_run(tx, draft.resumes, draft.job)


def _draft(tx: Transaction, team: TeamRow, request: AnyRequest) -> _Draft:
    fleet = Fleet(tx, team)
    fleet.check_target(request)
    if reason := teams.out_of_device_time(tx, team):
        raise MkbError("quota_exceeded", reason)
    if isinstance(request, RunRequest):
        fleet.check_form(request.form, request.engine)
        return _Draft(_run(tx, team, request), resumes=_resumable(tx, team, request) if request.resumes else None)
    if isinstance(request, ModelRequest):
        return _Draft(_model_job(tx, team, fleet, request))
    return _task_job(tx, team, fleet, request)


def _task_job(tx: Transaction, team: TeamRow, fleet: Fleet, request: TaskRequest) -> _Draft:
    kernel = _kernel(request.files) if isinstance(request, KernelRequest) else None
    parent = _parent(request.parent) if isinstance(request, EvaluationRequest) and request.parent is not None else None
    task_name = content.use_task(tx, team.id, request.task)
    form: Form = request.form or (kernel.form if kernel else "portable")
    fleet.check_form(form, request.engine)
    if request.run:
        _keep_open(tx, team, request.run)
    correct = request.correct if isinstance(request, ExaminationRequest) else None
    seed = choose_seed(request.seed)
    spec = JobSpec(**request.measuring | {"form": form}, seed=seed, correct=correct, parent=parent and parent.hash)
    kind: JobKind = "baseline" if not kernel else "evaluation" if correct is None else "examination"
    job = JobRow(
        kind=kind,
        state="queued",
        stage="builder",
        run=request.run,
        task=request.task,
        task_name=task_name,
        source=kernel and kernel.hash,
        target=request.target,
        compiler=request.compiler,
        form=form,
        order=documents.dump(spec),
    )
    return _Draft(job, [each for each in (kernel, parent) if each])


def _model_job(tx: Transaction, team: TeamRow, fleet: Fleet, request: ModelRequest) -> JobRow:
    form: Form = form_inside(request.engine) if request.files.tuned else "portable"
    fleet.check_form(form, request.engine)
    content.use_model_files(tx, team.id, *filter(None, dict(request.files).values()))
    spec = JobSpec(**request.measuring | {"form": form}, seed=0, race=request.files)
    return JobRow(
        kind="race",
        task_name="A whole model",
        state="queued",
        stage="builder",
        target=request.target,
        form=form,
        order=documents.dump(spec),
    )


def _kernel(files: dict[str, str]) -> Kernel:
    kernel = Kernel(files=files)
    for name, text in kernel.files.items():
        if "\0" in text or text != files[name]:  # Kernel replaces what has no UTF-8 form.
            raise MkbError("bad_kernel", f"{name} holds a NUL or half a character; send C++ source as UTF-8 text")
    return kernel


def _parent(files: dict[str, str]) -> Kernel:
    try:
        return _kernel(files)
    except MkbError as error:
        raise MkbError(error.code, f"in the parent, {error.message}") from None


def _keep_open(tx: Transaction, team: TeamRow, run_id: str) -> None:
    run = find_job(tx, teams.Caller(team), run_id, kind="run", lock=True)
    if (run.state, run.stage) != ("running", "client"):
        raise MkbError("run_closed", f"run {run_id} is not an open `client` run; start one with POST /v1/runs")
    run.lease_until = tx.now + teams.DAY_S


def _run(tx: Transaction, team: TeamRow, request: RunRequest) -> JobRow:
    request = _with_tasks(request)
    names = Counter(content.use_task(tx, team.id, task) for task in request.tasks or ())
    if twice := [name for name, count in names.items() if count > 1]:
        raise MkbError("ambiguous_task", f"two of the run's tasks are named {twice[0]}; rename one, or leave it out")
    job = JobRow(kind="run", state="queued", stage="agent", target=request.target, order=documents.dump(request))
    if request.solver == "client":
        if tx.execute(_OPEN_RUNS, {"team": team.id}).scalar_one() >= _MAX_OPEN_RUNS:
            raise Fault("queue_full", f"a team may have {_MAX_OPEN_RUNS} `client` runs open; finish or cancel some")
        job.state, job.stage, job.lease_until = "running", "client", tx.now + teams.DAY_S
    elif not asks_a_model(request.solver):
        if request.models:
            raise MkbError("bad_option", f"the {request.solver} solver asks no model; leave the model out")
    elif not request.models:
        raise MkbError("bad_option", f"the {request.solver} solver needs a model; GET /v1/workers lists them")
    else:
        Fleet(tx, team).check_models(request.models)
        if reason := teams.out_of_model_budget(tx, team):
            raise MkbError("quota_exceeded", reason)
        job.models = "\n".join(sorted(request.models))
    return job


def _resumable(tx: Transaction, team: TeamRow, request: RunRequest) -> JobRow:
    old = find_job(tx, teams.Caller(team), str(request.resumes), kind="run")
    if old.state not in ENDED:
        raise MkbError("run_in_progress", f"run {old.id} has not ended; wait for it, or cancel it")
    before, now = run_store.request_of(old), _with_tasks(request)
    if differing := before.differences(now):
        raise MkbError("different_run", f"run {old.id} had other {', '.join(differing)}; repeat them to resume it")
    return old


def _with_tasks(request: RunRequest) -> RunRequest:
    tasks = request.tasks or catalog.listings(catalog.suite_named(request.suite))
    return request.model_copy(update={"tasks": tuple(dict.fromkeys(tasks))})
