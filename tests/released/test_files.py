import json

import pytest

from mkb import Evaluation, Kernel, load_task
from mkb.optimize.outcome import ModelOutcome
from mkb.runs.folder import RunFolder
from mkb.training import rows
from mkb.training.folder import Recipe
from tests.released.comparing import lost
from tests.support import mkb, mkb_json
from tests.tasks.writing import make_task


def test_task_files_and_exported_tasks_are_the_tasks_that_they_were(stored):
    hashes = json.loads((stored / "task_hashes.json").read_text())["files"]
    assert {name: load_task(stored / "task" / name).hash for name in hashes} == hashes


def test_group_normalization_in_a_task_file_keeps_a_scale_for_each_group(tmp_path):
    inputs = "X: [1, 8, 5, 5]", "scale: [2]", "bias: [2]"

    assert make_task(tmp_path, "GroupNormalization", *inputs, attributes="num_groups: 2").opset == 20


@pytest.mark.sweep
def test_the_catalogs_tasks_are_the_tasks_that_they_were(stored):
    hashes = json.loads((stored / "task_hashes.json").read_text())["catalog"]
    assert {name: load_task(name).hash for name in hashes} == hashes


def test_a_run_opens_whole_and_has_the_same_report(stored):
    folder = RunFolder(stored / "run")
    (task,) = folder.manifest().tasks

    for path, opened in (("manifest.json", folder.manifest()), (f"tasks/{task.id}.json", folder.record(task))):
        assert lost(json.loads((folder.path / path).read_text()), opened.model_dump(mode="json")) == []
    assert lost(json.loads((stored / "run_report.json").read_text()), mkb_json("report", "run", cwd=stored)) == []


def test_a_run_is_not_resumed_under_another_judge_but_can_be_replayed(stored):
    before = {path: path.read_bytes() for path in (stored / "run").rglob("*.*")}
    options = ["run", "--solver", "moka", "--model", "replay:run"]

    refused = mkb(*options, "--out", "run", cwd=stored)
    replayed = mkb_json(*options, "--out", "again", cwd=stored)

    assert "judge 2, not" in refused.stderr
    assert {path: path.read_bytes() for path in (stored / "run").rglob("*.*")} == before
    assert (replayed["complete"], replayed["fcr"], replayed["first_attempt"]["csr"]) == (True, 1, 0)


def test_an_exports_kernel_and_its_evaluation_open(stored, evaluator):
    folder = stored / "export/kernels/relu_small"
    old = json.loads((folder / "evaluation.json").read_text())

    assert lost(old, Evaluation.model_validate(old).model_dump(mode="json")) == []
    assert evaluator.evaluate(load_task(stored / "task/relu.yaml"), Kernel.load(folder / "k.cpp")).correct


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("optimize_report.json", ModelOutcome),
        ("training/training.json", Recipe),
        ("dataset/summary.json", rows.Summary),
        ("dataset/alpaca.jsonl", rows.AlpacaRow),
        ("dataset/chat.jsonl", rows.ChatRow),
        ("dataset/steps.jsonl", rows.StepRow),
        ("dataset/preferences.jsonl", rows.PreferenceRow),
    ],
)
def test_a_report_or_a_data_set_opens_whole(stored, path, kind):
    text = (stored / path).read_text()
    documents = text.splitlines() if path.endswith(".jsonl") else [text]

    assert documents
    for document in documents:
        assert lost(json.loads(document), kind.model_validate_json(document).model_dump(mode="json")) == []
