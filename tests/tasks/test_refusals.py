"""Tasks that would never end, or that any kernel would pass, are refused however they are loaded."""

import pytest

from mkb import MkbError, load_task
from mkb.graphs.from_onnx import task_from_onnx
from mkb.services.api.task_json import task_from_json
from mkb.tasks.operations import MAX_OPERATIONS, Layer, operations
from mkb.tasks.task import Task
from tests.graphs.models import by_operator, imported, model_of, saved
from tests.support import DATA
from tests.tasks.writing import make_task, unchecked_task

TOO_MUCH = "billion operations, and the limit is 200"
SLOW = "g (float[1,1,1536,1536] x) => (float[1,1,?,?] y) { r = Relu(x) y = MaxPool<kernel_shape=[512,512]>(r) }"
FIXED = "g (float[64,1] x) => (float[64,1] y) { e = Erf(x) s = Softmax(e) y = Neg(s) }"


@pytest.mark.parametrize(
    ("operator", "attributes", "inputs"),
    [
        ("MaxPool", "kernel_shape: [512, 512]", ["X: [1, 1, 1536, 1536]"]),
        ("Conv", "", ["X: [1, 1, 1024, 1024]", "W: [1, 1, 128, 128]"]),
        ("ConvTranspose", "", ["X: [1, 1, 1024, 1024]", "W: [1, 1, 128, 128]"]),
        ("MatMul", "", ["A: [4096, 8000]", "B: [8000, 4096]"]),
        ("Einsum", "equation: 'ab,cd,ac->bd'", ["p: [999, 999]", "q: [999, 999]", "r: [999, 999]"]),
        ("LSTM", "hidden_size: 2048", ["X: [8000, 1, 8]", "W: [1, 8192, 8]", "R: [1, 8192, 2048]"]),
        ("RoiAlign", "sampling_ratio: 9999", ["X: [1, 8, 9, 9]", "rois: [99, 4]", "batch_indices: [99]"]),
        ("RoiAlign", "", ["X: [1, 8, 9, 9]", "rois: {shape: [99, 4], range: [0, 1e6]}", "batch_indices: [99]"]),
    ],
)
def test_a_task_file_with_too_much_work_is_refused(tmp_path, operator, attributes, inputs):
    with pytest.raises(MkbError, match=rf"mine.yaml:3: it takes [\d,]+ {TOO_MUCH}"):
        make_task(tmp_path, operator, *inputs, attributes=attributes)


@pytest.mark.parametrize(
    "layer",
    [
        Layer("MatMul", [(4096, 4096), (4096, 4096)], 4096**2),
        Layer("Conv", [(1, 128, 56, 56), (128, 1, 31, 31)], 128 * 56 * 56, {"group": 128}),
        Layer("Conv", [(1, 64, 512, 512), (64, 64, 3, 3)], 64 * 512 * 512),
        Layer("MaxPool", [(16, 512, 20, 20)], 16 * 512 * 400, {"kernel_shape": (13, 13)}),
        Layer("Einsum", [(16, 1024, 64)] * 2, 16 << 20, {"equation": "...id,...jd->...ij"}),
    ],
)
def test_the_largest_real_layers_are_within_the_limit(layer):
    assert 10**9 < operations(layer) < MAX_OPERATIONS


@pytest.mark.parametrize("opset", [11, 20])
def test_a_graph_with_too_much_work_is_refused(opset):
    with pytest.raises(MkbError, match=TOO_MUCH):
        task_from_onnx(model_of(SLOW, opset=opset).SerializeToString())


@pytest.mark.parametrize(
    ("text", "kept", "reason"), [(SLOW, {"Relu"}, TOO_MUCH), (FIXED, {"Erf", "Neg"}, "never varies")]
)
def test_splitting_skips_such_a_node_with_the_reason(tmp_path, text, kept, reason):
    result = imported(saved(tmp_path, text))

    (skipped,) = result.skipped
    assert (set(by_operator(result)), reason in skipped.reason) == (kept, True)


def test_a_graph_that_never_varies_is_refused_with_the_node_at_fault(tmp_path):
    cause = r"never varies \(it is always -1\).*Softmax gives the same result for all the values of 'e' \[64, 1\]"
    with pytest.raises(MkbError, match=cause):
        load_task(saved(tmp_path, FIXED))
    with pytest.raises(MkbError, match=cause):
        task_from_onnx(model_of(FIXED).SerializeToString())


def test_a_task_that_never_varies_is_refused_as_a_file_and_an_upload_but_opens_where_it_is_stored(tmp_path):
    stored = unchecked_task(tmp_path, "Relu", "X: {shape: [64], range: [-2, -1]}").model_dump_json().encode()

    with pytest.raises(MkbError, match=r"mine.yaml:3: the output never varies \(it is always 0\)"):
        load_task(tmp_path / "mine.yaml")
    with pytest.raises(MkbError, match="never varies"):
        task_from_json(stored)
    assert Task.model_validate_json(stored).id == "mine"


@pytest.mark.parametrize(
    "values", ["shape: [1], range: [-20, 1]", "shape: [9], range: [-2, -1], edges: [{values: [3]}]"]
)
def test_an_output_that_varies_seldom_or_only_on_edge_values_is_accepted(tmp_path, values):
    assert make_task(tmp_path, "Relu", f"X: {{{values}}}").operator == "Relu"


@pytest.mark.pytorch
@pytest.mark.parametrize(
    ("result", "sample", "says"),
    [
        ("x - x.mean(1, keepdim=True)", "torch.rand(128, 1)", r"never varies \(it is always 0\).*Sub gives"),
        ("torch.nn.functional.max_pool2d(x, 1024, 1)", "torch.rand(1, 1, 2048, 2048)", TOO_MUCH),
        ("torch.nn.functional.conv2d(x, x[..., :512, :512])", "torch.rand(1, 1, 2048, 2048)", TOO_MUCH),
    ],
)
def test_such_a_pytorch_file_is_refused(tmp_path, result, sample, says):
    pytest.importorskip("torch")
    frame = (DATA / "pytorch/frame.py.in").read_text()
    (tmp_path / "task.py").write_text(frame.replace("@RESULT@", result).replace("@INPUT@", sample))

    with pytest.raises(MkbError, match=says):
        load_task(tmp_path / "task.py")


def test_aliases_cannot_repeat_a_long_text(tmp_path):
    task = f"id: a\n    about: &s {'x' * 500_000}\n    inputs: {{X: [{','.join(['*s'] * 20_000)}]}}"
    (tmp_path / "t.yaml").write_text(f"operator: Relu\ntasks:\n  - {task}\n")

    with pytest.raises(MkbError, match="its aliases repeat over 2,097,152 characters"):
        load_task(tmp_path / "t.yaml")


def test_nested_aliases_cannot_hide_in_a_key(tmp_path):
    levels = ["&a0 [x]", *(f"&a{level + 1} [{', '.join([f'*a{level}'] * 9)}]" for level in range(12))]
    (tmp_path / "t.yaml").write_text(f"operator: Relu\n? [{', '.join(levels)}]\n: 1\n")

    with pytest.raises(MkbError, match=r"t.yaml:2: a list or a mapping stands where a field's name belongs"):
        load_task(tmp_path / "t.yaml")
