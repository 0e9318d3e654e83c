"""The farm's tables. Times are seconds since 1970 by the database's clock, since the workers' clocks differ.

Only `sources` and `run_log` hold users' code, and a device worker can read neither table, nor `tokens`.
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
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from mkb.farm.schema import JobKind, Stage, State, WorkerRole
from mkb.judge.evaluation import Status
from mkb.kernels.kernel import Form

MAX_STRIKES = 6  # More than a job has tries, so that no one job can put a phone in quarantine.


class Row(DeclarativeBase):
    # Constraints need names, so that a later migration can change them.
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
        **dict.fromkeys((str, Form, JobKind, WorkerRole, Stage, State, Status), Text),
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
    daily_tokens: Mapped[int | None] = mapped_column(default=10_000_000)
    daily_usd: Mapped[float | None] = mapped_column(default=20)
    stored_bytes: Mapped[int | None] = mapped_column(default=10 << 30)


class TokenRow(Row):
    __tablename__ = "tokens"
    __table_args__ = (UniqueConstraint("team_id", "name"),)

    hash: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = part_of("teams.id")
    name: Mapped[str]
    admin: Mapped[bool]


class SessionRow(Row):
    """A browser's session. Revoking the token that started the session signs the browser out."""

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


class ReservationRow(Row):
    """The most that a request to a model can cost, for as long as the request is under way."""

    __tablename__ = "reservations"

    id: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = part_of("teams.id")
    worker: Mapped[str]
    started_at: Mapped[float]  # Of the worker's process, by its own clock.
    tokens: Mapped[int]
    usd: Mapped[float]


class HoldingRow(Row):
    """A blob or a source that counts towards a team's stored bytes."""

    __tablename__ = "holdings"

    team_id: Mapped[int] = part_of("teams.id", primary_key=True)
    hash: Mapped[str] = mapped_column(primary_key=True)
    bytes: Mapped[int]


class StorageRow(Row):
    """All that a team stores, which accounts/stored.py counts."""

    __tablename__ = "storage"

    team_id: Mapped[int] = part_of("teams.id", primary_key=True)
    bytes: Mapped[int] = mapped_column(default=0)


class ShareRow(Row):
    """A team's place in one line of the fair queue, which queue/shares.py explains."""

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


class ModelFileRow(Row):
    """A blob that a team has uploaded for a model job."""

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
    kind: Mapped[JobKind]
    run: Mapped[str | None] = part_of("jobs.id")
    task: Mapped[str | None]
    task_name: Mapped[str | None]
    recheck_of: Mapped[str | None]  # The job whose kernel the farm is measuring again, for a leaderboard.
    source: Mapped[str | None] = mapped_column(ForeignKey("sources.hash"))
    target: Mapped[str]
    compiler: Mapped[str | None]
    form: Mapped[Form] = mapped_column(default="portable", server_default="portable")  # The form its builder needs.
    models: Mapped[str] = mapped_column(default="")  # The models that the agent worker must serve, one to a line.
    order: Mapped[str]  # The rest of the request, as JSON.
    idempotency_key: Mapped[str | None]
    request_hash: Mapped[str | None]
    created_at: Mapped[float]

    # How far the job has come.
    state: Mapped[State]
    stage: Mapped[Stage]
    revision: Mapped[int] = mapped_column(default=0)
    attempt: Mapped[int] = mapped_column(default=0)  # Counts claims. Only the latest attempt may write.
    setbacks: Mapped[int] = mapped_column(default=0)  # Failed tries since the job last made progress.
    handover: Mapped[str | None]  # What one attempt leaves for the next, as JSON.
    built_for: Mapped[str | None]
    device: Mapped[str | None]
    worker: Mapped[str | None]
    since: Mapped[float]  # When the job was claimed or, if it is queued, from when it may be claimed.
    lease_until: Mapped[float | None]
    stranded_at: Mapped[float | None]
    device_seconds: Mapped[float] = mapped_column(default=0)

    # How the job ended.
    finished_at: Mapped[float | None]
    result: Mapped[str | None]
    status: Mapped[Status | None]
    speedup: Mapped[float | None]
    estimated: Mapped[bool] = mapped_column(default=False, server_default=false())  # Whether `speedup` is an estimate.
    error_code: Mapped[str | None]
    error_message: Mapped[str | None]
    scored_at: Mapped[float | None]  # When the leaderboards took account of the job.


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


class RunLogRow(Row):
    """An entry of a run's log. Rows are only ever added."""

    __tablename__ = "run_log"
    __table_args__ = (
        UniqueConstraint("job", "id"),
        Index("run_log_of_a_task", "job", "task", "number"),
        Index("run_log_by_source", "source"),
    )

    number: Mapped[int] = mapped_column(primary_key=True)
    job: Mapped[int] = part_of("jobs.number")
    task: Mapped[str]
    id: Mapped[str]
    source: Mapped[str | None] = mapped_column(ForeignKey("sources.hash"))
    entry: Mapped[str]


class WorkerRow(Row):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[WorkerRole]
    compilers: Mapped[dict[str, str]] = mapped_column(default=dict)  # By the platform that each builds for.
    forms: Mapped[list[Form]] = mapped_column(JSON, default=list, server_default="[]")
    models: Mapped[list[str]] = mapped_column(default=list)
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

    # fleet/health.py maintains these columns.
    trusted: Mapped[bool] = mapped_column(default=True)
    strikes: Mapped[int] = mapped_column(default=0)  # Failures since the device last finished a team's job.
    problem: Mapped[str | None]
    drained: Mapped[bool] = mapped_column(default=False)

    @property
    def quarantined(self) -> bool:
        return self.strikes >= MAX_STRIKES

    @property
    def withdrawn(self) -> bool:
        return self.drained or self.quarantined

    def announcement(self) -> dict[str, object]:
        """Returns the columns that the device's worker reports."""
        columns = ("name", "target", "model", "platform", "build_key", "description", "pool")
        return {column: getattr(self, column) for column in columns}


class CounterRow(Row):
    """Running totals for /metrics, which outlive both processes and pruned jobs."""

    __tablename__ = "tallies"

    metric: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    bucket: Mapped[int] = mapped_column(primary_key=True)
    count: Mapped[int]
    total: Mapped[float]


class VitalRow(Row):
    """The latest reading of a phone's temperature or charge."""

    __tablename__ = "vitals"

    device: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]
    read_at: Mapped[float]
