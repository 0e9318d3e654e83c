import onnx
import pytest

from mkb import load_task
from mkb.audit.task import probe_task
from mkb.tasks import catalog
from tests.tasks.writing import make_task, unchecked_task


def having(outcome, probes):
    return {name for name, probe in probes.items() if probe.outcome == outcome}


def graph_task(folder, text):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 20]> {text}'), folder / "graph.onnx")
    return load_task(folder / "graph.onnx")


@pytest.mark.sweep
@pytest.mark.parametrize("task_id", catalog.listings())
def test_a_catalog_task_passes(task_id):
    probes = probe_task(load_task(task_id))
    assert not {name: probes[name].note for name in having("fail", probes)}
    assert having("n/a", probes) <= {"copy", "scaled", "finite"}


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "failing"),
    [
        pytest.param("Relu", ["X: {shape: [999], range: [0, 1]}"], "", {"copy"}, id="Relu on positive values"),
        pytest.param(
            "Equal",
            ["A: {shape: [999], dtype: float32, range: [0, 1]}", "B: {shape: [999], range: [0, 1]}"],
            "",
            {"zeros", "constant", "stale", "inputs"},
            id="Equal on random floats",
        ),
        pytest.param(
            "ReduceProd",
            ["data: {shape: [4, 4096], range: [0, 0.5]}", "axes: {data: [1]}"],
            "",
            {"zeros", "constant", "stale", "scaled", "inputs"},
            id="a product that underflows",
        ),
        pytest.param(
            "ReduceMax",
            ["data: {shape: [500000], range: [0, 1]}"],
            "",
            {"constant", "stale", "inputs"},
            id="a maximum that is all but constant",
        ),
        pytest.param(
            "Log", ["input: {shape: [999], range: [-1000, 1]}"], "", {"finite", "last"}, id="Log of negative values"
        ),
        pytest.param(
            "Mod",
            ["A: {shape: [999], range: [0, 0], step: 1}", "B: [999]"],
            "fmod: 1",
            {"zeros", "constant", "copy", "stale", "scaled", "inputs"},
            id="nothing but zeros",
        ),
    ],
)
def test_a_task_that_nonsense_passes_is_caught(operator, inputs, attributes, failing, tmp_path):
    assert having("fail", probe_task(unchecked_task(tmp_path, operator, *inputs, attributes=attributes))) >= failing


@pytest.mark.parametrize(
    ("operator", "inputs", "idle"),
    [
        ("Add", ["A: [999]", "B: {shape: [999], range: [0, 1e-7]}"], "B"),
        ("Clip", ["input: {shape: [999], range: [-2, 2]}", "min: {data: 0}", "max: {data: 6}"], "max"),
    ],
)
def test_an_input_that_does_not_matter_is_named(operator, inputs, idle, tmp_path):
    probe = probe_task(make_task(tmp_path, operator, *inputs))["inputs"]
    assert probe.outcome == "fail"
    assert probe.note.startswith(f"changing {idle} leaves")


def test_one_dead_output_among_several_is_caught(tmp_path):
    task = graph_task(tmp_path, "g (float[99] x) => (float[99] y, float[99] z) { y = Neg(x) z = Sub(x, x) }")
    assert probe_task(task)["zeros"].note.startswith("zeros pass for z")


@pytest.mark.parametrize("values", ["range: [99999, 100001]", "edges: [{range: [99999, 100001]}]"])
def test_a_task_that_rounding_decides_fails_an_exact_answer(values, tmp_path):
    task = make_task(tmp_path, "LayerNormalization", f"X: {{shape: [8, 99], {values}}}", "Scale: [99]")
    assert probe_task(task)["exact"].outcome == "fail"


def test_a_fault_at_another_shape_alone_is_caught(tmp_path):
    more = "other_shapes: [input: {shape: [77], range: [-1, 1]}]"
    probes = probe_task(make_task(tmp_path, "Log", "input: [99]", more=more))
    assert having("fail", probes) == {"finite"}
    assert "input[77]" in probes["finite"].note


def test_a_case_on_which_onnx_runtime_and_onnx_differ_is_caught(tmp_path):
    task = make_task(tmp_path, "ArgMax", "data: {shape: [9, 99], edges: [{values: [nan], share: 0.2}]}")
    probe = probe_task(task)["reference"]
    assert probe.outcome == "fail"
    assert "edge values 1" in probe.note


def test_a_draw_that_onnx_runtime_refuses_fails_the_task(tmp_path):
    task = make_task(tmp_path, "Div", "A: {shape: [99], dtype: int32}", "B: {shape: [99], edges: [{values: [0]}]}")
    assert "division by zero" in probe_task(task)["reference"].note


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "skipped"),
    [
        ("Reshape", ["data: [6, 7]", "shape: {data: [42]}"], "", {"copy"}),
        ("Cast", ["input: {shape: [99], dtype: bool}"], "to: int64", {"copy", "scaled", "finite"}),
        ("Cast", ["input: {shape: [99], dtype: int32, range: [-1, 1]}"], "to: bool", {"scaled", "finite"}),
        ("ArgMax", ["data: [9, 99]"], "", {"copy", "scaled", "finite"}),
        ("Neg", ["X: []"], "", set()),
    ],
)
def test_a_probe_that_cannot_apply_says_so(operator, inputs, attributes, skipped, tmp_path):
    probes = probe_task(make_task(tmp_path, operator, *inputs, attributes=attributes))
    assert (having("n/a", probes), having("fail", probes)) == (skipped, set())
    assert all(probes[name].note for name in skipped)


def test_what_onnx_reference_is_too_slow_for_is_left_out_openly(tmp_path):
    probes = probe_task(make_task(tmp_path, "GridSample", "X: [1, 8, 9, 9]", "grid: [1, 40, 40, 2]"))
    assert probes["reference"].outcome == "n/a"
    assert "slow at GridSample" in probes["reference"].note
    assert probes["exact"].outcome == "pass"
    assert "ONNX Runtime in float64" in probes["exact"].note


def test_a_graph_of_several_nodes_gets_the_same_audit(tmp_path):
    swish = "g (float[9, 99] x) => (float[9, 99] y) <float b = {0.5}> { s = Add(x, b) t = Sigmoid(s) y = Mul(s, t) }"
    assert all(probe.outcome == "pass" for probe in probe_task(graph_task(tmp_path, swish)).values())

    undone = "g (float[9, 99] x) => (float[9, 99] y) { t = Neg(x) y = Neg(t) }"
    assert having("fail", probe_task(graph_task(tmp_path, undone))) == {"copy"}
