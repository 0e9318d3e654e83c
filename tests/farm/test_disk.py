"""A farm's data outlives a full disk, a stop and a restore."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import text, true

from mkb import MkbError
from mkb.errors import Fault
from mkb.farm.queue import transitions
from mkb.farm.storage import content
from mkb.farm.worker.worker import Worker, WorkerThread
from mkb.judge.findings import Findings
from mkb.services.api.app import make_app
from mkb.services.api.backend import Backend
from tests.farm.rig import Farm, postgres_programs
from tests.farm.test_transitions import submit
from tests.support import ROOT, relu_kernel

BODY = {"task": "erf_gelu_encoder", "files": {"kernel.cpp": "int x;"}}


def size_of(folder):
    return sum(path.stat().st_size for path in folder.glob("farm.db*"))


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))


def api_of(settings, token):
    return TestClient(make_app(Backend(settings)), headers={"Authorization": f"Bearer {token}"})


@pytest.mark.system
def test_an_embedded_farm_outlives_a_full_disk(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("needs a private mount namespace")
    script = 'mount -t tmpfs -o size=220m small "$0" && exec "$@" "$0"'
    command = [*private, "sh", "-c", script, tmp_path, sys.executable, "-m", __name__]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def outlive_a_full_disk(disk):
    with Farm(disk, MKB_LEASE_SECONDS="8") as farm:
        farm.start("api", MKB_MODELS="")
        farm.http.post("race-files", content=os.urandom(20 << 20)).raise_for_status()
        ids = [farm.client.submit(BODY["task"], relu_kernel("nothing;")) for _ in range(2)]
        fill(disk)
        for refused in (
            farm.http.get(f"{farm.url}/healthz"),
            farm.http.post("evaluations", json=BODY),
            farm.http.post("race-files", content=b"a model"),
        ):
            assert (refused.status_code, refused.json()["error"]["code"]) == (503, "disk_full"), refused.text
            assert "mkb admin prune" in refused.text
        assert len(list(farm.client.jobs())) == len(ids)

        before = size_of(disk)
        assert farm.command_json("admin", "prune")["blobs"]
        assert size_of(disk) < before - (15 << 20)

        (disk / "filler").unlink()
        assert farm.http.get(f"{farm.url}/healthz").is_success
        for job_id in ids:
            assert (farm.client.wait(job_id).status, farm.endings(job_id)) == ("compile_error", ["done"])

        assert farm.kill("api", signal.SIGTERM) == 0
        with closing(sqlite3.connect(shutil.copy(disk / "farm.db", disk / "alone"))) as alone:
            assert alone.execute("SELECT id FROM jobs WHERE state = 'done' ORDER BY number").fetchall() == [*zip(ids)]

        farm.database.close()
        fill(disk)  # With no connection open, SQLite now needs room even to read.
        before = size_of(disk)
        assert farm.command_json("admin", "prune", "--days", 0)["jobs"] == len(ids)
        assert size_of(disk) < before
        assert sorted(path.name for path in disk.glob("farm.db*")) == ["farm.db", "farm.db-broker", "farm.db-reserve"]


def test_the_file_of_an_earlier_release_shrinks_too(tmp_path):
    with Farm(tmp_path) as farm:
        with farm.database.sqlite() as connection:
            connection.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
        with farm.database.write() as tx:
            content.put_blobs(tx, *(os.urandom(1 << 20) for _ in range(5)))
        assert farm.command_json("admin", "prune") == {"blobs": 5}
        assert size_of(tmp_path) < 1 << 20


def test_postgres_with_no_room_is_reported_as_a_full_disk(tmp_path, postgres, broker):
    with Farm(tmp_path, postgres, broker) as farm:
        with farm.database.write() as tx:
            refuse = "BEGIN RAISE disk_full; END"
            tx.execute(text(f"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS '{refuse}'"))
            tx.execute(text("CREATE TRIGGER no_room BEFORE INSERT ON jobs EXECUTE FUNCTION refuse()"))
        api = api_of(farm.settings, farm.token)
        assert api.get("/healthz").is_success
        for refused in (api.post("/v1/evaluations", json=BODY), api.get("/healthz")):
            assert (refused.status_code, refused.json()["error"]["code"]) == (503, "disk_full")


def test_a_job_uses_up_no_tries_on_a_full_disk_and_a_worker_outlives_any_error(tmp_path):
    errors = [*[Fault("disk_full", "no room")] * transitions.MAX_TRIES, SystemExit(), ZeroDivisionError()]

    def do(attempt):
        if errors:
            raise errors.pop()
        attempt.write(lambda tx, job: transitions.finish(tx, job, Findings()))

    with Farm(tmp_path) as farm:
        job, worker = submit(farm), Worker("builder", "one", farm.settings.model_copy(update={"lease_seconds": 1}))
        with worker.driving(WorkerThread(transitions.Consumer("builder", lambda *_: true()), do, sys.exit)):
            assert farm.wait_without_pauses(lambda: farm.endings(job.id)) == ["done"]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_backup_of_a_working_farm_can_be_restored(request, tmp_path, monkeypatch, kind):
    servers = [request.getfixturevalue(name) for name in ("postgres", "broker") if kind == "postgres"]
    backup, stop = tmp_path / "farm.backup", threading.Event()
    if servers:
        monkeypatch.setenv("PATH", str(postgres_programs()), prepend=os.pathsep)

    def keep_submitting():
        while not stop.wait(0.02):
            submit(farm)

    with Farm(tmp_path / "old", *servers) as farm:
        first, writer = submit(farm), threading.Thread(target=keep_submitting)
        writer.start()
        try:
            assert farm.command_json("admin", "backup", backup) == {"file": str(backup), "bytes": backup.stat().st_size}
        finally:
            stop.set()
            writer.join()
        saved = backup.read_bytes()
        with pytest.raises(MkbError, match="replaces nothing"):
            farm.command("admin", "backup", backup)
        assert (backup.read_bytes(), backup.stat().st_mode & 0o777) == (saved, 0o600)

    restored = Farm(tmp_path / "new", *servers)
    if servers:
        restore = ["pg_restore", "--no-owner", "--no-acl", "--dbname", restored.settings.database_url, backup]
        subprocess.run(restore, check=True)
    else:
        shutil.copy(backup, tmp_path / "new/farm.db")
    with restored:
        api = api_of(restored.settings, farm.token)
        assert api.get(f"/v1/jobs/{first.id}/kernel").json() == {"files": {"kernel.cpp": ""}}
        assert restored.sql("SELECT number FROM jobs ORDER BY 1") == restored.sql("SELECT job FROM events ORDER BY 1")
        assert api.post("/v1/evaluations", json=BODY).status_code == 202


def test_a_backup_that_fails_leaves_no_file(tmp_path, postgres, broker):
    with Farm(tmp_path, postgres, broker) as farm:
        for url in (f"sqlite:///{tmp_path}/absent.db", f"{farm.settings.database_url}_absent"):
            with pytest.raises(MkbError, match="absent"):
                farm.command("admin", "backup", tmp_path / "backup", MKB_DATABASE_URL=url)
    assert not list(tmp_path.iterdir())


if __name__ == "__main__":
    outlive_a_full_disk(Path(sys.argv[1]))
