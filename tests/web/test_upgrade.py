"""farm_0002.json holds the rows of a farm of release 0.1.0, after three evaluations and a run with a scripted model."""

import json
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, select, text, update

from mkb.farm.boards.tables import RunScoreRow
from mkb.farm.migrate import MIGRATIONS
from tests.support import relu_task
from tests.web.lab import Lab

STORED = json.loads(Path(__file__).with_name("farm_0002.json").read_text())
TASK = "relu_resnet_block"


def restore(connection):
    """Gives the old tables."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(config, "0002")
    (old := MetaData()).reflect(connection)
    decoders = {"pools": json.loads, "data": str.encode, "admin": bool}
    for name, rows in STORED.items():
        for row in rows:
            connection.execute(old.tables[name].insert(), row | {k: decoders[k](row[k]) for k in decoders.keys() & row})
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT setval('teams_id_seq', 100)"))
    return [old.tables[name] for name in STORED]


def contents(database, tables):
    with database.read() as tx:
        return {table.name: tx.execute(select(table).order_by(*table.primary_key)).all() for table in tables}


def test_a_database_of_the_last_release_migrates_whole_and_its_results_are_on_a_board(any_database):
    lab = Lab(*any_database)
    with lab.database.write() as tx:
        tables = restore(tx.connection())
    before = contents(lab.database, tables)

    with lab:
        lab.score()
        assert contents(lab.database, tables) == before
        board, api, browser = lab.board("lab"), lab.api("lab"), lab.browser("lab")
        jobs = api.get("jobs").json()["jobs"]

        assert (board["board"]["closed"], board["board"]["evaluations"], board["rechecks"]) == (True, 3, 0)
        (record,), (team,), (solver,) = board["records"], board["teams"], board["solvers"]
        assert record["speedup"] == max(job["speedup"] or 0 for job in jobs if job["task"] == TASK)
        assert (record["task"], record["rechecked"], team["team"], team["scores"]["timed"]) == (TASK, False, "lab", 1)
        assert (solver["model"], solver["solver"], solver["scores"]["timed"]) == ("openai/gpt-4o", "oneshot", 1)
        assert team["cost_usd"] == solver["cost_usd"] > 0
        with lab.database.write() as tx:  # What was stored for a model that litellm had no price for.
            tx.execute(update(RunScoreRow).values(cost_usd=0))
        assert [lab.board("lab")[table][0]["cost_usd"] for table in ("teams", "solvers")] == [None, None]
        assert {job["task_name"] for job in jobs} == {TASK, relu_task().id, None}
        assert "measured once" in browser.get("/").text
        assert {browser.get(f"/jobs/{job['id']}").status_code for job in jobs} == {200}


def test_a_job_that_the_last_release_built_is_built_again(tmp_path):
    lab = Lab(f"sqlite:///{tmp_path}/farm.db")
    with lab.database.write() as tx:
        restore(tx.connection())
        unfinished = "state = 'queued', finished_at = NULL, result = NULL, status = NULL"
        assert tx.execute(text(f"UPDATE jobs SET {unfinished} WHERE stage = 'device'")).rowcount

    with lab:
        assert {job["stage"] for job in lab.api("lab").get("jobs?state=queued").json()["jobs"]} == {"builder"}
