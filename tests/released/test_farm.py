import json
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from fastapi.testclient import TestClient
from sqlalchemy import MetaData, create_engine, func, inspect, select

from mkb import Client
from mkb.farm.storage.migrate import MIGRATIONS, migrate
from mkb.farm.storage.tables import CounterRow, JobRow, RunLogRow, VitalRow, WorkerRow
from mkb.judge.evaluation import JUDGE_VERSION
from tests.farm.conftest import broker, postgres  # noqa: F401
from tests.farm.rig import Farm
from tests.released.comparing import lost
from tests.web.conftest import any_database  # noqa: F401
from tests.web.lab import Lab


@pytest.fixture
def old_farm(stored):
    """The release's own SQLite database."""
    with closing(sqlite3.connect(stored / "farm.db")) as connection:
        connection.executescript((stored / "farm.sql").read_text())
    engine = create_engine(f"sqlite:///{stored}/farm.db")
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@pytest.fixture
def said(stored):
    return json.loads((stored / "farm_answers.json").read_text())


def create_old_tables(connection):
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(config, "0004")


def copy_rows(source, connection):
    (tables := MetaData()).reflect(source)
    with_rows = [table for table in tables.sorted_tables if table.name != "alembic_version"]
    for table in with_rows:
        if rows := source.execute(select(table)).mappings().all():
            connection.execute(table.insert(), [dict(row) for row in rows])


def outline(connection):
    """Each table's columns, constraints and indexes, in no order."""
    inspector = inspect(connection)
    kinds = ("columns", "foreign_keys", "unique_constraints", "check_constraints", "indexes")

    def facts(table):
        parts = [part for kind in kinds for part in getattr(inspector, f"get_{kind}")(table)]
        return sorted(json.dumps(part, default=str) for part in (*parts, inspector.get_pk_constraint(table)))

    return {table: facts(table) for table in inspector.get_table_names()}


def test_the_first_migration_makes_the_tables_that_the_release_made(old_farm):
    with create_engine("sqlite://").connect() as connection:
        create_old_tables(connection)
        assert outline(connection) == outline(old_farm)


def test_the_api_says_all_that_it_said_before_the_upgrade(old_farm, said, any_database):  # noqa: F811
    lab = Lab(*any_database)
    with lab.database.write() as tx:
        create_old_tables(tx.connection())
        copy_rows(old_farm, tx.connection())

    with lab:
        headers = {"Authorization": f"Bearer {said['token']}"}
        api = TestClient(lab.app, "http://testserver/v1", headers=headers)
        jobs = api.get("jobs?rechecks=true&limit=500").json()["jobs"]
        waiting = [job["id"] for job in jobs if job["state"] == "queued"]  # The farm went on to log why they wait.
        answers = {path: old for path, old in said["answers"].items() if not any(job in path for job in waiting)}
        changes = [place for path, old in answers.items() for place in lost(old, api.get(path).json(), path)]
        lab.token = lambda _: said["token"]
        browser = lab.browser("lab")

        # Its board is of an earlier judge.
        assert [change for change in changes if not change.endswith(".closed: False is now True")] == []
        assert {browser.get(f"/jobs/{job['id']}").status_code for job in jobs} == {200}


def test_what_stood_in_borrowed_columns_has_its_own(old_farm, stored):
    lab = Lab(f"sqlite:///{stored}/farm.db")
    migrate(lab.database)

    with lab.database.read() as tx:
        assert set(tx.execute(select(JobRow.kind, JobRow.models).where(JobRow.form == "mnn"))) == {("race", "")}
        assert set(tx.scalars(select(JobRow.models).where(JobRow.kind == "run"))) == {"openai/gpt-4o", ""}
        builder = tx.scalars(select(WorkerRow).where(WorkerRow.role == "builder")).first()
        assert (builder.forms, builder.models) == (["portable", "mnn"], [])
        assert dict(tx.execute(select(VitalRow.name, VitalRow.value)).all()) == {
            "cpu_celsius": 41.5,
            "battery_percent": 80,
        }
        assert not tx.scalar(select(func.count()).where(CounterRow.metric == "cpu_celsius"))
        assert tx.scalar(select(func.count(RunLogRow.source)))
    lab.database.close()


@pytest.mark.system
def test_the_jobs_that_were_waiting_are_judged_by_this_release(old_farm, said, stored):
    waiting = [job for job in said["answers"]["jobs?rechecks=true&limit=500"]["jobs"] if job["state"] == "queued"]
    assert {job["stage"] for job in waiting} == {"builder", "device"}

    with Farm(stored) as farm:
        farm.start_all()
        results = [Client(farm.url, said["token"]).wait(job["id"]).result for job in waiting]

    assert {(result.status, result.conditions.judge) for result in results} == {("correct", JUDGE_VERSION)}
