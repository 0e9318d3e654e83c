"""The farm's tables. Times are seconds since 1970 by the database's clock, since the workers' clocks differ.

Only `sources` and `run_tasks` hold users' code, and a device worker reads neither those nor `tokens`.
"""

from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from mkb.farm.schema import Kind, Role, Stage, State
from mkb.judge.evaluation import Status

MAX_STRIKES = 6  # More than a job has tries, so that no one job can put a phone in quarantine.


class Row(DeclarativeBase):
    # Constraints need names, for a later migration to change them by.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[object, object]] = {
        int: BigInteger().with_variant(Integer, "sqlite"),  # SQLite numbers only an INTEGER key by itself.
        float: Double,
        list[str]: JSON,
        dict[str, str]: JSON,
        **dict.fromkeys((str, Kind, Role, Stage, State, Status), Text),
    }


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, postgresql_where=text(where), sqlite_where=text(where))


def part_of(column: str, **options: Any) -> Mapped[Any]:
    return mapped_column(ForeignKey(column, ondelete="CASCADE"), **options)


class TeamRow(Row):
    __tablename__ = "teams"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    pools: Mapped[list[str]] = mapped_column(default=list)
    queued_jobs: Mapped[int] = mapped_column(default=5000)
    requests_per_minute: Mapped[int] = mapped_column(default=20_000)
    daily_device_seconds: Mapped[float | None]
    daily_tokens: Mapped[int | None]
    daily_usd: Mapped[float | None]


class TokenRow(Row):
    __tablename__ = "tokens"
    __table_args__ = (UniqueConstraint("team_id", "name"),)

    hash: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = part_of("teams.id")
    name: Mapped[str]
    admin: Mapped[bool]


class SessionRow(Row):
    """A browser that has signed in. Revoking its token signs it out."""

    __tablename__ = "sessions"

    hash: Mapped[str] = mapped_column(primary_key=True)
    token: Mapped[str] = part_of("tokens.hash")
    expires_at: Mapped[float]


class SpendingRow(Row):
    __tablename__ = "spending"

    team_id: Mapped[int] = part_of("teams.id", primary_key=True)
    day: Mapped[int] = mapped_column(primary_key=True)
    device_seconds: Mapped[float] = mapped_column(default=0)
    tokens: Mapped[int] = mapped_column(default=0)
    usd: Mapped[float] = mapped_column(default=0)


class ShareRow(Row):
    """A team's place in one line. shares.py explains it."""

    __tablename__ = "shares"

    line: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = part_of("teams.id", primary_key=True)
    start: Mapped[float] = mapped_column(default=0)
    finish: Mapped[float] = mapped_column(default=0)


class BlobRow(Row):
    __tablename__ = "blobs"

    hash: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]
    used_at: Mapped[float]


class RaceFileRow(Row):
    """A blob that a team has uploaded for a race."""

    __tablename__ = "race_files"

    hash: Mapped[str] = part_of("blobs.hash", primary_key=True)
    team_id: Mapped[int] = part_of("teams.id", primary_key=True)


class SourceRow(Row):
    __tablename__ = "sources"

    hash: Mapped[str] = mapped_column(primary_key=True)
    kernel: Mapped[str]
    used_at: Mapped[float]


class PublicationRow(Row):
    __tablename__ = "publications"

    team_id: Mapped[int] = part_of("teams.id", primary_key=True)
    task: Mapped[str] = mapped_column(primary_key=True)
    source: Mapped[str] = mapped_column(ForeignKey("sources.hash"), primary_key=True)


class TaskRow(Row):
    """A task that a team has uploaded."""

    __tablename__ = "tasks"

    team_id: Mapped[int] = part_of("teams.id", primary_key=True)
    id: Mapped[str] = mapped_column(ForeignKey("blobs.hash"), primary_key=True)
    name: Mapped[str]
    operator: Mapped[str]
    category: Mapped[str]
    used_at: Mapped[float]


class JobRow(Row):
    __tablename__ = "jobs"
    __table_args__ = (
        CheckConstraint("(state = 'done') = (result IS NOT NULL)", name="result_when_done"),
        CheckConstraint("(state = 'failed') = (error_code IS NOT NULL)", name="error_when_failed"),
        partial_index("one_job_on_a_device", "device", where="state = 'running'", unique=True),
        partial_index(
            "one_job_for_a_key", "team_id", "idempotency_key", where="idempotency_key IS NOT NULL", unique=True
        ),
        partial_index("jobs_in_line", "team_id", "stage", "number", where="state = 'queued'"),
        partial_index("jobs_of_a_run", "run", "number", where="run IS NOT NULL"),
        partial_index("jobs_to_score", "number", where="finished_at IS NOT NULL AND scored_at IS NULL"),
        partial_index("jobs_rechecking", "recheck_of", where="recheck_of IS NOT NULL"),
        Index("jobs_of_a_team", "team_id", "number"),
        Index("jobs_by_state", "state", "number"),
        Index("jobs_by_kind", "kind", "number"),
        Index("jobs_by_status", "status", "number"),
        Index("jobs_by_task", "task", "number"),
        Index("jobs_by_source", "source"),
    )

    # What was asked for.
    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    team_id: Mapped[int] = part_of("teams.id")
    kind: Mapped[Kind]
    run: Mapped[str | None] = part_of("jobs.id")
    task: Mapped[str | None]
    task_name: Mapped[str | None]
    recheck_of: Mapped[str | None]  # The job whose kernel the farm is measuring again, for a leaderboard.
    source: Mapped[str | None] = mapped_column(ForeignKey("sources.hash"))
    target: Mapped[str]
    compiler: Mapped[str | None]
    models: Mapped[str] = mapped_column(default="")  # What its worker must serve, one to a line. See needs_of.
    order: Mapped[str]  # The rest of the request, as JSON.
    idempotency_key: Mapped[str | None]
    request_hash: Mapped[str | None]
    created_at: Mapped[float]

    # How far it has come.
    state: Mapped[State]
    stage: Mapped[Stage]
    revision: Mapped[int] = mapped_column(default=0)
    attempt: Mapped[int] = mapped_column(default=0)  # Goes up with each claim. Only the latest may write.
    setbacks: Mapped[int] = mapped_column(default=0)  # Since it last made progress.
    handover: Mapped[str | None]  # What one attempt leaves for the next, as JSON.
    built_for: Mapped[str | None]
    device: Mapped[str | None]
    worker: Mapped[str | None]
    since: Mapped[float]  # When it was claimed or, if queued, from when it may be.
    lease_until: Mapped[float | None]
    stranded_at: Mapped[float | None]
    device_seconds: Mapped[float] = mapped_column(default=0)

    # How it ended.
    finished_at: Mapped[float | None]
    result: Mapped[str | None]
    status: Mapped[Status | None]
    speedup: Mapped[float | None]
    error_code: Mapped[str | None]
    error_message: Mapped[str | None]
    scored_at: Mapped[float | None]  # When the leaderboards took account of it.


class EventRow(Row):
    __tablename__ = "events"
    __table_args__ = (
        partial_index("one_ending", "job", where="state IN ('done', 'failed', 'cancelled')", unique=True),
    )

    job: Mapped[int] = part_of("jobs.number", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float]
    state: Mapped[State]
    message: Mapped[str]
    task: Mapped[str | None]


class RunTaskRow(Row):
    __tablename__ = "run_tasks"

    job: Mapped[int] = part_of("jobs.number", primary_key=True)
    task: Mapped[str] = mapped_column(primary_key=True)
    record: Mapped[str]


class WorkerRow(Row):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[Role]
    compilers: Mapped[dict[str, str]] = mapped_column(default=dict)  # By the platform that each builds for.
    models: Mapped[list[str]] = mapped_column(default=list)  # For a builder, its forms.
    online_until: Mapped[float]


class DeviceRow(Row):
    __tablename__ = "devices"

    name: Mapped[str] = mapped_column(primary_key=True)
    target: Mapped[str]
    model: Mapped[str]
    platform: Mapped[str]
    build_key: Mapped[str]  # Equal for devices that can run each other's binaries.
    description: Mapped[str]
    pool: Mapped[str | None]
    online_until: Mapped[float]

    # health.py keeps these.
    trusted: Mapped[bool] = mapped_column(default=True)
    strikes: Mapped[int] = mapped_column(default=0)  # Failures since it last finished a team's job.
    problem: Mapped[str | None]
    drained: Mapped[bool] = mapped_column(default=False)

    @property
    def quarantined(self) -> bool:
        return self.strikes >= MAX_STRIKES

    @property
    def withdrawn(self) -> bool:
        return self.drained or self.quarantined

    def announcement(self) -> dict[str, object]:
        """The columns that its worker knows best."""
        columns = ("name", "target", "model", "platform", "build_key", "description", "pool")
        return {column: getattr(self, column) for column in columns}


class TallyRow(Row):
    """Running totals for /metrics, which outlive both processes and pruned jobs."""

    __tablename__ = "tallies"

    metric: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    bucket: Mapped[int] = mapped_column(primary_key=True)
    count: Mapped[int]
    total: Mapped[float]
