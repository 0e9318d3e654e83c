import subprocess
import sys

import pytest

from mkb import MkbError, load_task
from mkb.graphs.lookup import load_tasks
from tests.graphs.models import by_operator, imported
from tests.support import DATA, mkb_json, relu_kernel

FUSED = DATA / "pytorch/bias_leaky_relu.py"


@pytest.fixture
def model_file(tmp_path):
    pytest.importorskip("torch")

    def write(result, sample="torch.rand(16, 33)"):
        frame = (DATA / "pytorch/frame.py.in").read_text()
        (tmp_path / "1_My model.py").write_text(frame.replace("@RESULT@", result).replace("@INPUT@", sample))
        return tmp_path / "1_My model.py"

    return write


@pytest.mark.pytorch
def test_a_small_graph_is_one_task_with_the_same_hash_on_every_load(tmp_path):
    pytest.importorskip("torch")
    evaluation = mkb_json("eval", FUSED, DATA / "bias_leaky_relu.cpp")
    (task,) = mkb_json("tasks", "import", FUSED, "--out", tmp_path)["tasks"]
    assert task["operator"] == "Add+LeakyRelu"
    assert evaluation["task_hash"] == task["hash"] == load_task(task["file"]).hash


@pytest.mark.pytorch
def test_a_copy_does_not_pass_as_relu_on_inputs_from_rand(model_file, evaluator):
    task = load_task(model_file("torch.relu(x)"))
    assert task.id == "1_My_model"
    assert evaluator.evaluate(task, relu_kernel("std::copy(x, x + n, y);")).status == "wrong_result"


@pytest.mark.pytorch
def test_negative_values_are_not_added_where_they_have_no_answer(model_file):
    (x,) = load_task(model_file("torch.log(x) + 1")).case.variables
    assert x.ordinary.low >= 0 and not x.edges


@pytest.mark.pytorch
def test_the_exporter_neither_adds_casts_nor_misses_operators(model_file):
    task = load_task(model_file("(x.float().sinh().float().int() ^ x.int()).int()"))
    assert [node.operator for node in task.case.nodes] == ["Sinh", "Cast", "Cast", "BitwiseXor"]


@pytest.mark.pytorch
def test_a_network_is_imported_node_by_node(model_file):
    result = imported(model_file("x" + ".sin().cos()" * 10))
    assert {name: found.count for name, found in by_operator(result).items()} == {"Sin": 10, "Cos": 10}


@pytest.mark.pytorch
@pytest.mark.parametrize(
    ("result", "sample", "message"),
    [
        ("x @ x", "torch.rand(2, 3)", r"My model\.py: line 6: RuntimeError: mat1 and mat2"),
        ("x + 1", "torch.rand(100000, 100000)", "the inputs take 38,146 MiB, and the limit is 256"),
        ("__import__('os').abort()", "torch.rand(2)", "Python ended while running it"),
    ],
)
def test_a_file_that_fails_is_refused_with_the_cause(model_file, result, sample, message):
    with pytest.raises(MkbError, match=message):
        load_task(model_file(result, sample))


@pytest.mark.pytorch
def test_a_file_for_a_gpu_is_shrunk_by_its_variables_and_inputs_and_exported_by_the_exporter_that_can():
    pytest.importorskip("onnxscript")
    shapes = {"features": (24,), "x": (3, 24), "gate": (1, 24)}

    (found,) = imported(DATA / "pytorch/gpu_sized.py", shapes).found

    assert [(each.name, each.shape) for each in found.task.case.variables] == [("x", (3, 24)), ("gate", (1, 24))]
    assert {each.shape for each in found.task.case.inputs if "weight" in each.name} == {(24,), (24, 24)}


@pytest.mark.pytorch
def test_weights_too_large_to_import_are_never_allocated():
    pytest.importorskip("torch")
    with pytest.raises(MkbError, match=r"its tensors take 4,194,30\d MiB or more.*--shape.* features=1048576"):
        imported(DATA / "pytorch/gpu_sized.py", {"batch_size": (1,)})


def test_other_scripts_in_a_folder_of_tasks_are_not_run(tmp_path):
    (tmp_path / "relu.yaml").write_text((DATA / "relu.yaml").read_text())
    (tmp_path / "train.py").write_text("raise SystemExit")
    assert len(load_tasks([str(tmp_path)])) == 1


def test_without_torch_the_cure_is_named():
    program = "import sys; sys.modules['torch'] = None; from mkb.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "tasks", "show", FUSED], capture_output=True, text=True)
    assert done.returncode == 2 and "`pip install torch`" in done.stderr
