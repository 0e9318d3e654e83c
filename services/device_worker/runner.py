"""Describes one device of a worker, and runs jobs on that device."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from sqlalchemy import ColumnElement, false

from mkb.engines.registry import engine_named
from mkb.errors import Fault
from mkb.farm.accounts.teams import CHECKER, out_of_device_time
from mkb.farm.fleet import health
from mkb.farm.fleet.fleet import aliases, open_to, platform_of
from mkb.farm.queue import transitions
from mkb.farm.queue.handover import JobSpec, StoredBuild, open_model_job, open_task
from mkb.farm.storage import content, documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import DeviceRow, JobRow, TeamRow
from mkb.farm.worker.worker import Attempt
from mkb.frozen import Frozen, digest
from mkb.judge.baseline import Baseline
from mkb.judge.evaluation import JUDGE_VERSION, Evaluation
from mkb.judge.findings import Findings
from mkb.pipeline.building import Built
from mkb.pipeline.conditions import with_engines
from mkb.pipeline.models import ModelTiming
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from mkb.system.sandbox import Guard
from mkb.targets import wire

_stage = cache(DeviceStage)


def consumer_for(device: DeviceRow) -> transitions.Consumer:
    def takes(tx: Transaction, team: TeamRow) -> ColumnElement[bool]:
        now = tx.get_one(DeviceRow, device.name)
        if now.withdrawn or not (now.trusted or team.name == CHECKER):
            return false()
        if not open_to(device, team) or out_of_device_time(tx, team):
            return false()
        return (JobRow.built_for == device.build_key) & JobRow.target.in_(aliases(device))

    return transitions.Consumer("device", takes, device)


@dataclass(frozen=True)
class DeviceRunner:
    target: str
    guards: Guard

    def describe(self, worker: str, pool: str | None) -> DeviceRow:
        device = with_engines(DeviceStage(self.target, self.guards).device)
        if device.timing == "estimated":  # The operator should meet a missing kit now, and not a client later.
            engine_named(Measuring().engine).check_ready(device.platform)
        return DeviceRow(
            name=f"{self.target}@{worker}",
            target=self.target,
            model=device.model,
            platform=platform_of(device),
            # A build holds the timing programs, so a job that was built for an earlier judge is built again.
            build_key=digest(
                f"{JUDGE_VERSION}.{wire.VERSION}", device.platform, device.model, *device.features, *device.engines
            ),
            description=documents.dump(device),
            pool=pool,
        )

    def do(self, attempt: Attempt) -> None:
        attempt.write(partial(transitions.finish, result=attempt.isolated(self._work(attempt))))

    def do_on_phone(self, attempt: Attempt) -> None:
        work = self._work(attempt)
        try:
            result = attempt.isolated(work, elsewhere=True)
        except Fault as error:
            attempt.write(partial(health.note_fault, error=error))
            raise
        attempt.write(partial(_finish_on_phone, result))

    def _work(self, attempt: Attempt) -> Callable[[], Frozen]:
        job = attempt.job
        spec, stored_build = documents.load(JobSpec, job.order), documents.load(StoredBuild, job.handover)
        if stored := stored_build.model_job:
            model_job, built = attempt.read(lambda tx: (content.get_blobs(tx, stored)[0], stored_build.unpack(tx)))
            return partial(self._time_model, model_job, built)
        task, built = attempt.read(lambda tx: (content.get_task(tx, str(job.task)), stored_build.unpack(tx)))
        if job.kind == "baseline":
            return partial(self._time_baseline, spec, task, built)
        return partial(self._run, spec, task, built, stored_build.findings)

    def _time_baseline(self, spec: JobSpec, stored: content.StoredTask, built: Built) -> Baseline:
        return _stage(self.target, self.guards).baseline(open_task(stored), built, spec.seed)

    def _time_model(self, job: bytes, built: Built) -> ModelTiming:
        return _stage(self.target, self.guards).time_model(open_model_job(job), built)

    def _run(
        self, spec: JobSpec, stored: content.StoredTask, built: Built, findings: Findings | None
    ) -> Evaluation | Findings:
        stage, task = _stage(self.target, self.guards), open_task(stored)
        return stage.examine(task, built, spec.seed, findings) if findings else stage.evaluate(task, built, spec.seed)


def _finish_on_phone(result: Frozen, tx: Transaction, job: JobRow) -> None:
    health.note_result(tx, job, result)
    transitions.finish(tx, job, result)
