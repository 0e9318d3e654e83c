"""What the API takes and refuses. No worker runs, so jobs stay queued."""

import itertools
import json
import os
import signal
import subprocess
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from mkb import Client, MkbError
from mkb.graphs.from_onnx import task_to_onnx
from tests.farm.rig import Farm, alive, descendants, free_port
from tests.support import MKB, mkb, relu_kernel, relu_task, wait_until

BODY = {"task": "erf_gelu_encoder", "files": {"kernel.cpp": "int x;"}}
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def farm(tmp_path_factory, postgres, broker):
    with Farm(tmp_path_factory.mktemp("api"), postgres, broker) as farm:
        yield farm.start("api")


@pytest.fixture
def team(farm, request):
    """Makes this test a team of its own."""
    numbers = itertools.count()
    return lambda **options: farm.http_as(farm.new_team(f"{request.node.name[:70]} {next(numbers)}", **options))


def refusal(response):
    assert set(response.json()) == {"error"}
    return response.status_code, response.json()["error"]["code"]


def onnx_file(node, *initializers):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
    graph = helper.make_graph([node], "graph", [x], [y], initializers)
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)]).SerializeToString()


@pytest.mark.parametrize(
    ("change", "code", "said"),
    [
        ({"files": {"../x.cpp": ""}}, "bad_kernel", "cannot name"),
        ({"files": {"/x.cpp": ""}}, "bad_kernel", "cannot name"),
        ({"files": {"x\0.cpp": ""}}, "bad_kernel", "cannot name"),
        ({"files": {"x.cpp": "a\0"}}, "bad_kernel", "NUL"),
        ({"files": {"x.cpp": "\ud800"}}, "bad_kernel", "UTF-8"),
        ({"files": {"x.cpp": " " * (2 << 20)}}, "bad_kernel", "the limit is"),
        ({"files": {}}, "bad_kernel", "no source"),
        ({"task": "erf_gelu_encodr"}, "unknown_task", "did you mean erf_gelu_encoder"),
        ({"task": "tests/data/relu.yaml"}, "unknown_task", "no task"),
        ({"task": "a\0"}, "bad_request", "task"),
        ({"target": "Pixel 9"}, "unknown_target", "no device worker offers 'Pixel 9'"),
        ({"timeout": 3600}, "bad_request", "120"),
        ({"timeout": float("nan")}, "bad_request", "timeout"),
        ({"treads": 2}, "bad_request", "treads"),
    ],
)
def test_a_bad_evaluation_is_refused_with_the_reason(farm, change, code, said):
    response = farm.http.post("evaluations", content=json.dumps(BODY | change), headers=JSON)
    assert refusal(response) == (422, code)
    assert said in response.json()["error"]["message"]


@pytest.mark.parametrize("body", [b'{"task": "\xff"}', b"{", b"", b"[]", b"[" * 100_000], ids=range(5))
def test_a_body_that_is_no_json_object_is_refused(farm, body):
    assert refusal(farm.http.post("evaluations", content=body, headers=JSON)) == (400, "bad_request")


def test_an_oversized_body_is_refused_whether_or_not_it_says_its_size(farm):
    body = b" " * (9 << 20)
    for content in (body, iter([body])):
        assert refusal(farm.http.post("evaluations", content=content, headers=JSON)) == (413, "too_large")
    assert refusal(farm.http.post("tasks", content=bytes(129 << 20))) == (413, "too_large")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"solver": "folder:kernels"}, "bad_request"),
        ({"solver": "json:JSONDecoder"}, "bad_request"),
        ({"solver": "oneshot", "model": "m", "api_base": "a URL"}, "bad_request"),
        ({"solver": "moka", "model": "m", "prompts": "prompts"}, "bad_request"),
        ({"solver": "library", "allow_unsandboxed": True}, "bad_request"),
        ({"solver": "library", "max_tokens": 10**30}, "bad_request"),
        ({"solver": "oneshot", "model": "replay:runs/old"}, "unknown_model"),
        ({"solver": "moka", "debugger_model": "openai/gpt-5"}, "unknown_model"),
        ({"solver": "oneshot"}, "bad_option"),
        ({"solver": "library", "tasks": ["tests/data"]}, "unknown_task"),
    ],
)
def test_a_run_takes_no_path_url_module_or_unlisted_model(farm, body, code):
    assert refusal(farm.http.post("runs", json=body)) == (422, code)


def test_an_upload_is_named_by_its_content_and_private_to_its_team(team):
    ours, theirs, data = team(), team(), task_to_onnx(relu_task())
    task = ours.post("tasks", content=data).json()
    assert task == ours.post("tasks", content=data).json()
    assert task["id"] != ours.post("tasks", content=onnx_file(helper.make_node("Neg", ["x"], ["y"]))).json()["id"]
    assert task in ours.get("tasks").json()
    assert task not in theirs.get("tasks").json()
    assert ours.post("evaluations", json=BODY | {"task": task["id"]}).status_code == 202
    assert refusal(theirs.post("evaluations", json=BODY | {"task": task["id"]})) == (422, "unknown_task")


def test_an_upload_is_listed_under_the_name_that_it_was_given(farm):
    data = onnx_file(helper.make_node("Neg", ["x"], ["y"]))
    task = farm.http.post("tasks", content=data, params={"name": "my_negation"}).json()
    farm.http.post("evaluations", json=BODY | {"task": task["id"]})
    assert " my_negation " in farm.command("jobs", "--limit", 1)
    assert refusal(farm.http.post("tasks", content=data, params={"name": "../up"})) == (422, "bad_task")


def test_a_race_takes_only_files_that_its_own_team_has_uploaded(team):
    ours, theirs = team(), team()
    file = ours.post("race-files", content=b"a model").json()["id"]
    race = {"files": {"race": file, "stock": file}}
    assert ours.post("races", json=race).status_code == 202
    assert refusal(theirs.post("races", json=race)) == (422, "pruned")
    theirs.post("race-files", content=b"a model")
    assert theirs.post("races", json=race).status_code == 202


def test_onnx_that_points_at_external_data_is_refused_in_both_forms(farm):
    weight = numpy_helper.from_array(np.ones(4, np.float32), "w")
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="weights.bin")
    data = onnx_file(helper.make_node("Add", ["x", "w"], ["y"]), weight)
    task = relu_task().model_copy(update={"case": relu_task().case.model_copy(update={"onnx": data})})
    for options in ({"content": data}, {"content": task.model_dump_json(), "headers": JSON}):
        response = farm.http.post("tasks", **options)
        assert refusal(response) == (422, "bad_task")
        assert "in another file" in response.text


def test_a_task_that_disagrees_with_its_onnx_is_refused(farm):
    task = relu_task().model_dump(mode="json")
    task["case"]["outputs"][0]["shape"] = [1 << 40]
    assert "does not agree" in farm.http.post("tasks", json=task).json()["error"]["message"]


def test_the_api_never_loads_onnx_and_outlives_the_process_that_does(farm):
    pid, upload = farm.processes["api"].pid, partial(farm.http.post, "tasks", content=task_to_onnx(relu_task()))
    for data in (b"not ONNX", b""):
        assert refusal(farm.http.post("tasks", content=data)) == (422, "bad_task")
    (template,) = wait_until(lambda: len(found := descendants(pid)) == 1 and found)
    os.kill(template, signal.SIGKILL)
    wait_until(lambda: not alive(template))
    assert upload().status_code == 201
    assert "onnxruntime" not in Path(f"/proc/{pid}/maps").read_text()


def test_a_team_sees_only_its_own_jobs_and_an_admin_sees_all(team):
    ours, theirs, admin = team(), team(), team(admin=True)
    job = ours.post("evaluations", json=BODY).json()["id"]
    run = ours.post("runs", json={"solver": "client"}).json()["id"]
    reads = [f"jobs/{job}{part}" for part in ("", "/kernel", "/log", "/events")]
    reads += [f"runs/{run}/{part}" for part in ("manifest", "report", "report.html", "tasks/erf_gelu_encoder")]
    responses = [
        *map(theirs.get, [*reads, f"jobs?before={job}", "jobs/%00"]),
        *map(theirs.post, [f"jobs/{job}/cancel", f"runs/{run}/finish"]),
        theirs.post("evaluations", json=BODY | {"run": run}),
        theirs.post("runs", json={"solver": "client", "resumes": run}),
    ]
    assert set(map(refusal, responses)) == {(404, "unknown_job")}
    assert theirs.get("jobs").json()["jobs"] == []
    assert len(theirs.get("teams").json()) == 1 < len(admin.get("teams").json())
    assert ours.get(f"jobs/{job}/kernel").json() == {"files": BODY["files"]}
    assert admin.post(f"jobs/{job}/cancel").json()["state"] == "cancelled"


def test_a_key_makes_a_submission_safe_to_repeat(team):
    ours, theirs, key = team(), team(), {"Idempotency-Key": "k"}
    first, again, other = (http.post("evaluations", json=BODY, headers=key).json() for http in (ours, ours, theirs))
    assert first["id"] == again["id"] != other["id"]
    assert refusal(ours.post("evaluations", json=BODY | {"threads": 2}, headers=key)) == (409, "key_reused")


def test_jobs_are_listed_by_filter_and_page(team):
    http = team()
    ids = [http.post("evaluations", json=BODY).json()["id"] for _ in range(5)]
    http.post(f"jobs/{ids[2]}/cancel")
    first = http.get("jobs", params={"state": "queued", "limit": 2}).json()
    second = http.get("jobs", params={"state": "queued", "limit": 2, "before": first["next"]}).json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == [ids[4], ids[3], ids[1], ids[0]]
    assert second["next"] is None
    assert http.get("jobs", params={"kind": "run"}).json()["jobs"] == []


def test_cancelling_a_run_cancels_its_evaluations_and_closes_it(team):
    http = team()
    run = http.post("runs", json={"solver": "client"}).json()["id"]
    part = http.post("evaluations", json=BODY | {"run": run}).json()["id"]
    assert refusal(http.post("runs", json={"solver": "client", "resumes": run})) == (409, "run_in_progress")
    http.post(f"jobs/{run}/cancel")
    assert http.get(f"jobs/{part}").json()["state"] == "cancelled"
    assert refusal(http.post("evaluations", json=BODY | {"run": run})) == (409, "run_closed")
    assert refusal(http.post("runs", json={"solver": "library", "resumes": run})) == (409, "different_run")


def test_the_queue_and_the_rate_of_requests_are_limited_for_each_team(team):
    small, hasty = team(queued_jobs=1), team(requests_per_minute=1)
    job = small.post("evaluations", json=BODY).json()["id"]
    assert refusal(small.post("evaluations", json=BODY)) == (429, "queue_full")
    small.post(f"jobs/{job}/cancel")
    assert hasty.get("jobs").status_code == 200
    assert refusal(refused := hasty.get("jobs")) == (429, "rate_limited")
    assert 0 < int(refused.headers["Retry-After"]) <= 60
    assert small.post("evaluations", json=BODY).status_code == 202


def test_tokens_are_named_stored_as_hashes_and_revoked_one_by_one(farm):
    ci = mkb("admin", "token", "two", "--name", "a", **farm.variables).stdout.strip()
    laptop = farm.command_json("admin", "token", "two", "--name", "b")["token"]
    assert ci not in str(farm.sql("SELECT * FROM tokens"))
    assert farm.http_as(ci).get("jobs").status_code == 200
    assert farm.command_json("admin", "revoke", "two", "a") == {"team": "two", "revoked": "a"}
    assert refusal(farm.http_as(ci).get("jobs")) == (401, "unauthorized")
    assert refusal(httpx.get(f"{farm.url}/v1/jobs", trust_env=False)) == (401, "unauthorized")

    (shown,) = farm.command_json("admin", "set", "two", "--daily-usd", 5, "--pools", "a,b")
    assert shown.pop("tokens") == [{"name": "b", "admin": False}]
    assert [shown] == farm.http_as(laptop).get("teams").json()
    assert (shown["quotas"]["daily_usd"], shown["pools"]) == (5, ["a", "b"])


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["admin", "token", "(self-check)"], "the farm's own team"),
        (["jobs", "--state", "lost"], "^state: .*'queued'"),
        (["jobs", "--run", "7"], "'7' is not a job's id"),
    ],
)
def test_a_command_says_what_is_wrong_with_its_arguments(farm, command, said):
    with pytest.raises(MkbError, match=said):
        farm.command(*command)


def test_migrating_says_whether_it_set_up_the_device_role(farm, monkeypatch):
    assert farm.command_json("admin", "migrate") == {"up_to_date": True, "role": None}
    monkeypatch.setenv("MKB_DEVICE_PASSWORD", "sixteen letters or more")
    assert farm.command_json("admin", "migrate") == {"up_to_date": True, "role": "mkb_device"}


def test_a_kernel_is_downloaded_as_it_was_sent(farm, tmp_path):
    files = {"a.cpp": "int a;\r\n", "inner/b.hpp": "// é"}
    job = farm.http.post("evaluations", json=BODY | {"files": files}).json()["id"]
    assert farm.command_json("jobs", "download", job, "--out", tmp_path) == {"out": str(tmp_path), "files": list(files)}
    assert {name: (tmp_path / name).read_bytes().decode() for name in files} == files


def test_the_client_says_what_is_wrong(farm):
    for client, said in [
        (Client(f"http://127.0.0.1:{free_port()}", "token"), "does not answer"),
        (Client(farm.url, "wrong"), "wrong or revoked"),
        (farm.client, "no device worker offers 'host'"),
    ]:
        with pytest.raises(MkbError, match=said), client:
            client.evaluator()
    with pytest.raises(MkbError, match="timeout"):
        Client(farm.url, farm.token).submit("erf_gelu_encoder", relu_kernel(), timeout=500)


@pytest.mark.system
def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(farm, tmp_path):
    token = farm.new_team("fuzzer")
    command = [MKB.with_name("schemathesis"), "run", f"{farm.url}/openapi.json", "-H", f"Authorization: Bearer {token}"]
    command += ["--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"]
    command += ["--phases", "examples,coverage,fuzzing", "--max-examples", "15", "--generation-deterministic"]
    # The stream lasts until its job ends, and here none does.
    command += ["--exclude-operation-id", "follow_job", "--suppress-health-check", "all", "--request-timeout", "120"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-5000:] + result.stderr
    assert not [line for line in farm.log("api") if "traceback" in line]
