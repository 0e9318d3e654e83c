"""Compiles kernels for the devices that their jobs ask for."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from sqlalchemy import ColumnElement, or_

from mkb.errors import Fault, MkbError
from mkb.farm import content, health, ledger
from mkb.farm.database import Transaction
from mkb.farm.fleet import Fleet, needs_of
from mkb.farm.handover import Order, Parcel, open_race, race_for_device
from mkb.farm.logs import surviving
from mkb.farm.tables import DeviceRow, JobRow, TeamRow
from mkb.farm.worker import Attempt, Lane, Worker
from mkb.frozen import Frozen
from mkb.judge.evaluation import Evaluation
from mkb.judge.findings import Findings
from mkb.kernel import Form, Kernel
from mkb.mnn.releases import TREE
from mkb.optimize.race import RaceResult
from mkb.optimize.track import RaceBuilder
from mkb.pipeline import BuildStage, Built, verdict_on
from mkb.targets.cpu import host_device
from mkb.targets.device import QEMU, Device

_LOOK_S = 1

_stage = cache(BuildStage)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ForDevice:
    built: Built
    findings: Findings | None = None
    race: bytes | None = None


def serve(worker: Worker, *, slots: int, allow_unsandboxed: bool) -> None:
    builder = Builder(_compilers(_stage(allow_unsandboxed=allow_unsandboxed)), _forms(), allow_unsandboxed)
    lanes = [Lane(ledger.Seat("builder", builder.takes), builder.do) for _ in range(slots)]
    beside = partial(_order_checks, worker) if "android" in builder.compilers else None
    worker.serve(lanes, beside=beside, compilers=builder.compilers, models=list(builder.forms))


def _order_checks(worker: Worker) -> None:
    while True:
        with surviving():
            with worker.database.read() as tx:
                phones = health.unchecked(tx)
            for phone in phones:
                with worker.database.write() as tx:
                    ordered = health.order_check(tx, phone)
                if ordered:
                    worker.bell.ring("builder")
        time.sleep(_LOOK_S)


def _compilers(stage: BuildStage) -> dict[str, str]:
    found = {}
    for platform in (host_device().platform, "android", QEMU):
        try:
            found[platform] = stage.compiler(platform)
        except MkbError as error:
            _log.info("cannot build for %s: %s", platform, error)
    return found


def _forms() -> tuple[Form, ...]:
    try:
        TREE.find()
    except MkbError as error:
        _log.info("cannot build the mnn form: %s", error)
        return ("portable",)
    return ("portable", "mnn")


@dataclass(frozen=True)
class Builder:
    compilers: dict[str, str]  # By platform.
    forms: tuple[Form, ...]
    allow_unsandboxed: bool

    def takes(self, tx: Transaction, team: TeamRow) -> ColumnElement[bool]:
        fleet = Fleet(tx, team)
        return JobRow.models.in_(map(needs_of, self.forms)) & or_(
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
            attempt.worker.bell.ring("device")
        else:
            attempt.write(partial(ledger.finish, result=outcome))

    def _gather(self, job: JobRow, tx: Transaction) -> tuple[Callable[[], _ForDevice | Frozen], DeviceRow]:
        online = Fleet(tx, tx.get_one(TeamRow, job.team_id)).online_devices(job.target)
        row = next((row for row in online if row.platform in self.compilers), None)
        if not row:
            raise Fault("device_lost", f"the device for '{job.target}' went offline")
        order = Order.model_validate_json(job.order)
        device = Device.model_validate_json(row.description).under(order.isa)
        if order.race:
            files = content.get_blobs(tx, *filter(None, (order.race.race, order.race.stock, order.race.tuned)))
            return partial(self._build_race, files, device), row
        task, kernel = content.get_task(tx, str(job.task)), content.get_kernel(tx, job.source)
        return partial(self._build, order, task, kernel, row.target, device), row

    def _build_race(self, files: list[bytes], device: Device) -> _ForDevice | RaceResult:
        race = open_race(*files)
        built = RaceBuilder(_stage(allow_unsandboxed=self.allow_unsandboxed), device).build(race)
        return _ForDevice(built, race=race_for_device(race)) if isinstance(built, Built) else built

    def _build(
        self, order: Order, task: content.StoredTask, kernel: Kernel, target: str, device: Device
    ) -> _ForDevice | Evaluation | Findings:
        """Gives the job's result, where that needs no device."""
        stage, plan = _stage(allow_unsandboxed=self.allow_unsandboxed), order.plan(task)
        if order.correct is None:
            built = stage.build(plan.task, kernel, device, order.form)
            return _ForDevice(built) if built.build.binary else verdict_on(plan, built, None, target, device)
        findings, sanitized = stage.examine(plan.task, kernel, device, correct=order.correct, form=order.form)
        return _ForDevice(sanitized, findings) if sanitized else findings


def _hand_over(outcome: _ForDevice, device: DeviceRow, tx: Transaction, job: JobRow) -> None:
    job.handover = Parcel.pack(tx, outcome.built, outcome.findings, outcome.race).model_dump_json()
    ledger.pass_on(tx, job, "device", f"built for {device.model}", built_for=device.build_key)
