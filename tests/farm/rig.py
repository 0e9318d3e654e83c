"""Private servers and farms on loopback, for the tests and the benchmarks. Each ends only processes that it started."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import httpx
import psycopg2
import pytest
import redis
from sqlalchemy import text, update
from typer.testing import CliRunner

from mkb import Client
from mkb.cli.main import app
from mkb.farm.accounts import teams
from mkb.farm.queue.notifier import Notifier
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.database import Database, patiently
from mkb.farm.storage.migrate import migrate
from mkb.farm.storage.tables import JobRow
from tests.support import MKB, program, relu_kernel, wait_until

ENDLESS = relu_kernel("for (volatile int i = 0;; i = 0) {}")

_reservations = []


def free_port():
    """It stays bound without listening, so Linux gives it to nobody by chance, even while its server restarts."""
    _reservations.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def descendants(pid):
    """The live processes below one, as {pid: name}."""
    found = {}
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in map(int, listing.read_text().split()):
                found |= {child: Path(f"/proc/{child}/comm").read_text().strip(), **descendants(child)}
    return found


def process_named(pid, name):
    """Waits for one below that process."""
    return wait_until(lambda: next((child for child, found in descendants(pid).items() if found == name), None))


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def postgres_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found or pytest.skip("needs postgresql")).resolve().parent


class Postgres:
    def __init__(self, *, fsync):
        self._fsync = f"--fsync={fsync}"
        self._programs = postgres_programs()
        self._folder, self._port = Path(tempfile.mkdtemp(prefix="mkb-postgres-")), free_port()
        self._options = {"cwd": "/", "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(self._folder, "nobody")
            self._options["user"] = "nobody"

    def __enter__(self):
        initdb = [self._programs / "initdb", "-D", self._folder, "-U", "mkb", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*initdb, "--no-locale"], check=True, **self._options)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        command = [self._programs / "postgres", "-D", self._folder, "-p", str(self._port), "-h", "127.0.0.1", "-k", ""]
        self._process = subprocess.Popen([*command, self._fsync], **self._options)
        wait_until(lambda: self._execute("SELECT 1"))

    def stop(self):
        self._process.send_signal(signal.SIGQUIT)  # As a crash would: it has to recover from its log.
        self._process.wait()

    def new_database(self):
        name = f"farm_{uuid.uuid4().hex}"
        assert self._execute(f"CREATE DATABASE {name}")
        return f"postgresql://mkb@127.0.0.1:{self._port}/{name}"

    def drop_database(self, url):
        """Its 400 files go in no time now, and take half a second once they have reached a disk."""
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        with suppress(psycopg2.OperationalError):
            connection = psycopg2.connect(host="127.0.0.1", port=self._port, user="mkb", dbname="postgres")
            connection.autocommit = True
            connection.cursor().execute(statement)
            connection.close()
            return True
        return False


class Redis:
    def __init__(self):
        port = free_port()
        self._command = [program("redis-server"), "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
        self.url = f"redis://127.0.0.1:{port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen(self._command, cwd="/", stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()
        return False


class Farm:
    """`mkb serve` and `mkb worker` as a user starts them. With no servers it is the embedded farm."""

    def __init__(self, folder, postgres=None, broker=None, **variables):
        self.folder, self.embedded, self._port = folder, not postgres, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        database_url = postgres.new_database() if postgres else f"sqlite:///{folder}/farm.db"
        self.settings = FarmSettings(database_url=database_url, broker_url=broker and broker.url)
        self.variables = {"MKB_DATABASE_URL": database_url, "MKB_BROKER_URL": broker.url if broker else "", **variables}
        self.database, self.processes, self._postgres = Database(self.settings), {}, postgres

    def __enter__(self):
        migrate(self.database)
        self.token = self.new_team("lab")
        self.http, self.client = self.http_as(self.token), Client(self.url, self.token)
        self.as_user = {"MKB_SERVER": self.url, "MKB_TOKEN": self.token}
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)
        self.database.close()
        if self._postgres:
            self._postgres.drop_database(self.settings.database_url)

    def start(self, *names, flags=(), **variables):
        """Each name is `api` or a role, and may end in a number. Returns when they are all ready."""
        for name in names:
            self.spawn(name, flags, **variables)
        for name in names:
            wait_until(lambda name=name: self._is_ready(name))
        return self

    def start_all(self):
        wanted = ["api"] if self.embedded else ["api", "builder", "device", "agent"]
        return self.start(*(name for name in wanted if name not in self.processes))

    def spawn(self, name, flags=(), **variables):
        role = name.rstrip("0123456789")
        serve = ["serve", "--port", str(self._port), *([] if self.embedded else ["--no-workers"])]
        command = serve if role == "api" else ["worker", role, "--name", name]
        # Workers share no disk. Builders alone use the cache of this process, to save compiling our own C++ again.
        home = {} if self.embedded or role == "builder" else {"MKB_HOME": str(self.folder / name)}
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [MKB, *command, *flags], env=os.environ | self.variables | home | variables, stdout=log, stderr=log
            )

    def kill(self, name, number=signal.SIGKILL):
        process = self.processes.pop(name)
        process.send_signal(number)
        return process.wait()

    def log(self, name):
        lines = (self.folder / f"{name}.log").read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]

    def new_team(self, name, *, admin=False, **columns):
        with self.database.write() as tx:
            token = teams.issue_token(tx, name, admin=admin)
            for column, value in columns.items():
                setattr(teams.team_named(tx, name), column, value)
        return token

    def http_as(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=f"{self.url}/v1", headers=headers, timeout=120, trust_env=False)

    def command(self, *arguments, **variables):
        """What a command prints. It runs in this process, which saves a second."""
        variables = self.variables | self.as_user | variables
        result = CliRunner().invoke(app, list(map(str, arguments)), env=variables, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def command_json(self, *arguments):
        return json.loads(self.command(*arguments, "--json"))

    @cached_property
    def notifier(self):
        return Notifier(self.settings)

    def end_lease(self, job_id):
        """As if its dead worker's time had passed."""
        with self.database.write() as tx:
            tx.execute(update(JobRow).where(JobRow.id == job_id, JobRow.state == "running").values(lease_until=0))

    def wait_without_pauses(self, condition):
        """Meanwhile, a job that is set back is tried again at once."""

        def hastened():
            with self.database.write() as tx:
                paused = update(JobRow).where(JobRow.state == "queued", JobRow.since > tx.now).values(since=tx.now)
                stages = tx.scalars(paused.returning(JobRow.stage)).all()
            for stage in stages:
                self.notifier.notify(stage)
            return condition()

        return wait_until(lambda: patiently(hastened), seconds=300)

    def sql(self, statement, **values):
        def query():
            with self.database.read() as tx:
                return tx.execute(text(statement), values).all()

        return patiently(query)

    def endings(self, job_id):
        """The states of all the events that have ended a job."""
        events = "SELECT e.state FROM events e JOIN jobs j ON e.job = j.number WHERE j.id = :id"
        return [state for (state,) in self.sql(events, id=job_id) if state not in ("queued", "running")]

    def holder(self, job_id, stage):
        """The process of the worker that has a job in that stage, if one has."""
        held = "SELECT worker FROM jobs WHERE id = :id AND state = 'running' AND stage = :stage"
        return next((int(row.worker.rpartition(":")[2]) for row in self.sql(held, id=job_id, stage=stage)), None)

    def _is_ready(self, name):
        process = self.processes[name]
        assert process.poll() is None, (self.folder / f"{name}.log").read_text()
        if name != "api":
            return self.sql("SELECT 1 FROM workers WHERE id LIKE :id", id=f"%@{name}:{process.pid}")
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success
        return False
