"""Creates the tables of the first release."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = None

INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT, REAL, BOOL, JSON = sa.Text(), sa.Double[float](), sa.Boolean(), sa.JSON()

Type = sa.types.TypeEngine[Any]


def upgrade() -> None:
    _create_accounts()
    _create_content()
    _create_queue()
    _create_fleet()
    _create_boards()


def _create_accounts() -> None:
    op.create_table(
        "teams",
        *_key(id=INT),
        *_required(name=TEXT, pools=JSON, queued_jobs=INT, requests_per_minute=INT),
        *_optional(daily_device_seconds=REAL, daily_tokens=INT, daily_usd=REAL),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "tokens",
        *_key(hash=TEXT),
        _part_of("team_id", INT, "teams.id"),
        *_required(name=TEXT, admin=BOOL),
        sa.UniqueConstraint("team_id", "name"),
    )
    op.create_table("sessions", *_key(hash=TEXT), _part_of("token", TEXT, "tokens.hash"), *_required(expires_at=REAL))
    op.create_table("spending", _team_key(), *_key(day=INT), *_required(device_seconds=REAL, tokens=INT, usd=REAL))


def _create_content() -> None:
    op.create_table("blobs", *_key(hash=TEXT), *_required(data=sa.LargeBinary(), used_at=REAL))
    op.create_table("sources", *_key(hash=TEXT), *_required(kernel=TEXT, used_at=REAL))
    op.create_table("race_files", _part_of("hash", TEXT, "blobs.hash", primary_key=True), _team_key())
    op.create_table(
        "tasks",
        _team_key(),
        sa.Column("id", TEXT, sa.ForeignKey("blobs.hash"), primary_key=True),
        *_required(name=TEXT, operator=TEXT, category=TEXT, used_at=REAL),
    )
    op.create_table(
        "publications",
        _team_key(),
        *_key(task=TEXT),
        sa.Column("source", TEXT, sa.ForeignKey("sources.hash"), primary_key=True),
    )


def _create_queue() -> None:
    op.create_table(
        "jobs",
        *_key(number=INT),
        _part_of("team_id", INT, "teams.id"),
        sa.Column("run", TEXT, sa.ForeignKey("jobs.id", ondelete="CASCADE")),
        sa.Column("source", TEXT, sa.ForeignKey("sources.hash")),
        *_required(id=TEXT, kind=TEXT, target=TEXT, models=TEXT, order=TEXT, created_at=REAL),
        *_optional(task=TEXT, task_name=TEXT, recheck_of=TEXT, compiler=TEXT, idempotency_key=TEXT, request_hash=TEXT),
        *_required(state=TEXT, stage=TEXT, revision=INT, attempt=INT, setbacks=INT, since=REAL, device_seconds=REAL),
        *_optional(handover=TEXT, built_for=TEXT, device=TEXT, worker=TEXT, lease_until=REAL, stranded_at=REAL),
        *_optional(finished_at=REAL, result=TEXT, status=TEXT, speedup=REAL, scored_at=REAL),
        *_optional(error_code=TEXT, error_message=TEXT),
        sa.CheckConstraint("(state = 'done') = (result IS NOT NULL)", name="result_when_done"),
        sa.CheckConstraint("(state = 'failed') = (error_code IS NOT NULL)", name="error_when_failed"),
        sa.UniqueConstraint("id"),
    )
    for column in ("state", "kind", "status", "task"):
        _index(f"jobs_by_{column}", "jobs", column, "number")
    _index("jobs_by_source", "jobs", "source")
    _index("jobs_of_a_team", "jobs", "team_id", "number")
    _index("jobs_in_line", "jobs", "team_id", "stage", "number", where="state = 'queued'")
    _index("jobs_of_a_run", "jobs", "run", "number", where="run IS NOT NULL")
    _index("jobs_to_score", "jobs", "number", where="finished_at IS NOT NULL AND scored_at IS NULL")
    _index("jobs_rechecking", "jobs", "recheck_of", where="recheck_of IS NOT NULL")
    _index("one_job_for_a_key", "jobs", "team_id", "idempotency_key", where="idempotency_key IS NOT NULL", unique=True)
    _index("one_job_on_a_device", "jobs", "device", where="state = 'running'", unique=True)

    op.create_table(
        "events", _job_key(), *_key(number=INT), *_required(at=REAL, state=TEXT, message=TEXT), *_optional(task=TEXT)
    )
    _index("one_ending", "events", "job", where="state IN ('done', 'failed', 'cancelled')", unique=True)
    op.create_table("run_tasks", _job_key(), *_key(task=TEXT), *_required(record=TEXT))
    op.create_table("shares", *_key(line=TEXT), _team_key(), *_required(start=REAL, finish=REAL))
    op.create_table("tallies", *_key(metric=TEXT, label=TEXT, bucket=INT), *_required(count=INT, total=REAL))


def _create_fleet() -> None:
    op.create_table(
        "workers",
        *_key(id=TEXT),
        *_required(role=TEXT, models=JSON, online_until=REAL),
        sa.Column("compilers", JSON, nullable=False, server_default="{}"),
    )
    op.create_table(
        "devices",
        *_key(name=TEXT),
        *_required(target=TEXT, model=TEXT, platform=TEXT, build_key=TEXT, description=TEXT, online_until=REAL),
        *_optional(pool=TEXT, problem=TEXT),
        sa.Column("trusted", BOOL, nullable=False, server_default=sa.true()),
        sa.Column("strikes", INT, nullable=False, server_default="0"),
        sa.Column("drained", BOOL, nullable=False, server_default=sa.false()),
    )


def _create_boards() -> None:
    op.create_table("boards", *_key(id=TEXT), *_required(catalog_version=INT, conditions=TEXT, evaluations=INT))
    op.create_table(
        "results",
        _job_key(),
        _part_of("board", TEXT, "boards.id"),
        _part_of("team_id", INT, "teams.id"),
        *_required(task=TEXT, source=TEXT, status=TEXT, noisy=BOOL, is_recheck=BOOL, rechecks_left=INT),
        *_optional(kernel_us=REAL, speedup=REAL, low=REAL, high=REAL),
    )
    _index("results_of_a_team", "results", "board", "task", "team_id")
    _index("results_of_a_task", "results", "board", "task", "job")

    op.create_table(
        "bests",
        _board_key(),
        *_key(task=TEXT),
        _team_key(),
        *_required(stale=BOOL, compiled=BOOL, library=BOOL, leads=BOOL, look_at=REAL),
        sa.Column("standing", INT, sa.ForeignKey("results.job")),
        sa.Column("challenger", INT, sa.ForeignKey("results.job")),
    )
    _index("bests_of_a_team", "bests", "board", "team_id")
    _index("bests_by_standing", "bests", "standing")
    _index("bests_that_lead", "bests", "board", where="leads")
    _index("bests_to_settle", "bests", "board", "task", where="stale")
    _index("bests_challenged", "bests", "challenger", where="challenger IS NOT NULL")

    op.create_table("team_scores", _board_key(), _team_key(), *_required(scorecard=TEXT))
    op.create_table(
        "run_scores",
        _board_key(),
        *_key(run=TEXT),
        _part_of("team_id", INT, "teams.id"),
        *_required(solver=TEXT, scorecard=TEXT, fast_1=REAL, fcr=REAL),
        *_optional(model=TEXT, cost_usd=REAL),
    )


def _key(**columns: Type) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True) for name, kind in columns.items()]


def _required(**columns: Type) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def _optional(**columns: Type) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in columns.items()]


def _part_of(name: str, kind: Type, whole: str, *, primary_key: bool = False) -> sa.Column[Any]:
    return sa.Column(name, kind, sa.ForeignKey(whole, ondelete="CASCADE"), nullable=False, primary_key=primary_key)


def _team_key() -> sa.Column[Any]:
    return _part_of("team_id", INT, "teams.id", primary_key=True)


def _job_key() -> sa.Column[Any]:
    return _part_of("job", INT, "jobs.number", primary_key=True)


def _board_key() -> sa.Column[Any]:
    return _part_of("board", TEXT, "boards.id", primary_key=True)


def _index(name: str, table: str, *columns: str, where: str = "", unique: bool = False) -> None:
    condition = sa.text(where) if where else None
    op.create_index(name, table, columns, unique=unique, postgresql_where=condition, sqlite_where=condition)
