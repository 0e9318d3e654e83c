"""What the devices are doing, and what is waiting for them. Of other teams' jobs it gives only the number."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import func, select

from mkb.farm.database import Transaction
from mkb.farm.fleet import Fleet, aliases
from mkb.farm.jobs import summarise_job
from mkb.farm.schema import DeviceInfo, JobSummary, Stage, WorkerInfo
from mkb.farm.tables import DeviceRow, JobRow, TeamRow
from mkb.farm.teams import Caller
from mkb.farm.vitals import latest_vitals


@dataclass(frozen=True)
class DeviceActivity:
    info: DeviceInfo
    vitals: dict[str, float]
    job: JobSummary | None  # What it is doing, if the caller may see that.
    queued: int  # Jobs that it could take, built or not.


@dataclass(frozen=True)
class Activity:
    devices: list[DeviceActivity]
    workers: list[WorkerInfo]
    queued: Counter[Stage]


def read_activity(tx: Transaction, caller: Caller) -> Activity:
    fleet, vitals = Fleet(tx, None if caller.admin else caller.team), latest_vitals(tx)
    running = select(JobRow, TeamRow).join(TeamRow).where(JobRow.state == "running", JobRow.stage == "device")
    jobs = {job.device: summarise_job(job, team) for job, team in tx.execute(running) if caller.sees(team.id)}
    needs = (JobRow.stage, JobRow.target, JobRow.built_for)
    lines = tx.execute(select(*needs, func.count()).where(JobRow.state == "queued").group_by(*needs)).all()
    by_stage: Counter[Stage] = Counter()
    for stage, _, _, count in lines:
        by_stage[stage] += count

    def waiting_for(device: DeviceRow) -> int:
        return sum(
            count
            for stage, target, built_for, count in lines
            if stage != "agent" and target in aliases(device) and built_for in (None, device.build_key)
        )

    rows = {row.name: row for row in tx.scalars(select(DeviceRow))}
    devices = [
        DeviceActivity(info, vitals.get(info.name, {}), jobs.get(info.name), waiting_for(rows[info.name]))
        for info in fleet.describe_devices()
        if info.name in rows
    ]
    return Activity(devices, fleet.describe_workers(), by_stage)
