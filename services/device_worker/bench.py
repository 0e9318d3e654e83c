"""One device of a worker, and how it does a job."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from sqlalchemy import ColumnElement, false

from mkb.errors import Fault
from mkb.farm import content, health, ledger
from mkb.farm.database import Transaction
from mkb.farm.fleet import aliases, open_to
from mkb.farm.handover import Order, Parcel, open_race
from mkb.farm.tables import DeviceRow, JobRow, TeamRow
from mkb.farm.teams import CHECKER, out_of_device_time
from mkb.farm.worker import Attempt
from mkb.frozen import Frozen, digest
from mkb.judge.evaluation import JUDGE_VERSION, Evaluation
from mkb.judge.findings import Findings
from mkb.optimize.race import RaceResult
from mkb.optimize.track import run_race
from mkb.pipeline import Built, DeviceStage

_stage = cache(DeviceStage)


def seat_at(device: DeviceRow) -> ledger.Seat:
    def takes(tx: Transaction, team: TeamRow) -> ColumnElement[bool]:
        now = tx.get_one(DeviceRow, device.name)
        if now.withdrawn or not (now.trusted or team.name == CHECKER):
            return false()
        if not open_to(device, team) or out_of_device_time(tx, team):
            return false()
        return (JobRow.built_for == device.build_key) & JobRow.target.in_(aliases(device))

    return ledger.Seat("device", takes, device)


@dataclass(frozen=True)
class Bench:
    target: str
    allow_unsandboxed: bool

    def describe(self, worker: str, pool: str | None) -> DeviceRow:
        device = DeviceStage(self.target, allow_unsandboxed=self.allow_unsandboxed).device
        return DeviceRow(
            name=f"{self.target}@{worker}",
            target=self.target,
            model=device.model,
            platform=device.platform,
            # A build holds the programs that time it, so one that an earlier judge queued is made again.
            build_key=digest(str(JUDGE_VERSION), device.platform, device.model, *device.features),
            description=device.model_dump_json(),
            pool=pool,
        )

    def do(self, attempt: Attempt) -> None:
        attempt.write(partial(ledger.finish, result=attempt.isolated(self._work(attempt))))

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
        order, parcel = Order.model_validate_json(job.order), Parcel.model_validate_json(str(job.handover))
        if stored := parcel.race:
            race, built = attempt.read(lambda tx: (content.get_blobs(tx, stored)[0], parcel.unpack(tx)))
            return partial(self._race, order, race, built)
        task, built = attempt.read(lambda tx: (content.get_task(tx, str(job.task)), parcel.unpack(tx)))
        return partial(self._run, order, task, built, parcel.findings)

    def _race(self, order: Order, race: bytes, built: Built) -> RaceResult:
        stage = _stage(self.target, allow_unsandboxed=self.allow_unsandboxed)
        return run_race(open_race(race), built, stage, order.threads, order.timeout)

    def _run(
        self, order: Order, task: content.StoredTask, built: Built, findings: Findings | None
    ) -> Evaluation | Findings:
        stage, plan = _stage(self.target, allow_unsandboxed=self.allow_unsandboxed), order.plan(task)
        return stage.examine(plan, built, findings) if findings else stage.evaluate(plan, built)


def _finish_on_phone(result: Frozen, tx: Transaction, job: JobRow) -> None:
    health.note_result(tx, job, result)
    ledger.finish(tx, job, result)
