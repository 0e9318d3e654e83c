from mkb import Kernel, load_task
from mkb.graphs.lookup import load_tasks
from tests.graphs.models import saved
from tests.support import mkb_json


def test_a_starter_runs_and_is_wrong_until_it_is_written(tmp_path, evaluator):
    (entry,) = mkb_json("tasks", "export", "lstm_keyword_spotting", "--out", tmp_path)
    folder = tmp_path / entry["id"]
    assert {path.name for path in folder.iterdir()} == {"model.py", "model.onnx", "kernel.cpp"}
    assert "hidden_size = 128" in (folder / "kernel.cpp").read_text()
    assert evaluator.evaluate(load_task(folder / "model.onnx"), Kernel.load(folder)).status == "wrong_result"


def test_an_operator_with_no_pytorch_form_still_gets_the_other_files(tmp_path):
    path = saved(tmp_path, "g (float[4] x) => (float[4] y) { y = Shrink(x) }")
    (entry,) = mkb_json("tasks", "export", path, "--out", tmp_path / "out")
    assert (entry["files"], entry["problem"]) == (["model.onnx", "kernel.cpp"], "mkb has no PyTorch form of Shrink")
    assert [task.id for task in load_tasks([str(tmp_path / "out")])] == ["net"]


def test_exporting_again_does_not_replace_a_kernel_that_was_worked_on(tmp_path):
    kernel = tmp_path / "softmax_attention/kernel.cpp"
    kernel.parent.mkdir()
    kernel.write_text("// mine")
    error = mkb_json("tasks", "export", "softmax_attention", "--out", tmp_path, status=2)["error"]
    assert str(kernel) in error["message"] and "--force" in error["message"]
    assert (list(kernel.parent.iterdir()), kernel.read_text()) == ([kernel], "// mine")
