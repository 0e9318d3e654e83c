"""Leaderboards, published kernels and browsers' sessions. The API scores the jobs that are already there."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("task_name", sa.Text()))
    op.add_column("jobs", sa.Column("recheck_of", sa.Text()))
    op.add_column("jobs", sa.Column("scored_at", sa.Double()))
    _index("jobs_to_score", "jobs", "number", where="finished_at IS NOT NULL AND scored_at IS NULL")
    _index("jobs_rechecking", "jobs", "recheck_of", where="recheck_of IS NOT NULL")
    _name_uploaded_tasks()
    _build_again()

    op.create_table(
        "sessions",
        sa.Column("hash", sa.Text(), primary_key=True),
        _part_of("token", sa.Text(), "tokens.hash"),
        *_required(expires_at=sa.Double()),
    )
    op.create_table(
        "publications",
        _part_of("team_id", INT, "teams.id", primary_key=True),
        sa.Column("task", sa.Text(), primary_key=True),
        sa.Column("source", sa.Text(), sa.ForeignKey("sources.hash"), primary_key=True),
    )
    op.create_table(
        "boards",
        sa.Column("id", sa.Text(), primary_key=True),
        *_required(catalog_version=INT, conditions=sa.Text(), evaluations=INT),
    )
    op.create_table(
        "results",
        _part_of("job", INT, "jobs.number", primary_key=True),
        _part_of("board", sa.Text(), "boards.id"),
        _part_of("team_id", INT, "teams.id"),
        *_required(task=sa.Text(), source=sa.Text(), status=sa.Text()),
        *(sa.Column(name, sa.Double()) for name in ("kernel_us", "speedup", "low", "high")),
        *_required(noisy=sa.Boolean(), is_recheck=sa.Boolean(), rechecks_left=INT),
    )
    op.create_index("results_of_a_team", "results", ["board", "task", "team_id"])
    op.create_index("results_of_a_task", "results", ["board", "task", "job"])
    op.create_table(
        "bests",
        _part_of("board", sa.Text(), "boards.id", primary_key=True),
        sa.Column("task", sa.Text(), primary_key=True),
        _part_of("team_id", INT, "teams.id", primary_key=True),
        *_required(stale=sa.Boolean(), compiled=sa.Boolean(), library=sa.Boolean(), leads=sa.Boolean()),
        sa.Column("standing", INT, sa.ForeignKey("results.job")),
        sa.Column("challenger", INT, sa.ForeignKey("results.job")),
        *_required(look_at=sa.Double()),
    )
    op.create_index("bests_of_a_team", "bests", ["board", "team_id"])
    op.create_index("bests_by_standing", "bests", ["standing"])
    _index("bests_that_lead", "bests", "board", where="leads")
    _index("bests_to_settle", "bests", "board", "task", where="stale")
    _index("bests_challenged", "bests", "challenger", where="challenger IS NOT NULL")
    op.create_table(
        "team_scores",
        _part_of("board", sa.Text(), "boards.id", primary_key=True),
        _part_of("team_id", INT, "teams.id", primary_key=True),
        *_required(scorecard=sa.Text()),
    )
    op.create_table(
        "run_scores",
        _part_of("board", sa.Text(), "boards.id", primary_key=True),
        sa.Column("run", sa.Text(), primary_key=True),
        _part_of("team_id", INT, "teams.id"),
        sa.Column("model", sa.Text()),
        sa.Column("cost_usd", sa.Double()),
        *_required(solver=sa.Text(), scorecard=sa.Text(), fast_1=sa.Double(), fcr=sa.Double()),
    )


def _name_uploaded_tasks() -> None:
    jobs = sa.table("jobs", sa.column("task"), sa.column("task_name"))
    tasks = sa.table("tasks", sa.column("id"), sa.column("name"))
    name = sa.select(sa.func.min(tasks.c.name)).where(tasks.c.id == jobs.c.task).scalar_subquery()
    op.execute(jobs.update().where(jobs.c.task.in_(sa.select(tasks.c.id))).values(task_name=name))


def _build_again() -> None:
    """A build holds the programs that time it, and those of judge 1 must not give a result under judge 2's name."""
    jobs = sa.table("jobs", sa.column("stage"), sa.column("built_for"), sa.column("finished_at"))
    built = jobs.update().where(jobs.c.stage == "device", jobs.c.finished_at.is_(None))
    op.execute(built.values(stage="builder", built_for=None))


def _required(**columns: sa.types.TypeEngine[Any]) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def _part_of(name: str, kind: sa.types.TypeEngine[Any], whole: str, *, primary_key: bool = False) -> sa.Column[Any]:
    return sa.Column(name, kind, sa.ForeignKey(whole, ondelete="CASCADE"), nullable=False, primary_key=primary_key)


def _index(name: str, table: str, *columns: str, where: str) -> None:
    op.create_index(name, table, columns, postgresql_where=sa.text(where), sqlite_where=sa.text(where))
