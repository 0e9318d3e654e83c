"""What a farm refuses to do with a run: mix results across an upgrade, or spend what no limit counts."""

import json
import threading
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from mkb import Client
from mkb.farm.storage.tables import JobRow
from tests.farm.rig import Farm
from tests.scripted_model import ScriptedModel, fenced
from tests.support import relu_kernel, relu_source, wait_until

MODEL = "hosted_vllm/scripted"
TASK = "relu_resnet_block"


@pytest.fixture(scope="module")
def model():
    with ScriptedModel(fenced(relu_source())) as server:
        yield server


@pytest.fixture(scope="module")
def farm(tmp_path_factory, model):
    variables = {"MKB_MODELS": MODEL, "HOSTED_VLLM_API_BASE": model.url, "OPENAI_API_KEY": "the-operator's"}
    with Farm(tmp_path_factory.mktemp("hosted"), **variables) as farm:
        yield farm.start_all()


def run(client, **options):
    return client.wait(client.start_run("oneshot", [TASK], model=MODEL, **options))


@contextmanager
def holding_replies(model):
    """Has the model keep its replies back until the block ends."""
    (usual,), ended = model.answers, threading.Event()
    model.answers[:] = [lambda _: ended.wait() and usual]
    try:
        yield
    finally:
        ended.set()
        model.answers[:] = [usual]


def began_with(farm, run_id, change):
    """Rewrites what a run began with, as if an earlier release had stored it."""
    with farm.database.write() as tx:
        job = tx.scalars(select(JobRow).where(JobRow.id == run_id)).one()
        start = json.loads(job.handover)
        change(start["manifest"])
        start["offer"]["conditions"] = start["manifest"]["conditions"]
        job.handover = json.dumps(start)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda manifest: manifest["conditions"].update(engine_release="MNN 3.0.0"), "MNN 3.0.0, now"),
        (lambda manifest: manifest["conditions"].update(compiler="gcc 4.8"), "compiler gcc 4.8, now"),
        (lambda manifest: manifest["conditions"].update(judge=1), "judge 1, now"),
        (lambda manifest: manifest.update(catalog_version=0), "catalog version 0, now"),
        (lambda manifest: manifest["tasks"][0].update(hash="older"), f"another definition of {TASK}"),
    ],
    ids=["mnn", "compiler", "judge", "catalog", "task"],
)
def test_a_run_is_not_resumed_across_an_upgrade(farm, model, change, says):
    stopped = run(farm.client, run_tokens=0)
    began_with(farm, stopped.id, change)
    asked = len(model.requests)

    resumed = run(farm.client, resumes=stopped.id)

    assert (resumed.state, len(model.requests)) == ("failed", asked)
    assert resumed.error.code == "different_run"
    assert says in resumed.error.message


def test_a_run_is_resumed_where_nothing_has_changed_and_its_server_gets_no_other_key(farm, model):
    resumed = run(farm.client, resumes=run(farm.client, run_tokens=0).id)

    assert (resumed.result.complete, resumed.result.fcr, resumed.result.usage.cost_usd) == (True, 1, None)
    assert "the-operator's" not in model.keys


def test_a_limit_in_dollars_alone_does_not_admit_a_model_of_unknown_price(farm, model):
    asked = len(model.requests)

    refused = run(Client(farm.url, farm.new_team("dollars", daily_usd=5, daily_tokens=None)))
    assert (refused.state, len(model.requests)) == ("failed", asked)
    assert "--daily-tokens" in refused.error.message

    assert run(Client(farm.url, farm.new_team("both", daily_usd=5, daily_tokens=10**6))).state == "done"


def test_a_model_of_unknown_price_is_bound_by_tokens_however_many_runs_ask_at_once(farm, model):
    asked, token = len(model.requests), farm.new_team("eager", daily_tokens=1500)  # A reply takes 1,100.
    client = Client(farm.url, token)
    with holding_replies(model):
        runs = [client.start_run("oneshot", [TASK], model=MODEL, samples=3) for _ in range(4)]
        wait_until(lambda: all(client.job(run).state == "running" for run in runs) and len(model.requests) > asked)

    errors = [client.wait(run).error for run in runs]

    assert len(model.requests) - asked == 2
    assert {error.code for error in errors} == {"quota_exceeded"}
    assert "`mkb admin set eager --daily-tokens N`" in errors[0].message
    assert "2,200 of 1,500" in farm.command("jobs", "quota", MKB_TOKEN=token)


def test_cancelling_a_run_does_not_make_its_reply_free(farm, model):
    asked, token = len(model.requests), farm.new_team("fickle")
    client = Client(farm.url, token)
    with holding_replies(model):
        run = client.start_run("oneshot", [TASK], model=MODEL)
        wait_until(lambda: len(model.requests) > asked)
        client.cancel(run)

    wait_until(lambda: farm.http_as(token).get("teams").json()[0]["today"]["tokens"] == 1100)
    assert farm.sql("SELECT * FROM reservations") == []


def test_a_build_counts_towards_what_its_team_stores(farm):
    client = Client(farm.url, farm.new_team("cramped", stored_bytes=10_000))
    job = client.wait(client.submit(TASK, relu_kernel()))
    assert (job.state, job.error.code) == ("failed", "quota_exceeded")
