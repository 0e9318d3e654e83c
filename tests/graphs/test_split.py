import numpy as np
import onnx
import pytest

from mkb import MkbError, load_task
from mkb.graphs.feeds import parse_shapes, read_samples
from mkb.kernels.library import library_kernel
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.reference import Session
from tests.graphs.models import answer, by_operator, encoder, imported, model_of, noise, saved
from tests.support import mkb, mkb_json

RELU = "g (float[n, 3] x) => (float[n, 3] y) { y = Relu(x) }"


def test_a_model_becomes_a_folder_of_tasks_that_the_library_solves(tmp_path):
    result = mkb_json("tasks", "import", encoder(tmp_path), "--shape", "ids=1x12", "--out", tmp_path / "tasks")
    assert (result["skipped"], result["folded"]) == ([], 7)
    assert sum(task["count"] for task in result["tasks"]) == 16
    assert [load_task(task["file"]).hash for task in result["tasks"]] == [task["hash"] for task in result["tasks"]]

    for task in result["tasks"]:
        if task["operator"] not in ("Softmax", "Add"):
            (tmp_path / task["file"]).unlink()
    report = mkb_json("run", "--solver", "library", "--tasks", tmp_path / "tasks", "--out", tmp_path / "run")
    assert report["fcr"] == 1


def test_nodes_that_differ_only_in_weights_are_one_task_with_the_weights_of_the_first(tmp_path):
    result = imported(encoder(tmp_path), {"batch": (2,), "length": (5,)})
    (layer,) = (found for found in result.found if found.count == 2)
    assert [place.name for place in layer.places] == ["first", "second"]
    x = noise(2, 5, 16)
    np.testing.assert_allclose(answer(layer.task, x)[0], x @ noise(16, 16, seed=1) / 4, atol=1e-5)


def test_nodes_that_differ_in_an_exponent_are_two_tasks(tmp_path):
    text = "g (float[4] x) => (float[4] y) <float two = {2}, float three = {3}> { a = Pow(x, two) y = Pow(a, three) }"
    assert len(imported(saved(tmp_path, text)).found) == 2


def test_shape_arithmetic_becomes_a_constant(tmp_path):
    result = imported(encoder(tmp_path), {"ids": (2, 5)})
    shapes = [found.task.case.inputs[1] for found in result.found if found.task.operator == "Reshape"]
    assert [shape.unpack(shape.data).tolist() for shape in shapes] == [[2, 5, 2, 8], [2, 5, 16]]


def test_each_node_gets_the_range_that_the_sample_gives_it(tmp_path):
    path = saved(tmp_path, "g (float[n] x) => (float[n] y) { a = Relu(x) b = Sqrt(a) y = Neg(b) }")
    tasks = by_operator(imported(path, x=np.array([-7.0, -1, 100, 400])))
    seen = {name: found.task.case.variables[0].ordinary for name, found in tasks.items()}
    assert {name: (each.low, each.high) for name, each in seen.items()} == {
        "Relu": (-7, 400),
        "Sqrt": (0, 400),
        "Neg": (0, 20),
    }
    assert (seen["Sqrt"].values, seen["Sqrt"].share) == ((0,), 0.5)


def test_an_attention_mask_becomes_an_edge_value_and_leaves_the_range_alone(tmp_path):
    result = imported(encoder(tmp_path), ids=np.array([[3, 9, 40, 0]]), mask=np.array([[1, 1, 1, 0]]))
    (scores,) = by_operator(result)["Softmax"].task.case.variables
    assert -100 < scores.ordinary.low < scores.ordinary.high < 100
    assert scores.edges[0].values == (np.finfo(np.float32).min,)
    ids = by_operator(result)["Gather"].task.case.variables[0].ordinary
    assert (ids.low, ids.high) == (0, 40)


def test_an_input_that_had_one_value_still_varies(tmp_path):
    (found,) = imported(saved(tmp_path, RELU), x=np.full((2, 3), 50.0)).found
    (x,) = found.task.case.variables
    assert x.ordinary.low < 0 < x.ordinary.high and x.edges[0].values == (50,)


def test_an_integer_divisor_is_never_zero(tmp_path):
    path = saved(tmp_path, "g (int64[2] a, int64[2] b) => (int64[2] y) { y = Div(a, b) }")
    (found,) = imported(path, a=np.array([8, 9]), b=np.array([-2, 3])).found
    assert found.task.case.variables[1].ordinary.low > 0


def test_a_scatter_never_writes_one_place_twice(tmp_path):
    text = "g (float[9] x, int64[8] at, float[8] new) => (float[9] y) { y = ScatterElements(x, at, new) }"
    (found,) = imported(saved(tmp_path, text), at=np.arange(8)).found
    assert len(set(inputs_for(found.task.case, Draw(0))["indices"])) == 8


def test_a_model_with_random_nodes_gives_the_same_tasks_every_time(tmp_path):
    path = saved(tmp_path, "g (float[9] x) => (float[9] y) { a = RandomNormalLike(x) y = Exp(a) }")
    assert imported(path).found[0].task.hash == imported(path).found[0].task.hash


def test_a_tensor_that_a_node_reads_twice_has_the_same_values_in_both_places(tmp_path, evaluator):
    (found,) = imported(saved(tmp_path, "g (float[9, 31] x) => (float[9, 31] y) { y = Add(x, x) }")).found
    assert [tensor.name for tensor in found.task.case.inputs] == ["A", "A"]
    evaluation = evaluator.evaluate(found.task, library_kernel("Add"))
    assert evaluation.correct and evaluation.speedup


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (7, "y = Softmax<axis = 1>(x)"),
        (9, "y, unread = Dropout(x)"),
        (9, "y = Clip<min = -0.5, max = 0.5>(x)"),
        (9, "y = Pad<pads = [0, 0, 1, 1, 0, 0, 1, 1]>(x)"),
        (9, "s = Constant<value = float[4] {1, 1, 3, 3}>() y = Upsample(x, s)"),
        (10, 's = Constant<value = float[4] {1, 1, 2, 2}>() y = Resize<mode = "linear">(x, s)'),
        (11, "y = ReduceSum<axes = [1]>(x)"),
        (22, "y = MaxPool<kernel_shape = [2, 2]>(x)"),
        (18, "s = Constant<value = float[1] {2}>() y = GroupNormalization<num_groups = 1>(x, s, s)"),
        (23, "y = Attention<is_causal = 1>(x, x, x)"),
        (onnx.defs.onnx_opset_version(), "y = Transpose<perm = [0, 1, 3, 2]>(x)"),
    ],
)
def test_other_opsets_keep_their_meaning(tmp_path, opset, node):
    path, x = saved(tmp_path, f"g (float[1, 3, 6, 6] x) => (float[] y) {{ {node} }}", opset=opset), noise(1, 3, 6, 6)
    (want,) = Session(path.read_bytes()).run({"x": x})
    for task in (imported(path).found[0].task, load_task(path)):
        assert [entry.version for entry in onnx.load_from_string(task.onnx).opset_import] == [20]
        np.testing.assert_allclose(answer(task, x)[0], want, rtol=1e-5, atol=1e-6)


def test_a_later_operator_that_a_task_may_have_stays_whole(tmp_path):
    text = "g (float[3, 8] x) => (float[] y) { y = RMSNormalization(x, scale) }"
    path = saved(tmp_path, text, opset=onnx.defs.onnx_opset_version(), scale=noise(8))
    for task in (imported(path).found[0].task, load_task(path)):
        assert (task.operator, task.opset) == ("RMSNormalization", 23)


def test_nodes_that_cannot_be_tasks_are_listed_and_the_rest_import(tmp_path):
    text = """
    g (float[4, 6] x, bool flag, string[2] words, int64[1] k)
      => (float[] a, float[] b, string[] c, float[] d, float[] e, float[] f, float[] h, float[] i, float[] j)
      <float[4, 6] declared> {
        branch = If(flag) <then_branch = t () => (float[4, 6] u) { u = Neg(x) },
                           else_branch = e () => (float[4, 6] v) { v = Abs(x) }>
        a = Exp(branch)
        where = NonZero(x)
        b = Cast<to = 1>(where)
        c = Identity(words)
        d, places = TopK(x, k)
        declared = my.Custom(x)
        e = Tanh(declared)
        undeclared = my.Other(x)
        f = Sin(undeclared)
        random = RandomNormalLike(x)
        h = Floor(random)
        parts = SplitToSequence(x)
        joined = ConcatFromSequence<axis = 0>(parts)
        i = Ceil(joined)
        half = Cast<to = 10>(x)
        j = Cast<to = 1>(half)
    }"""
    result = imported(saved(tmp_path, text))
    assert set(by_operator(result)) == {"Exp", "Cast", "Tanh", "Floor", "Ceil"}
    reasons = {skipped.place.name: skipped.reason for skipped in result.skipped}
    expected = {
        "branch": "control flow",
        "where": "depends on the data",
        "c": "string",
        "d": "fix that input with --inputs",
        "declared": "my Custom is not an operator",
        "undeclared": "my Other is not an operator",
        "f": "because Other node 'undeclared' cannot be run",
        "random": "random",
        "parts": "sequence",
        "joined": "sequence",
        "half": "float16",
        "j": "float16",
    }
    assert reasons.keys() == expected.keys()
    assert {name: reason for name, reason in reasons.items() if expected[name] not in reason} == {}


def test_a_malformed_node_spoils_only_itself(tmp_path):
    text = (
        "g (float[1, 1, 4] x) => (float[] a, float[] b, float[] c) { a = Pad(x) b = Conv<group = 0>(x, x) c = Abs(x) }"
    )
    result = imported(saved(tmp_path, text))
    assert set(by_operator(result)) == {"Abs"}
    assert [skipped.place.operator for skipped in result.skipped] == ["Pad", "Conv"]


def test_a_node_past_the_size_limit_is_listed_without_being_run(tmp_path):
    text = """g (float[1] x) => (float[] a, float[1] b) <int64[2] to = {1000000, 1000000}> {
        a = Expand(x, to)
        b = Relu(x)
    }"""
    result = imported(saved(tmp_path, text))
    assert set(by_operator(result)) == {"Relu"}
    assert "the limit is" in result.skipped[0].reason


def test_local_functions_and_unsorted_nodes_import(tmp_path):
    model = model_of(
        "g (float[4] x) => (float[4] y) { y = Neg(a) a = my.Twice(x) }"
        '<domain: "my", opset_import: ["": 20]> Twice (p) => (q) { q = Add(p, p) }'
    )
    onnx.save(model, tmp_path / "net.onnx")
    assert list(by_operator(imported(tmp_path / "net.onnx"))) == ["Add", "Neg"]


@pytest.mark.parametrize(
    ("shapes", "samples", "message"),
    [
        ([], {}, "--shape x=Nx3"),
        (["X1=2x3"], {}, "did you mean x"),
        (["x=2x4"], {}, r"cannot be \[2, 4\], as the model wants \[n, 3\]"),
        (["x=2x3", "n=5"], {}, "n is 2 in 'x' but 5 elsewhere"),
        (["n=2x3"], {}, "one dimension"),
        (["x=-1x3"], {}, "a name and sizes"),
        (["2x3"], {}, "write a name"),
        (["x=900000000x3"], {}, "the limit is 256"),
        (["x=2x3"], {"x": np.zeros((5, 3))}, "leave its --shape out"),
        ([], {"arr_0": np.zeros((5, 3))}, "it has x"),
        ([], {"x": np.full((5, 3), "a")}, "the model wants float32"),
    ],
)
def test_a_wrong_shape_or_sample_gets_the_cure(tmp_path, shapes, samples, message):
    with pytest.raises(MkbError, match=message):
        imported(saved(tmp_path, RELU), parse_shapes(shapes), **samples)


def test_samples_that_are_pickled_or_not_an_archive_are_refused(tmp_path):
    np.savez(tmp_path / "objects.npz", x=np.array([{}]))
    np.save(tmp_path / "one.npy", np.zeros(3))
    for name in ("objects.npz", "one.npy"):
        with pytest.raises(MkbError, match=r"use numpy\.savez"):
            read_samples(tmp_path / name)


def test_importing_again_changes_nothing_and_an_edited_file_is_kept(tmp_path):
    model = model_of(RELU)
    model.graph.node[0].name = "../\x1b[2Jout"
    onnx.save(model, tmp_path / "net.onnx")
    np.savez(tmp_path / "sample.npz", x=noise(2, 3))
    command = ("tasks", "import", tmp_path / "net.onnx", "--inputs", tmp_path / "sample.npz", "--out", tmp_path / "out")
    assert "Tasks: 1" in mkb(*command).stdout
    (file,) = (tmp_path / "out").iterdir()
    written = file.read_bytes()
    assert mkb_json(*command)["tasks"][0]["file"] == str(file)

    file.write_bytes(b"mine")
    assert mkb_json(*command, status=2)["error"]["code"] == "file_exists"
    assert file.read_bytes() == b"mine"
    mkb_json(*command, "--force")
    assert file.read_bytes() == written


def test_a_model_with_no_usable_node_fails_with_the_reasons(tmp_path):
    path = saved(tmp_path, "g (double[4] x) => (double[4] y) { y = Neg(x) }")
    error = mkb_json("tasks", "import", path, "--out", tmp_path / "out", status=2)["error"]
    assert "Neg 'y': 'x' is of type double" in error["message"]
    assert not (tmp_path / "out").exists()
