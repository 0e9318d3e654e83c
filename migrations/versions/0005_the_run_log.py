"""Turns each run's records into a log, gives teams their quotas, and adds columns for forms, estimates and more."""

import json
import secrets
import time
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from mkb.frozen import digest

revision = "0005"
down_revision = "0004"

INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

Json = dict[str, Any]


def upgrade() -> None:
    _move_forms()
    _move_vitals()
    _move_runs()
    op.add_column("jobs", sa.Column("estimated", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("boards", sa.Column("suite", sa.Text(), nullable=False, server_default="operators"))
    op.add_column("results", sa.Column("share_of_limit", sa.Double()))
    _keep_standings()
    _give_quotas()
    _count_stored_bytes()


def _keep_standings() -> None:
    op.add_column("results", sa.Column("decision", sa.Text()))
    op.add_column("results", sa.Column("code", sa.Text()))
    op.execute("UPDATE results SET decision = 'stands' WHERE job IN (SELECT standing FROM bests)")
    op.execute(
        "UPDATE results SET decision = 'due' WHERE is_recheck AND EXISTS (SELECT 1 FROM bests WHERE stale AND "
        "(board, task, team_id) = (results.board, results.task, results.team_id) "
        "AND results.job > coalesce(standing, 0))"
    )


def _give_quotas() -> None:
    op.add_column("teams", sa.Column("stored_bytes", INT))
    # The farm's own team needs none, and nor does the operator's, which `mkb serve` made for a farm on one machine.
    limited = "name <> '(self-check)'"
    if op.get_bind().dialect.name == "sqlite":
        limited += " AND NOT (name = 'default' AND id IN (SELECT team_id FROM tokens WHERE admin))"
    op.execute(
        "UPDATE teams SET daily_tokens = coalesce(daily_tokens, 10000000), daily_usd = coalesce(daily_usd, 20), "
        f"stored_bytes = {10 << 30} WHERE {limited}"
    )
    op.create_table(
        "reservations",
        sa.Column("id", sa.Text(), primary_key=True),
        _team(nullable=False),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("tokens", INT, nullable=False),
        sa.Column("usd", sa.Double(), nullable=False),
    )


def _count_stored_bytes() -> None:
    op.create_table(
        "holdings",
        _team(primary_key=True),
        sa.Column("hash", sa.Text(), primary_key=True),
        sa.Column("bytes", INT, nullable=False),
    )
    op.create_table("storage", _team(primary_key=True), sa.Column("bytes", INT, nullable=False))
    op.execute(
        """INSERT INTO holdings (team_id, hash, bytes)
        SELECT team_id, hash, length(data) FROM tasks JOIN blobs ON hash = id
        UNION SELECT team_id, hash, length(data) FROM race_files JOIN blobs USING (hash)
        UNION SELECT team_id, hash, length(kernel) FROM sources JOIN (
            SELECT team_id, source FROM jobs
            UNION SELECT team_id, run_log.source FROM run_log JOIN jobs ON jobs.number = job
        ) AS sent ON hash = source"""
    )
    op.execute(
        """INSERT INTO storage (team_id, bytes) SELECT team_id, sum(bytes) FROM (
            SELECT team_id, bytes FROM holdings
            UNION ALL SELECT team_id, length(entry) FROM run_log JOIN jobs ON jobs.number = job
            UNION ALL SELECT team_id, length("order") + coalesce(length(result), 0) + 2048 FROM jobs
                WHERE scored_at IS NOT NULL
        ) AS parts GROUP BY team_id"""
    )


def _team(**options: Any) -> sa.Column[Any]:
    return sa.Column("team_id", INT, sa.ForeignKey("teams.id", ondelete="CASCADE"), **options)


def _move_forms() -> None:
    op.add_column("jobs", sa.Column("form", sa.Text(), nullable=False, server_default="portable"))
    op.execute("UPDATE jobs SET form = models, models = '' WHERE kind <> 'run' AND models <> ''")
    op.add_column("workers", sa.Column("forms", sa.JSON(), nullable=False, server_default="[]"))
    op.execute("UPDATE workers SET forms = models, models = '[]' WHERE role = 'builder'")


def _move_vitals() -> None:
    op.create_table(
        "vitals",
        sa.Column("device", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("read_at", sa.Double(), nullable=False),
    )
    vitals = "FROM tallies WHERE metric IN ('battery_celsius', 'cpu_celsius', 'battery_percent', 'thermal_status')"
    op.execute(f"INSERT INTO vitals (device, name, value, read_at) SELECT label, metric, total, count {vitals}")
    op.execute(f"DELETE {vitals}")


def _move_runs() -> None:
    log = op.create_table(
        "run_log",
        sa.Column("number", INT, primary_key=True),
        sa.Column("job", INT, sa.ForeignKey("jobs.number", ondelete="CASCADE"), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), sa.ForeignKey("sources.hash")),
        sa.Column("entry", sa.Text(), nullable=False),
        sa.UniqueConstraint("job", "id"),
    )
    op.create_index("run_log_of_a_task", "run_log", ["job", "task", "number"])
    op.create_index("run_log_by_source", "run_log", ["source"])

    connection = op.get_bind()
    records = sa.table("run_tasks", sa.column("job"), sa.column("task"), sa.column("record"))
    for job, task in connection.execute(sa.select(records.c.job, records.c.task)).all():  # One record may be 20 MB.
        record = connection.scalar(sa.select(records.c.record).where(records.c.job == job, records.c.task == task))
        for sample, step in _steps(json.loads(record)):
            source = _store(step.pop("kernel")) if step["kind"] == "trial" else None
            entry = json.dumps({"step": step, "sample": sample, "source": source})
            connection.execute(log.insert().values(job=job, task=task, id=step["id"], source=source, entry=entry))
    op.drop_table("run_tasks")


def _steps(record: Json) -> Iterator[tuple[int | None, Json]]:
    """Yields a record's steps with their samples' numbers. Each step's parent is the one before it."""
    best: list[Json] = []
    for number, sample in enumerate(record["samples"]):
        ending = [{"kind": "sample_ended", "ending": sample["ending"]}] if sample["done"] else []
        last: list[Json] = []
        for step in (*sample["steps"], *ending):
            last = [_after(step, last)]
            best = best or (last if step == record["best"] else [])
            yield number, last[0]
    if record["best"] and not best:
        best = [_after(record["best"], [])]
        yield None, best[0]
    if record["done"] or record["fault"]:
        yield None, _after({"kind": "task_ended", "fault": record["fault"]}, best)


def _after(step: Json, parents: list[Json]) -> Json:
    return step | {"id": secrets.token_hex(8), "parents": [parent["id"] for parent in parents]}


def _store(kernel: Json) -> str:
    """Stores a kernel under its hash, unless it is there, and returns the hash."""
    name = digest(*(part for file in kernel["files"].items() for part in file))
    insert = sa.text("INSERT INTO sources (hash, kernel, used_at) VALUES (:hash, :kernel, :now) ON CONFLICT DO NOTHING")
    op.get_bind().execute(insert, {"hash": name, "kernel": json.dumps(kernel), "now": time.time()})
    return name
