"""The devices' current jobs and queues. Other teams' jobs are only counted."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import func, select

from mkb.farm.accounts.teams import Caller
from mkb.farm.fleet.fleet import Fleet, aliases
from mkb.farm.fleet.vitals import latest_vitals
from mkb.farm.queue.jobs import summarise_job
from mkb.farm.schema import DeviceInfo, JobSummary, Stage, WorkerInfo
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import DeviceRow, JobRow, TeamRow


@dataclass(frozen=True)
class DeviceActivity:
    info: DeviceInfo
    vitals: dict[str, float]
    job: JobSummary | None  # The device's current job, if the caller may see that job.
    queued: int  # The number of jobs that the device could take, built or not.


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
