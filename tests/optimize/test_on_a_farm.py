"""`mkb optimize` with MKB_SERVER set."""

import json

import httpx
import pytest

from mkb import MkbError
from mkb.farm.client.client import Client
from mkb.farm.storage.prune import prune
from mkb.graphs.feeds import Given
from mkb.pipeline.models import ModelJob
from mkb.pipeline.user_model import load_model
from tests.farm.rig import Farm
from tests.optimize.models import HOST, in_mnn
from tests.support import RELU, RELU_TASK, mkb_json, relu_source
from tests.web.lab import csrf_in

pytestmark = pytest.mark.system


@pytest.fixture
def model_job(phases_file):
    model = load_model(phases_file, Given({"frames": (8,)}), HOST)
    return ModelJob(stock=in_mnn(model), sample=model.sample, seconds=0)


def test_a_farm_with_the_tree_tunes_a_model_and_judges_an_export(
    mnn_tree, without_regions, optimize, phases_file, tmp_path, monkeypatch
):
    (tmp_path / "k.cpp").write_text(relu_source(f"if (op.threads() == 1) {RELU}"))
    with Farm(tmp_path, MKB_MNN_TREE=str(mnn_tree)) as farm:
        farm.start_all()
        for name, value in farm.as_user.items():
            monkeypatch.setenv(name, value)

        result = json.loads(optimize(phases_file, "--shape", "frames=2048", "--spots", 1, "--out", tmp_path, "--json"))
        refused = mkb_json("export", RELU_TASK, tmp_path / "k.cpp", "--out", tmp_path / "app", status=1)

        assert {job.kind for job in farm.client.jobs(state="done")} == {"race", "evaluation"}
    assert (result["status"], result["outputs_match"]) == ("faster", True)
    assert (tmp_path / "model.mnn").is_file()
    assert refused["evaluations"][0]["message"].startswith("on 3 threads")


def test_a_farm_with_no_tree_tunes_in_onnxruntime_profiles_through_a_pruning_and_refuses_what_is_not_a_model_job(
    model_job, without_regions, optimize, phases_file, tmp_path, monkeypatch
):
    with Farm(tmp_path) as farm:
        farm.start_all()
        for name, value in farm.as_user.items():
            monkeypatch.setenv(name, value)
        evaluator = Client().evaluator()

        asked = ["--engine", "onnxruntime", "--shape", "frames=2048", "--spots", 1, "--out", tmp_path / "out", "--json"]
        result = json.loads(optimize(phases_file, *asked))
        assert (result["status"], result["outputs_match"]) == ("faster", True), result["attempts"]

        assert "mkb toolchain mnn-tree" in evaluator.hosting_problem()
        assert evaluator.on_threads(2).time_model(model_job).stock.error < 1e-4
        with farm.database.write() as tx:
            assert prune(tx, None)["blobs"]
        operators = evaluator.time_model(model_job.model_copy(update={"profile": True})).stock.operators
        assert {"phase1", "y"} <= {each.name for each in operators}

        (x,) = model_job.sample.inputs
        overlong = model_job.sample.model_copy(update={"inputs": (x.model_copy(update={"shape": (1,)}),)})
        with pytest.raises(MkbError, match="do not fit its shape"):
            evaluator.time_model(model_job.model_copy(update={"sample": overlong}))
        junk = farm.http.post("race-files", content=b"junk").json()["id"]
        job = farm.http.post("races", json={"files": {"race": junk, "stock": junk}}).json()
        assert farm.client.wait(job["id"]).error.code == "bad_model"
        assert farm.http.get(f"jobs/{job['id']}/kernel").status_code == 404

        with httpx.Client(base_url=farm.url, trust_env=False, timeout=60) as browser:
            browser.post("/sign-in", data={"token": farm.token, "csrf": csrf_in(browser.get("/sign-in"))})
            for each in farm.client.jobs(kind="race"):
                assert "A whole model" in browser.get(f"/jobs/{each.id}").raise_for_status().text
