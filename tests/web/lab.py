"""The real API and database in this process. The test plays the workers, so that it can choose each measurement."""

from functools import cache

from fastapi.testclient import TestClient
from sqlalchemy import select

from mkb import Evaluation
from mkb.farm import ledger, teams
from mkb.farm.handover import Order
from mkb.farm.migrate import migrate
from mkb.farm.settings import FarmSettings
from mkb.farm.tables import DeviceRow, JobRow, WorkerRow
from mkb.pipeline import conditions_of
from mkb.services.api.app import make_app
from mkb.services.api.backend import Backend
from mkb.targets.device import Device
from mkb.tasks import catalog

ERF, EXP, SOFTMAX = "erf_gelu_encoder", "exp_box_decode", "softmax_attention"
DEVICE = Device(arch="x86_64", model="Test CPU", features=())
CONDITIONS = conditions_of(DEVICE, 1, "gcc 12")


def evaluation(task=ERF, speedup=None, *, spread=0.01, conditions=CONDITIONS, **fields):
    timed = speedup and {
        "speedup": speedup,
        "speedup_interval": (speedup * (1 - spread), speedup * (1 + spread)),
        "kernel_us": 100 / speedup,
        "baseline_us": 100,
    }
    usual = {"task_hash": "", "kernel_hash": "", "target": "host", "seed": 0, "status": "correct", "message": "judged"}
    usual |= {"catalog_version": catalog.VERSION, **(timed or {})}
    return Evaluation(task=task, conditions=conditions, **usual | fields)


class Lab:
    def __init__(self, database_url):
        self.backend = Backend(FarmSettings(database_url=database_url))
        self.database, self.app = self.backend.database, make_app(self.backend)
        self.backend.bell.ring = self.backend.bell.ring_all = lambda _: None  # There is no worker to call.
        self.token = cache(self._new_token)

    def __enter__(self):
        migrate(self.database)
        described = {"target": "host", "model": DEVICE.model, "description": DEVICE.model_dump_json()}
        with self.database.write() as tx:
            tx.merge(DeviceRow(name="host@lab", platform="x86_64", build_key="k", online_until=1e12, **described))
            tx.merge(WorkerRow(id="builder", role="builder", compilers={"x86_64": "gcc 12"}, online_until=1e12))
            tx.merge(WorkerRow(id="agent", role="agent", models=["big", "small"], online_until=1e12))
        return self

    def __exit__(self, *_):
        self.database.close()

    def api(self, team="red"):
        """The team named `admin` is one."""
        return TestClient(self.app, "http://testserver/v1", headers={"Authorization": f"Bearer {self.token(team)}"})

    def submit(self, team="red", task=ERF, source="int a;", **fields):
        files = source if isinstance(source, dict) else {"kernel.cpp": source}
        response = self.api(team).post("evaluations", json={"task": task, "files": files, **fields})
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def finish(self, job_id, result):
        with self.database.write() as tx:
            job = tx.scalar(select(JobRow).where(JobRow.id == job_id))
            job.device = "host@lab"
            ledger.finish(tx, job, result)
        return job_id

    def judge(self, team="red", task=ERF, speedup=None, source="int a;", **fields):
        return self.finish(self.submit(team, task, source), evaluation(task, speedup, **fields))

    def seed_of(self, job_id):
        with self.database.read() as tx:
            return Order.model_validate_json(tx.scalar(select(JobRow.order).where(JobRow.id == job_id))).seed

    def _new_token(self, team):
        with self.database.write() as tx:
            return teams.issue_token(tx, team, admin=team == "admin")
