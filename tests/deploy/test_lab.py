"""The compose files' services at work. One file, since they share a lab that is slow to start."""

import json
import math
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pytest
import redis
import yaml
from kombu.exceptions import OperationalError
from psycopg2.errors import InsufficientPrivilege

from mkb.engines.mnn.convert import convert
from mkb.farm.client.client import Client
from mkb.farm.queue.notifier import Notifier
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.database import Database, Unreachable
from mkb.farm.storage.migrate import is_migrated
from mkb.frozen import digest
from mkb.pipeline.building import BuildStage
from mkb.pipeline.models import ModelJob, ModelSample
from mkb.tasks.task import Constant, Fixed
from tests.deploy.lab import check_out, set_up
from tests.support import ROOT, mkb_json, relu_kernel, relu_task, wait_until

pytestmark = pytest.mark.system

BACKUP, RESTORE = "pg_dump --format custom mkb", "sh /etc/mkb/restore.sh"


def connect(url, **options):
    connection = psycopg2.connect(url, **options)
    connection.autocommit = True
    return closing(connection)


def owners_url(site):
    return site.lab.moved(site.lab.config["services"]["api"]["environment"]["MKB_DATABASE_URL"], "api")


@pytest.fixture
def owner(site):
    with connect(owners_url(site), port=site.lab.ports["5432"]) as connection:
        yield connection.cursor()


@pytest.fixture
def device(site):
    with connect(site.phone_host["MKB_DATABASE_URL"], sslmode="require") as connection:
        yield connection.cursor()


@pytest.fixture
def waiting_job(site, owner):
    """One that has been built, and that no device will take."""
    site.lab.processes["builder"].send_signal(signal.SIGSTOP)
    try:
        job_id = site.client.submit(relu_task(), site.kernel())
        owner.execute("UPDATE teams SET daily_device_seconds = 0 WHERE name = 'default'")
    finally:
        site.lab.processes["builder"].send_signal(signal.SIGCONT)
    wait_until(lambda: site.client.job(job_id).stage == "device")
    yield job_id
    site.client.cancel(job_id)
    owner.execute("UPDATE teams SET daily_device_seconds = NULL")


def tables_holding(cursor, text):
    """Of all the tables and views that there are, in whichever columns can be read."""
    cursor.execute(
        "SELECT attrelid::regclass::text, quote_ident(attname) FROM pg_attribute JOIN pg_class ON oid = attrelid "
        "WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v', 'm') AND attnum > 0 "
        "AND NOT attisdropped AND has_column_privilege(attrelid, attnum, 'SELECT')"
    )
    found = set()
    for table, column in cursor.fetchall():
        cursor.execute(f"SELECT 1 FROM {table} WHERE {column}::text ~ %s", [f"{text}|{text.encode().hex()}"])
        found |= {table} if cursor.rowcount else set()
    return found


def test_kernels_are_sandboxed_inside_the_containers(site):
    result = site.job(site.kernel()).result
    assert (result.status, result.sandbox) == ("correct", ("landlock", "seccomp"))
    assert result.speedup
    assert result.counters is None  # Docker allows no counting.
    assert site.job(relu_kernel("fork();", top="#include <unistd.h>")).result.status == "rejected"


def test_the_mnn_form_is_refused_until_a_builder_has_the_tree_and_then_runs(site, mnn_tree):
    example, user = ROOT / "src/mkb/engines/mnn/examples/atomic", {"MKB_SERVER": site.url, "MKB_TOKEN": site.token}
    command = ["eval", example / "task.yaml", example, "--explain"]
    assert "mkb toolchain mnn-tree" in mkb_json(*command, status=2, **user)["error"]["message"]

    site.lab.stop("builder")
    site.lab.kits["MKB_MNN_TREE"] = str(mnn_tree)
    site.lab.up("builder", "agent")
    result = mkb_json(*command, **user)
    assert (result["conditions"]["form"], result["sandbox"]) == ("mnn", ["landlock", "seccomp"])
    assert result["speedup"]
    run = site.client.wait(site.client.start_run("library", [relu_task()], form="mnn"))
    assert (run.result.fcr, run.result.conditions.form) == (1, "mnn")


def test_a_whole_model_is_timed_with_the_device_role(site, monkeypatch):
    monkeypatch.setenv("MKB_SERVER", site.url)
    monkeypatch.setenv("MKB_TOKEN", site.token)
    task = relu_task()
    (x,), (y,) = task.case.inputs, task.case.outputs
    zeros = {"dtype": x.dtype, "shape": x.shape, "data": bytes(4 * x.size)}
    sample = ModelSample(inputs=[Fixed(name=x.name, **zeros)], expected=[Constant(name=y.name, **zeros)])
    job = ModelJob(stock=convert(task, BuildStage().sandbox).model, sample=sample, seconds=0)
    assert Client().evaluator().time_model(job).stock.error == 0


def test_a_phone_host_completes_a_job_over_tls_with_the_device_role(site):
    job = site.job(site.kernel(), target=site.phone.target)
    assert (job.result.status, job.result.target) == ("correct", site.phone.target)
    remote = "SELECT DISTINCT usename, ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE client_port > 0"
    assert site.lab.execute("postgres", f"psql -Atc '{remote}'").stdout == b"mkb_device|t\n"
    for name in ("phone host", "device"):
        assert {json.loads(line)["level"] for line in site.lab.log(name).splitlines()} == {"info"}, site.lab.log(name)


def test_the_device_role_reads_no_token_and_no_source_wherever_they_are_stored(site, owner, device, request):
    assert site.secret in site.job(site.kernel(f"{site.secret}();")).result.message
    job_id = request.getfixturevalue("waiting_job")
    assert tables_holding(owner, site.secret) >= {"sources", "run_log", "jobs", "events"}
    assert tables_holding(owner, digest(site.token)) >= {"tokens"}

    device.execute("SELECT count(*) FROM blobs")
    assert device.fetchone() == (0,)
    device.execute("UPDATE jobs SET state = 'running' WHERE id = %s", [job_id])
    assert tables_holding(device, "ELF") >= {"blobs"}  # All that a thief of the password can do is to take a job.
    assert tables_holding(device, site.secret) == tables_holding(device, digest(site.token)) == set()


def test_the_device_role_cannot_make_the_farm_fetch_for_it_or_change_what_has_ended(site, owner, device, request):
    ended = site.job(site.kernel()).id
    # A job stays in the role's sight for ten seconds after it ends.
    owner.execute("UPDATE jobs SET finished_at = finished_at - 11 WHERE id = %s RETURNING number", [ended])
    (number,) = owner.fetchone()
    waiting_job = request.getfixturevalue("waiting_job")
    for statement in (
        "UPDATE jobs SET team_id = 0",
        "UPDATE jobs SET source = NULL",
        "UPDATE jobs SET stage = 'builder'",
        "UPDATE jobs SET handover = ''",
        "UPDATE jobs SET task = ''",
        "DELETE FROM jobs",
        "INSERT INTO jobs (id) VALUES ('')",
        "INSERT INTO tokens VALUES ('', 1, '', true)",
        "INSERT INTO blobs VALUES ('', '', 0)",
        "UPDATE teams SET daily_usd = NULL",
        "UPDATE spending SET usd = 0",
        "INSERT INTO spending VALUES (1, 0, 0, 0, -100)",
        "UPDATE workers SET role = 'builder'",
        f"INSERT INTO events (job, number, at, state, message) VALUES ({number}, 999, 0, 'running', '')",
        "CREATE TABLE mine ()",
    ):
        with pytest.raises(InsufficientPrivilege):
            device.execute(statement)
            pytest.fail(f"allowed: {statement}")
    device.execute("UPDATE jobs SET speedup = 1000 RETURNING id")
    assert device.fetchall() == [(waiting_job,)]


def test_the_network_lets_in_only_the_device_role_and_only_over_tls(site):
    with pytest.raises(psycopg2.OperationalError, match="no pg_hba"):
        connect(site.phone_host["MKB_DATABASE_URL"], sslmode="disable")
    with pytest.raises(psycopg2.OperationalError, match="password authentication failed"):
        connect(site.phone_host["MKB_DATABASE_URL"], password="guess")
    with pytest.raises(psycopg2.OperationalError, match="no pg_hba"):
        connect(owners_url(site), host="127.0.0.1", port=site.lab.ports["5432"], sslmode="require")

    url, trust = site.phone_host["MKB_BROKER_URL"], {"ssl_ca_certs": site.phone_host["MKB_CA_FILE"], "retry": None}
    with pytest.raises(redis.AuthenticationError):
        redis.Redis.from_url(re.sub("//.*@", "//", url), **trust).ping()
    broker = redis.Redis.from_url(url, **trust)
    assert broker.ping()
    for command in (
        "PUBLISH /0.mkb.builder/builder x",
        "PUBLISH /0.mkb.device/device x",
        "PSUBSCRIBE *",
        "LPUSH bcast.x x",
        "SADD _kombu.binding.mkb.agent x",
        "KEYS *",
        "FLUSHALL",
        "EVAL 1 0",
    ):
        with pytest.raises(redis.exceptions.NoPermissionError):
            broker.execute_command(*command.split())


def test_a_phone_host_refuses_a_server_that_has_another_certificate_or_another_name(site, tmp_path):
    def assert_refused(settings):
        with pytest.raises(Unreachable, match="certificate"):
            is_migrated(Database(FarmSettings(**settings)))
        with pytest.raises(OperationalError, match="certificate verify failed"):
            Notifier(FarmSettings(**settings)).send("device", "work")

    set_up(check_out(tmp_path), "--phones", "127.0.0.1")
    own = {name.removeprefix("MKB_").lower(): value for name, value in site.phone_host.items()}
    another_certificate = own | {"ca_file": tmp_path / "deploy/secrets/phone-host/farm.crt"}
    another_name = {name: value.replace("@127.0.0.1", "@localhost") for name, value in own.items()}
    with ThreadPoolExecutor() as pool:  # Celery goes on trying for six seconds.
        list(pool.map(assert_refused, [another_certificate, another_name]))


def test_every_dashboards_queries_get_data_from_prometheus(site):
    grafana = ROOT / "deploy/grafana"
    (source,) = yaml.safe_load((grafana / "provisioning/datasources/prometheus.yml").read_text())["datasources"]
    assert site.lab.moved(source["url"], "grafana") == site.lab.moved("http://127.0.0.1:9090")
    assert site.lab.stop("agent") == [0]  # So that there is an alert.
    wait_until(lambda: site.metric('ALERTS{alertname="WorkersMissing", role="agent"}'))

    panels = [panel for path in grafana.glob("dashboards/*") for panel in json.loads(path.read_text())["panels"]]
    assert len(panels) > 20
    for panel in panels:
        assert panel["datasource"]["uid"] == source["uid"]
        for target in panel["targets"]:
            expression, now = re.sub(r"\$__(range|interval|rate_interval)", "15m", target["expr"]), time.time()
            found = site.metric(
                expression, **({} if target.get("instant") else {"start": now - 60, "end": now, "step": 5})
            )
            values = [float(value) for series in found for _, value in series.get("values") or [series["value"]]]
            assert any(map(math.isfinite, values)), panel["title"]
            labels = re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))
            assert all(label in series["metric"] for series in found for label in labels), panel["title"]

    def value(expression):
        return float(site.metric(expression)[0]["value"][1])

    assert (value("mkb_phone_battery_celsius"), value("mkb_phone_battery_percent")) == (28.5, 80)
    assert value("mkb_model_tokens_total") == 1100
    assert value("increase(mkb_model_usd_total[15m])") > 0  # Though it was the model's first reply.
    for name in re.findall(r"\bmkb_\w+", (ROOT / "deploy/prometheus/alerts.yml").read_text()):
        assert site.metric(name), name


def test_a_backup_is_restored_whole_or_not_at_all(site):
    lab, manual = site.lab, (ROOT / "docs/operating.md").read_text()
    assert all(f"docker compose exec -T postgres {line}" in manual for line in (BACKUP, RESTORE))
    before = site.job(site.kernel("oops"))
    backup = lab.execute("postgres", BACKUP).stdout
    site.job(site.kernel("later"))
    jobs = len(list(site.client.jobs()))

    assert lab.execute("postgres", RESTORE, backup[: len(backup) // 2]).returncode != 0
    assert len(list(site.client.jobs())) == jobs

    lab.stop("api", "builder", "device", "migrate")
    restored = lab.execute("postgres", RESTORE, backup)  # The phone host has not been stopped.
    assert restored.returncode == 0, restored.stderr
    lab.up("api", "builder", "device")
    assert len(list(site.client.jobs())) == jobs - 1
    assert site.client.job(before.id) == before
    assert site.job(site.kernel()).result.correct
