"""What an agent's `task` can reach."""

import shutil

import onnx
import pytest

from mkb import MkbError, load_task
from mkb.graphs.from_onnx import task_to_onnx
from mkb.mcp.tasks import Tasks, of_names, of_suites
from mkb.tasks import catalog
from tests.support import RELU_TASK, relu_task


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "work"
    (folder / "scripts").mkdir(parents=True)
    for name in ("scripts/task.py", "LOUD.PY", "model.py"):
        (folder / name).write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef get_inputs(): pass\n")
    for name in ("link.onnx", "link.yaml"):
        (folder / name).symlink_to("scripts/task.py")
    (folder / "model.onnx").write_bytes(task_to_onnx(relu_task()))
    (folder / "keys.yaml").write_text("operator: hunter2\nhunter2: hunter2\n")
    shutil.copy(RELU_TASK, folder)
    shutil.copy(RELU_TASK, tmp_path / "outside.yaml")
    (folder / "inside.yaml").symlink_to("../outside.yaml")
    return folder


@pytest.mark.parametrize(
    ("name", "says"),
    [
        *((name, "runs none") for name in ("scripts/task.py", "LOUD.PY", "model.py", "model.py/", "model.py/.")),
        ("scripts", "has no task"),
        ("link.onnx", "another kind of file"),
        ("link.yaml", "another kind of file"),
        ("relu.yaml:model.py", "name one of the file's tasks: relu.yaml:relu_small"),
        ("model.py:x.yaml", "there is no file"),
        ("../outside.yaml", "outside the server's working folder"),
        ("inside.yaml", "outside the server's working folder"),
        ("keys.yaml", "not a valid task"),
    ],
)
def test_no_name_runs_or_quotes_a_file(folder, name, says):
    with pytest.raises(MkbError, match=says) as refusal:
        Tasks([], "fp32", folder).named(name)

    assert "hunter2" not in refusal.value.message
    assert not (folder.parent / "ran").exists()


@pytest.mark.parametrize("name", ["scripts", "LOUD.PY", "model.py"])
def test_the_users_own_python_task_is_refused_too(folder, name):
    with pytest.raises(MkbError, match="runs none"):
        of_names([str(folder / name)], "fp32")


def test_a_model_cannot_show_another_file_as_its_constant(folder):
    model = onnx.load_from_string(task_to_onnx(load_task("layernorm_encoder")))
    onnx.save(model, folder / "split.onnx", save_as_external_data=True, location="private", size_threshold=0)

    assert (folder / "private").stat().st_size
    with pytest.raises(MkbError, match="holds its own data"):
        Tasks([], "fp32", folder).named("split.onnx")
    assert Tasks([], "fp32", folder).named("model.onnx").operator == "Relu"


def test_an_edited_task_file_is_read_again(folder):
    tasks = Tasks([], "fp32", folder)
    assert tasks.named("relu.yaml:relu_small").hash == relu_task().hash

    (folder / "relu.yaml").write_text(RELU_TASK.read_text().replace("1024", "64"))

    assert tasks.named("relu.yaml").case.shapes() == "X[4, 64]"


def test_a_suite_is_offered_under_the_names_that_its_tasks_have_when_built():
    offered = {each.id: each for each in of_suites([catalog.OPERATORS])}["erf_gelu_encoder"]

    names = ("id", "operator", "category", "catalog_version", "hash")
    assert [getattr(offered, name) for name in names] == [getattr(load_task(offered.id), name) for name in names]
