"""A whole farm, as its users meet it."""

import json
import os
import re
import signal
import subprocess
import threading
from functools import partial

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mkb import Client, MkbError, load_task
from mkb.graphs.from_onnx import task_to_onnx
from mkb.kernels.library import library_kernel
from tests.farm.rig import ENDLESS, Farm, alive, descendants, process_named
from tests.mcp.client import connected
from tests.scripted_model import ScriptedModel, fenced
from tests.support import MKB, RELU, RELU_TASK, mkb, mkb_json, relu_kernel, relu_source, relu_task, wait_until

GOOD = fenced(relu_source())
MODEL = "openai/gpt-4o"  # A name whose price litellm knows. The scripted server answers for it.


@pytest.fixture(scope="module")
def server():
    with ScriptedModel(GOOD) as server:
        yield server


@pytest.fixture
def model(server):
    server.answers, server.requests, server.keys = [GOOD], [], []
    return server


@pytest.fixture(scope="module")
def farm(tmp_path_factory, postgres, broker, server):
    with Farm(tmp_path_factory.mktemp("using"), postgres, broker) as farm:
        farm.spawn("agent", MKB_MODELS=MODEL, OPENAI_API_BASE=server.url, OPENAI_API_KEY="the-operator's")
        farm.start_all()
        wait_until(lambda: len(farm.http.get("workers").json()) == 3)
        yield farm


def run_command(out, *options):
    return ["run", "--tasks", RELU_TASK, "--out", out, *options]


def unmeasured(printed):
    """A verdict with only the names of what was measured, since figures, units and remarks on noise all vary."""
    shown, measurements = re.subn(r"(?m)^(  (?:kernel|MNN|speedup|limit|timing|mean|prepare)) +\S.*", r"\1", printed)
    # Which parts of the profile show depends on where the samples fell.
    shown, parts = re.subn(r"(?m)^  (?:inside|lines|outside|hot loop) .*\n(?:   .*\n)*", "", shown)
    assert (measurements, parts > 0) == (7, True), printed
    return shown


def test_an_onnx_task_and_a_kernel_give_a_result_over_plain_http(farm):
    task = farm.http.post("tasks", content=task_to_onnx(relu_task())).json()["id"]
    accepted = farm.http.post("evaluations", json={"task": task, "files": {"k.cpp": relu_source()}})
    assert accepted.status_code == 202
    job_id = accepted.json()["id"]
    stream = farm.http.get(f"jobs/{job_id}/events", headers={"Last-Event-ID": "1"})
    assert stream.headers["Content-Type"].startswith("text/event-stream")
    events = [json.loads(line[5:]) for line in stream.text.splitlines() if line.startswith("data:")]
    assert (events[0]["number"], events[-1]["state"]) == (2, "done")

    job = farm.http.get(f"jobs/{job_id}").json()
    assert (job["state"], job["result"]["status"], job["device"]) == ("done", "correct", "host@device")
    assert job["result"]["speedup"] > 0
    assert job["device_seconds"] > 0
    assert f" {job['result']['task']} " in farm.command("jobs", "--limit", 1)
    for service in ("api", "builder", "device"):
        assert any(line.get("job") == job_id for line in farm.log(service))


@pytest.mark.parametrize("body", ["y[0] = nothing;", "for (int i = 0; i < n; ++i) y[i] = 1 / 0.f;", "y[n + 1] = 1;"])
def test_the_farms_evaluator_agrees_with_the_local_one(farm, evaluator, body):
    remote, task, kernel = farm.client.evaluator(), relu_task(), relu_kernel(body)
    assert (remote.conditions, remote.device) == (evaluator.conditions, evaluator.device)
    evaluation = remote.evaluate(task, kernel, seed=7)
    assert evaluation == evaluator.evaluate(task, kernel, seed=7)
    if "n + 1" in body:
        findings = remote.examine(task, kernel, evaluation)
        assert (findings.crash.stack[0].line, findings.mnn_nodes[0].type) == (8, "ReLU")


def test_a_farm_gives_a_comparison_a_baseline_and_a_profile(farm):
    remote, slow = farm.client.evaluator(), relu_kernel(RELU + 'for (int i = 0; i < 1000000; ++i) asm volatile("");')

    compared, baseline = remote.evaluate(relu_task(), relu_kernel(), parent=slow), remote.baseline(relu_task())

    assert (compared.over_parent.parent_hash, compared.over_parent.wins) == (slow.hash, True)
    assert remote.examine(relu_task(), relu_kernel(), compared).hot_loop.where == "kernel.cpp:8, in run"
    assert baseline.us > 0
    assert baseline.least_cost > 0
    assert next(farm.client.jobs(kind="baseline")).status is None


def test_a_farm_holds_a_kernel_to_the_isa_that_was_asked_for(farm):
    kernel = relu_kernel('if (n < 0) asm volatile("vaddps %zmm0, %zmm1, %zmm2");' + RELU)
    results = [farm.client.evaluator(**isa).evaluate(relu_task(), kernel) for isa in ({}, {"isa": "native"})]
    assert [(each.conditions.isa, each.status) for each in results] == [("engine", "rejected"), ("native", "correct")]


def test_a_farm_scores_against_the_best_of_its_devices_engines(farm):
    remote = farm.client.evaluator(engine="best")
    result = remote.evaluate(relu_task(), relu_kernel())
    assert result.conditions == remote.conditions
    assert tuple(each.engine for each in result.baselines if each.speedup) == remote.device.engines
    assert len(remote.device.engines) > 1


def test_mnns_packed_tensors_reach_the_device(farm):
    result = farm.client.evaluator().evaluate(load_task("maxpool_yolo_sppf"), library_kernel("MaxPool"))
    assert (result.status, result.baseline_operators) == ("correct", {"Pooling": 1})


def test_a_task_with_constants_and_a_changed_catalog_task_are_judged_as_sent(farm):
    task = load_task("conv_depthwise_3x3")
    changed = task.model_copy(update={"other_cases": task.other_cases[:-1]})
    evaluations = [farm.client.evaluator().evaluate(each, relu_kernel("nothing;")) for each in (task, changed)]
    assert [(e.task_hash, e.catalog_version) for e in evaluations] == [
        (task.hash, task.catalog_version),
        (changed.hash, None),
    ]


def test_mkb_eval_prints_the_same_through_a_farm(farm, tmp_path):
    (tmp_path / "k.cpp").write_text(relu_source())
    command = ["eval", RELU_TASK, tmp_path / "k.cpp", "--seed", 1, "--explain"]
    local, remote = mkb(*command), mkb(*command, CXX="none-here", **farm.as_user)
    assert (remote.returncode, remote.stderr) == (0, "")
    assert "vectorized" in remote.stdout
    assert unmeasured(remote.stdout) == unmeasured(local.stdout)


def test_cancelling_stops_the_kernel(farm):
    job_id = farm.client.submit(relu_task(), ENDLESS, timeout=120)
    kernel = process_named(farm.processes["device"].pid, "runner")
    assert farm.command_json("jobs", "cancel", job_id)["state"] == "cancelled"
    wait_until(lambda: not alive(kernel), seconds=60)
    assert farm.client.wait(farm.client.submit(relu_task(), relu_kernel())).status == "correct"
    assert farm.endings(job_id) == ["cancelled"]


def test_moka_runs_on_the_farm_with_the_operators_key(farm, model, tmp_path):
    model.answers = [fenced(relu_source("nothing;")), GOOD]
    command = run_command(tmp_path / "run", "--solver", "moka", "--model", MODEL, "--iterations", 3)
    before = {task["name"] for task in farm.http.get("tasks").json()} | {"relu_small"}
    report = mkb_json(*command, **farm.as_user)
    assert (report["fcr"], report["complete"], set(model.keys)) == (1, True, {"the-operator's"})
    assert (tmp_path / "run/kernels/relu_small/kernel.cpp").read_text() == relu_source()

    assert {task["name"] for task in farm.http.get("tasks").json()} == before  # MoKA uploads no task of its own.

    asked = len(model.requests)
    assert farm.command_json(*command) == report
    assert len(model.requests) == asked

    (run,) = farm.command_json("jobs", "--kind", "run", "--limit", 1)
    assert "report.html" in farm.command_json("jobs", "download", run["id"], "--out", tmp_path / "copy")["files"]
    assert farm.command_json("report", tmp_path / "copy")["results"] == report["results"]
    assert "relu_small" in farm.http.get(f"runs/{run['id']}/report.html").text
    assert "relu_small: correct" in farm.command("jobs", "show", run["id"])
    assert json.loads(farm.command("jobs", "--json", "show", run["id"]))["id"] == run["id"]


@pytest.mark.system
def test_ctrl_c_stops_a_run_and_the_same_command_resumes_it(farm, model, tmp_path):
    stopped = threading.Event()
    model.answers = [GOOD, lambda _: stopped.wait() and GOOD, GOOD]
    command = run_command(tmp_path, "--solver", "oneshot", "--model", MODEL, "--samples", "2")
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell makes its background jobs ignore it.
    options = {"env": os.environ | farm.as_user, "stderr": subprocess.PIPE, "text": True, "preexec_fn": heeding}
    with subprocess.Popen([MKB, *command], **options) as process:
        run_id = process.stderr.readline().split()[3]
        wait_until(lambda: len(model.requests) == 2)
        process.send_signal(signal.SIGINT)
    assert wait_until(lambda: farm.endings(run_id)) == ["cancelled"]
    stopped.set()
    assert farm.command_json(*command)["usage"]["replies"] == 2
    assert len(model.requests) == 3


@pytest.mark.system
def test_a_run_with_the_users_own_endpoint_sends_only_its_evaluations(farm, model, tmp_path):
    with ScriptedModel(GOOD) as own:
        command = run_command(tmp_path, "--solver", "oneshot", "--model", "mine", "--api-base", own.url)
        report = mkb_json(*command, **farm.as_user)
    assert (len(own.requests), model.requests) == (1, [])
    run = farm.client.wait(next(farm.client.jobs(kind="run")).id)
    assert [part.status for part in farm.client.jobs(run=run.id)] == ["correct"]
    assert run.result.model_dump(mode="json")["results"] == report["results"]
    assert own.url not in str(farm.sql("SELECT * FROM jobs"))


def test_a_team_that_has_spent_its_model_budget_is_stopped(farm, model):
    client = Client(farm.url, farm.new_team("thrifty", daily_usd=1e-6))
    run = client.wait(client.start_run("oneshot", [relu_task()], model=MODEL, samples=5))
    assert (run.state, run.error.code, len(model.requests)) == ("failed", "quota_exceeded", 1)
    with pytest.raises(MkbError, match="dollars for models"):
        client.start_run("oneshot", [relu_task()], model=MODEL)
    with pytest.raises(MkbError, match=f"it has {MODEL}"):
        farm.client.start_run("oneshot", [relu_task()], model="openai/gpt-5")


@pytest.mark.system
def test_a_team_that_has_spent_its_device_time_waits(farm):
    client = Client(farm.url, farm.new_team("brief", daily_device_seconds=1e-6))
    farm.kill("builder", signal.SIGTERM)
    first, second = (client.submit(relu_task(), relu_kernel()) for _ in range(2))
    assert "no builder" in client.job(first).waiting
    farm.start("builder")
    assert client.wait(first).state == "done"
    wait_until(lambda: client.job(second).stage == "device")
    assert farm.client.wait(farm.client.submit(relu_task(), relu_kernel())).state == "done"
    assert "device seconds" in client.job(second).waiting
    with pytest.raises(MkbError, match="device seconds"):
        client.submit(relu_task(), relu_kernel())
    client.cancel(second)


@pytest.mark.system
def test_a_device_in_a_pool_serves_only_the_teams_that_have_it(farm):
    member = Client(farm.url, farm.new_team("member", pools=["reserved"]))
    farm.start("device2", flags=["--pool", "reserved"])
    assert member.wait(member.submit(relu_task(), relu_kernel(), target="host@device2")).device == "host@device2"
    assert [device["name"] for device in farm.http.get("devices").json()] == ["host@device"]
    with pytest.raises(MkbError, match="no device worker offers"):
        farm.client.submit(relu_task(), relu_kernel(), target="host@device2")
    farm.kill("device2", signal.SIGTERM)


def test_metrics_count_what_has_happened(farm, model):
    admin = farm.http_as(farm.new_team("operator", admin=True))

    def scrape():
        families = text_string_to_metric_families(admin.get(f"{farm.url}/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    before = scrape()
    farm.client.wait(farm.client.start_run("oneshot", [relu_task()], model=MODEL))
    after = scrape()
    growth = {key: value - before.get(key, 0) for key, value in after.items()}
    assert growth["mkb_verdicts_total", "correct"] == growth["mkb_stage_seconds_count", "device"] == 1
    assert growth["mkb_queue_wait_seconds_bucket", "+Inf", "builder"] >= 1
    assert growth["mkb_model_tokens_total", MODEL] == 1100
    assert min(growth["mkb_model_usd_total", MODEL], growth["mkb_device_seconds_total", "host@device"]) > 0
    assert after["mkb_device_state", "host@device", farm.client.evaluator().device.model, "idle"] == 1
    assert (after["mkb_queue_depth", "builder"], after["mkb_workers_online", "agent"]) == (0, 1)


@pytest.mark.system
def test_mkb_serve_alone_prints_what_a_user_needs_and_stops_cleanly(tmp_path):
    variables = {"MKB_DATABASE_URL": f"sqlite:///{tmp_path}/farm.db"}
    command = [MKB, "serve", "--port", "0"]
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = dict(re.findall(r"export (\w+)=(\S+)", "".join(process.stdout.readline() for _ in range(4))))
            assert printed["MKB_SERVER"].startswith("http://127.0.0.1:")
            client = Client(printed["MKB_SERVER"], printed["MKB_TOKEN"])
            assert client.evaluator().evaluate(relu_task(), relu_kernel()).correct
            (own,) = mkb_json("jobs", "quota", **printed)
            assert [own["quotas"][name] for name in ("daily_usd", "daily_tokens", "stored_bytes")] == [None] * 3
            taken = mkb("serve", "--port", httpx.URL(printed["MKB_SERVER"]).port, **variables)
            assert "choose another --port" in taken.stderr
            started = descendants(process.pid)
        finally:
            process.terminate()
    assert process.returncode == 0
    wait_until(lambda: not any(map(alive, started)), seconds=30)


@pytest.mark.system
def test_a_temporary_farm_lasts_as_long_as_its_command(tmp_path):
    command = ["run", "--solver", "library", "--tasks", "tanh_speech_gate", "conv_depthwise_3x3", "--out", tmp_path]
    result = mkb("serve", "--port", 0, "--", MKB, *command)
    assert result.returncode == 0, result.stderr
    assert re.search("tanh_speech_gate +correct", result.stdout)
    assert "This is run" in result.stderr
    # No warning was logged, though the device waits for the second kernel's build. Other tests time kernels too.
    assert "{" not in re.sub(".*this machine's turn to time.*", "", result.stderr)
    assert (tmp_path / "report.html").exists()


@pytest.mark.system
def test_a_farm_that_cannot_start_says_why():
    result = mkb("serve", "--port", 0, "--", "true", CXX="none-here")
    assert result.returncode == 2
    assert "the builder worker could not start" in result.stderr


def test_a_resumed_client_run_keeps_the_evaluations_of_the_one_that_was_cancelled(farm):
    first = farm.client.start_run("client", [relu_task()])
    farm.client.wait(farm.client.submit(relu_task(), relu_kernel(), run=first))
    farm.client.cancel(first)

    second = farm.client.start_run("client", [relu_task()], resumes=first)
    farm.http.post(f"runs/{second}/finish")

    assert farm.client.wait(second).result.fcr == 1


def test_a_folder_that_lacks_a_kernel_makes_a_complete_run_which_goes_on_once_the_kernel_is_there(farm, tmp_path):
    (folder := tmp_path / "kernels").mkdir()

    def reports():
        ours = farm.command_json(*run_command(tmp_path / "run", "--solver", f"folder:{folder}"))
        run = farm.client.wait(next(farm.client.jobs(kind="run")).id)
        return run.state, run.result.complete, run.result.results[0].status, ours["results"][0]["status"]

    assert reports() == ("done", True, "no_kernel", "no_kernel")
    for body, status in (("nothing;", "compile_error"), ("__builtin_trap();", "crashed")):
        (folder / "relu_small.cpp").write_text(relu_source(body))
        assert reports() == ("done", True, status, status)


def test_an_agents_kernel_is_judged_on_the_farm_and_recorded_here(farm, tmp_path):
    # With no compiler here, only the farm can have built the kernel.
    with connected("--tasks", RELU_TASK, "--out", tmp_path, CXX="missing", **farm.as_user) as agent:
        answer = agent.call("evaluate", task="relu_small", source=relu_source(f"{RELU} if (n < 100) y[0] = 4242;"))
        assert "X: float32[4, 1024]" in agent.call("show_task", task="relu_small")

    assert answer.startswith("relu_small: correct") and "another shape, which is hidden" in answer
    assert "relu_small" in (tmp_path / "report.html").read_text()
