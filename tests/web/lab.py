"""The real API and database in this process. The test plays the workers, so that it can choose each measurement."""

import re
from functools import cache

from fastapi.testclient import TestClient
from sqlalchemy import select

from mkb import Evaluation, Kernel
from mkb.compiler.device import Device
from mkb.farm.accounts import teams
from mkb.farm.boards.scorer import catch_up
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.queue import transitions
from mkb.farm.queue.handover import JobSpec
from mkb.farm.settings import FarmSettings
from mkb.farm.storage import content
from mkb.farm.storage.migrate import migrate
from mkb.farm.storage.run_store import RunStart, StoredRun, append_entry
from mkb.farm.storage.tables import DeviceRow, JobRow, WorkerRow
from mkb.pipeline.conditions import conditions_of
from mkb.pipeline.options import Measuring
from mkb.runs.log import entries_of
from mkb.runs.metrics import report_on
from mkb.runs.records import Manifest, Reply, RevisionPlan, Sample, TaskName, TaskRecord, Trial
from mkb.runs.settings import Settings
from mkb.services.api.app import make_app
from mkb.services.api.backend import Backend
from mkb.tasks import catalog

ERF, EXP, SOFTMAX = "erf_gelu_encoder", "exp_box_decode", "softmax_attention"
MARKUP = "<img src=x onerror=alert(1)>'\""
DEVICE = Device(arch="x86_64", model="Test CPU", features=())
CONDITIONS = conditions_of(DEVICE, Measuring(), "gcc 12")


def csrf_in(page):
    return re.search(r'name="csrf" value="(\w+)"', page.text)[1]


def evaluation(task=ERF, speedup=None, *, spread=0.01, conditions=CONDITIONS, **fields):
    timed = speedup and {
        "speedup": speedup,
        "speedup_interval": (speedup * (1 - spread), speedup * (1 + spread)),
        "kernel_us": 100 / speedup,
        "baseline_us": 100,
    }
    usual = {"task_hash": "", "kernel_hash": "", "target": "host", "seed": 0, "status": "correct", "message": "judged"}
    usual |= {"catalog_version": catalog.OPERATORS.version, **(timed or {})}
    return Evaluation(task=task, conditions=conditions, **usual | fields)


def _record(task, speedups, model, usd, kernel, conditions):
    steps = []
    for number, speedup in enumerate(speedups, 1):
        counts = {"prompt_tokens": 900, "completion_tokens": 100, "cost_usd": usd, "seconds": 1, "cut_off": False}
        if number > 1:
            steps.append(
                RevisionPlan(
                    role="accelerator", iteration=number, base=number - 2, content={"method": f"Unroll {MARKUP}"}
                )
            )
        if model:
            steps.append(Reply(role="coder", iteration=number, model=model, prompt=(), text="", **counts))
        found = evaluation(task.id, speedup, conditions=conditions, status="correct" if speedup else "compile_error")
        steps.append(Trial(kernel=kernel or Kernel.from_source(f"int step_{number};"), evaluation=found, seconds=1))
    return TaskRecord(task=task, samples=[Sample(steps=steps, done=True)], best=steps[-1], done=True)


class Lab:
    def __init__(self, database_url, broker_url=None):
        self.backend = Backend(FarmSettings(database_url=database_url, broker_url=broker_url))
        self.database, self.app = self.backend.database, make_app(self.backend)
        self.backend.notifier.notify = self.backend.notifier.notify_all = lambda _: None  # There is no worker to call.
        self.token = cache(self._new_token)

    def __enter__(self):
        migrate(self.database)
        described = {"target": "host", "model": DEVICE.model, "description": DEVICE.model_dump_json()}
        with self.database.write() as tx:
            tx.merge(DeviceRow(name="host@lab", platform="x86_64", build_key="k", online_until=1e12, **described))
            abilities = {"compilers": {"x86_64": "gcc 12"}, "forms": ["portable", "mnn"]}
            tx.merge(WorkerRow(id="builder", role="builder", online_until=1e12, **abilities))
            tx.merge(WorkerRow(id="agent", role="agent", models=["big", "small"], online_until=1e12))
        return self

    def __exit__(self, *_):
        self.database.close()

    def api(self, team="red"):
        """The team named `admin` is one."""
        return TestClient(self.app, "http://testserver/v1", headers={"Authorization": f"Bearer {self.token(team)}"})

    def browser(self, team=None):
        """A client that keeps cookies, signed in if a team is given."""
        client = TestClient(self.app, headers={"Accept": "text/html"})
        if team:
            client.post("/sign-in", data={"token": self.token(team), "csrf": csrf_in(client.get("/sign-in"))})
        return client

    def submit(self, team="red", task=ERF, source="int a;", **fields):
        files = source if isinstance(source, dict) else {"kernel.cpp": source}
        response = self.api(team).post("evaluations", json={"task": task, "files": files, **fields})
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def finish(self, job_id, result):
        with self.database.write() as tx:
            job = tx.scalar(select(JobRow).where(JobRow.id == job_id))
            if result.compiled:
                job.stage, job.device = "device", "host@lab"
            transitions.finish(tx, job, result)
        return job_id

    def judge(self, team="red", task=ERF, speedup=None, source="int a;", **fields):
        return self.finish(self.submit(team, task, source), evaluation(task, speedup, **fields))

    def score(self):
        catch_up(self.database, self.backend.notifier)

    def rechecks(self):
        """The ids of those that are waiting, once the scorer has caught up."""
        self.score()
        with self.database.read() as tx:
            return list(tx.scalars(select(JobRow.id).where(JobRow.recheck_of.is_not(None), JobRow.state == "queued")))

    def establish(self, team, task, speedup, source="int a;", **fields):
        """A kernel that gives the same figure when it is measured again."""
        job = self.judge(team, task, speedup, source, **fields)
        (recheck,) = self.rechecks()
        self.finish(recheck, evaluation(task, speedup, **fields))
        if not fields.get("noisy"):
            for second in self.rechecks():  # A kernel that replaces another has two.
                self.finish(second, evaluation(task, speedup, **fields))
        self.score()
        return job

    def run(
        self, team, speedups, *, solver="moka", model="big", usd=1.0, kernel=None, conditions=CONDITIONS, **options
    ):
        """A run that has ended. Each task has the speedup of each iteration, or None for one that did not compile."""
        order = {"solver": solver, "model": model, "tasks": list(speedups), **options}
        job_id = self.api(team).post("runs", json=order).json()["id"]
        with self.database.write() as tx:
            job = tx.scalar(select(JobRow).where(JobRow.id == job_id))
            names = [content.use_task(tx, job.team_id, task) for task in speedups]
            tasks = [
                TaskName(id=name, operator="Op", category=catalog.all_listings()[name].category, hash="")
                for name in names
            ]
            suite = catalog.suite_of(tasks[0].category)
            manifest = Manifest.of(Settings(solver=solver, model=model), conditions, [])
            manifest = manifest.model_copy(
                update={"tasks": tuple(tasks), "suite": suite.name, "catalog_version": suite.version}
            )
            job.handover = RunStart(
                offer=Fleet(tx, None).offer(Measuring(form="portable")), manifest=manifest
            ).model_dump_json()
            for task, figures in zip(tasks, speedups.values(), strict=True):
                for entry in entries_of(_record(task, figures, model, usd, kernel, conditions)):
                    append_entry(tx, job, task, entry)
            transitions.finish(tx, job, report_on(StoredRun(tx, job)))
        return job_id

    def board(self, team="red", **view):
        self.score()
        api = self.api(team)
        return api.get(f"leaderboards/{api.get('leaderboards').json()[0]['id']}", params=view).json()

    def seed_of(self, job_id):
        with self.database.read() as tx:
            return JobSpec.model_validate_json(tx.scalar(select(JobRow.order).where(JobRow.id == job_id))).seed

    def _new_token(self, team):
        with self.database.write() as tx:
            return teams.issue_token(tx, team, admin=team == "admin")
