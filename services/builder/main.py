"""Compiles kernels for the devices that their jobs ask for."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from sqlalchemy import ColumnElement, or_

from mkb.compiler.device import QEMU, Device
from mkb.engines.registry import engine_named, host_of
from mkb.errors import Fault, MkbError
from mkb.farm.fleet import health
from mkb.farm.fleet.fleet import SIMULATOR, Fleet, suited
from mkb.farm.queue import transitions
from mkb.farm.queue.handover import JobSpec, StoredBuild, open_model_job, open_task, without_sources
from mkb.farm.storage import content, documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import DeviceRow, JobRow, TeamRow
from mkb.farm.worker.worker import Attempt, Worker, WorkerThread
from mkb.frozen import Frozen
from mkb.judge.evaluation import Evaluation
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Form, Kernel
from mkb.pipeline.building import BuildStage, Built
from mkb.pipeline.model_building import ModelBuilder
from mkb.pipeline.models import ModelTiming
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import plan_for, verdict_on
from mkb.system.logs import surviving
from mkb.system.sandbox import Guard
from mkb.targets.cpu import host_device
from mkb.targets.registry import TARGETS, target_class

_POLL_S = 1

_stage = cache(BuildStage)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ForDevice:
    built: Built
    findings: Findings | None = None
    model_job: bytes | None = None


def serve(worker: Worker, *, slots: int, guards: Guard) -> None:
    builder = BuildWorker(_compilers(_stage(guards)), _forms(), guards)
    threads = [WorkerThread(transitions.Consumer("builder", builder.takes), builder.do) for _ in range(slots)]
    beside = partial(_submit_checks, worker) if "android" in builder.compilers else None
    worker.serve(threads, beside=beside, compilers=builder.compilers, forms=list(builder.forms))


def _submit_checks(worker: Worker) -> None:
    while True:
        with surviving():
            with worker.database.read() as tx:
                phones = health.unchecked(tx)
            for phone in phones:
                with worker.database.write() as tx:
                    submitted = health.submit_check(tx, phone)
                if submitted:
                    worker.notifier.notify("builder")
        time.sleep(_POLL_S)


def _compilers(stage: BuildStage) -> dict[str, str]:
    found = {}
    for platform in dict.fromkeys(target_class(name).platform() for name in TARGETS):
        try:
            found[platform] = stage.compiler(platform, Measuring())
        except MkbError as error:
            _log.info("cannot build for %s: %s", platform, error)
    try:
        engine_named(Measuring().engine).check_ready(QEMU)
        found[SIMULATOR] = stage.compiler(QEMU, Measuring())
    except MkbError as error:
        _log.info("cannot build for %s: %s", SIMULATOR, error)
    return found


def _forms() -> tuple[Form, ...]:
    try:
        host_of("mnn").check_ready(host_device().platform)
    except MkbError as error:
        _log.info("cannot build the mnn form: %s", error)
        return ("portable",)
    return ("portable", "mnn")


@dataclass(frozen=True)
class BuildWorker:
    compilers: dict[str, str]  # By platform.
    forms: tuple[Form, ...]
    guards: Guard

    def takes(self, tx: Transaction, team: TeamRow) -> ColumnElement[bool]:
        fleet = Fleet(tx, team)
        return JobRow.form.in_(self.forms) & or_(
            *(
                (JobRow.compiler.is_(None) | (JobRow.compiler == compiler)) & JobRow.target.in_(fleet.targets(platform))
                for platform, compiler in self.compilers.items()
            )
        )

    def do(self, attempt: Attempt) -> None:
        work, row = attempt.read(partial(self._gather, attempt.job))
        outcome = attempt.isolated(work)
        if isinstance(outcome, _ForDevice):
            attempt.write(partial(_hand_over, outcome, row))
            attempt.worker.notifier.notify("device")
        else:
            attempt.write(partial(transitions.finish, result=outcome))

    def _gather(self, job: JobRow, tx: Transaction) -> tuple[Callable[[], _ForDevice | Frozen], DeviceRow]:
        online = Fleet(tx, tx.get_one(TeamRow, job.team_id)).online_devices(job.target)
        spec = documents.load(JobSpec, job.order)
        row = next(iter(suited([row for row in online if row.platform in self.compilers], spec)), None)
        if not row:
            raise Fault("device_lost", f"the device for '{job.target}' went offline")
        device = documents.load(Device, row.description)
        if spec.race:
            files = content.get_blobs(tx, *filter(None, (spec.race.race, spec.race.stock, spec.race.tuned)))
            return partial(self._build_model, spec, files, device), row
        task = content.get_task(tx, str(job.task))
        if job.kind == "baseline":
            return partial(self._build_baseline, spec, task, device), row
        kernel, parent = (
            content.get_kernel(tx, job.source),
            content.get_kernel(tx, spec.parent) if spec.parent else None,
        )
        return partial(self._build, spec, task, kernel, parent, row.target, device), row

    def _build_baseline(self, spec: JobSpec, stored: content.StoredTask, device: Device) -> _ForDevice:
        return _ForDevice(_stage(self.guards).baseline(open_task(stored), device, spec))

    def _build_model(self, spec: JobSpec, files: list[bytes], device: Device) -> _ForDevice | ModelTiming:
        job = open_model_job(*files)
        built = ModelBuilder(_stage(self.guards), device).build(job, spec)
        return _ForDevice(built, model_job=without_sources(job)) if isinstance(built, Built) else built

    def _build(
        self,
        spec: JobSpec,
        stored: content.StoredTask,
        kernel: Kernel,
        parent: Kernel | None,
        target: str,
        device: Device,
    ) -> _ForDevice | Evaluation | Findings:
        """Returns the build for a device to run, or the job's result if the job needs no device."""
        stage, task = _stage(self.guards), open_task(stored)
        if spec.correct is None:
            built = stage.build(task, kernel, device, spec)
            if built.build.binary:
                return _ForDevice(stage.with_parent(task, parent, device, built))
            return verdict_on(task, plan_for(task, built, spec.seed), built, None, target, device)
        findings, to_run = stage.examine(task, kernel, device, spec, correct=spec.correct)
        return _ForDevice(to_run, findings) if to_run else findings


def _hand_over(outcome: _ForDevice, device: DeviceRow, tx: Transaction, job: JobRow) -> None:
    build = StoredBuild.pack(tx, outcome.built, outcome.findings, outcome.model_job)
    content.hold_blobs(tx, job.team_id, build.hashes(), within_quota=not job.recheck_of)
    job.handover = documents.dump(build)
    transitions.pass_on(tx, job, "device", f"built for {device.model}", built_for=device.build_key)
