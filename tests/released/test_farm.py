import json
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from fastapi.testclient import TestClient
from sqlalchemy import MetaData, create_engine, func, inspect, select, text, update

from mkb import Client
from mkb.farm.accounts.stored import recount
from mkb.farm.accounts.teams import team_named
from mkb.farm.boards.standings import settle
from mkb.farm.boards.tables import BestRow
from mkb.farm.storage.migrate import MIGRATIONS, migrate
from mkb.farm.storage.tables import CounterRow, JobRow, RunLogRow, StorageRow, VitalRow, WorkerRow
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

        # Its board is of an earlier judge, and its team now has the default quotas.
        meant = (".closed: False is now True", ".daily_tokens: None is now 10000000", ".daily_usd: None is now 20.0")
        assert [change for change in changes if not change.endswith(meant)] == []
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


def test_the_standings_stay_and_what_teams_store_is_counted(old_farm, any_database):  # noqa: F811
    lab = Lab(*any_database)
    with lab.database.write() as tx:
        create_old_tables(tx.connection())
        copy_rows(old_farm, tx.connection())
    standings = "SELECT board, task, team_id, standing FROM bests WHERE standing IS NOT NULL"
    before = set(old_farm.execute(text(standings)))

    with lab, lab.database.write() as tx:
        tx.execute(update(BestRow).values(stale=True))
        settle(tx, 1000)
        tx.flush()
        counted = set(tx.execute(select(StorageRow.team_id, StorageRow.bytes)))
        recount(tx)

        assert set(tx.execute(text(standings))) >= before > set()
        assert set(tx.execute(select(StorageRow.team_id, StorageRow.bytes))) == counted > set()
        assert team_named(tx, "lab").stored_bytes == 10 << 30


def test_the_operators_own_team_on_one_machine_gets_no_quotas(old_farm, stored):
    old_farm.execute(text("UPDATE teams SET name = 'default' WHERE name = 'lab'"))
    old_farm.execute(text("UPDATE tokens SET admin = true"))
    old_farm.commit()
    with Lab(f"sqlite:///{stored}/farm.db") as lab, lab.database.read() as tx:
        team = team_named(tx, "default")
    assert (team.daily_usd, team.daily_tokens, team.stored_bytes) == (None, None, None)


@pytest.mark.system
def test_the_jobs_that_were_waiting_are_judged_by_this_release(old_farm, said, stored):
    waiting = [job for job in said["answers"]["jobs?rechecks=true&limit=500"]["jobs"] if job["state"] == "queued"]
    assert {job["stage"] for job in waiting} == {"builder", "device"}

    with Farm(stored) as farm:
        farm.start_all()
        results = [Client(farm.url, said["token"]).wait(job["id"]).result for job in waiting]

    assert {(result.status, result.conditions.judge) for result in results} == {("correct", JUDGE_VERSION)}
