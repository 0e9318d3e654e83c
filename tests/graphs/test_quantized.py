"""Importing models that are quantized, or that store halves."""

import numpy as np
import onnx
import pytest

from mkb import load_task
from mkb.graphs.from_onnx import task_from_onnx, task_to_onnx
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.reference import Session
from tests.graphs.models import answer, by_operator, imported, model_of, noise, saved
from tests.graphs.quantized_models import LAYERS, import_of, levels, n_bits, scales, task_of
from tests.support import mkb

_SUITE = ("qconv_project_1x1", "qgemm_classifier", "dynamic_attention", "int4_decode_down")


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_becomes_one_task_that_computes_what_the_model_does(tmp_path, name):
    task = task_of(tmp_path, LAYERS[name])
    (x,) = inputs_for(task.case, Draw(1, edge=0)).values()

    (want,), (got,) = Session(LAYERS[name].SerializeToString()).run({"input": x}), answer(task, x)

    assert task.case.is_quantized
    assert got.dtype == want.dtype
    assert len(np.unique(want)) > 15
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "like"), list(zip(("conv", "gemm", "dynamic", "n_bits_one_row"), _SUITE, strict=True))
)
def test_a_layer_is_spelled_as_the_suite_spells_it(tmp_path, name, like):
    def wiring(task):
        return [(node.operator, node.inputs, node.outputs) for node in task.case.nodes]

    assert wiring(task_of(tmp_path, LAYERS[name])) == wiring(load_task(like))


@pytest.mark.parametrize("name", _SUITE)
def test_a_quantized_task_keeps_its_weights_and_its_tolerance_in_a_file(name):
    task = load_task(name)

    again = task_from_onnx(task_to_onnx(task))

    assert (again.onnx, again.case.tolerance) == (task.onnx, task.case.tolerance)


def test_like_layers_share_a_task_and_the_nodes_between_them_are_floats(tmp_path):
    text = """g (float[1, 4, 6, 6] x) => (float[] y) {
        q0 = QuantizeLinear(x, s0, z)     d0 = DequantizeLinear(q0, s0, z)
        k1 = DequantizeLinear<axis = 0>(w1, steps)
        c1 = Conv(d0, k1)
        q1 = QuantizeLinear(c1, s1, z)    d1 = DequantizeLinear(q1, s1, z)
        rounded = QuantizeLinear<axis = 0>(w2, steps, zeros)
        k2 = DequantizeLinear<axis = 0>(rounded, steps, zeros)
        c2 = Conv(d1, k2)
        q2 = QuantizeLinear(c2, s0, z)    d2 = DequantizeLinear(q2, s0, z)
        y = Add(d2, d1)
    }"""
    grids = {"s0": np.array(0.01, np.float32), "s1": np.array(0.02, np.float32), "z": np.array(3, np.int8)}
    weights = {
        "w1": levels(4, 4, 1, 1),
        "w2": noise(4, 4, 1, 1) / 10,
        "steps": scales(4),
        "zeros": np.zeros(4, np.int8),
    }

    result = imported(saved(tmp_path, text, opset=13, **grids, **weights))

    counts = {operator: found.count for operator, found in by_operator(result).items()}
    assert counts == {"DequantizeLinear+Conv+QuantizeLinear": 2, "Add": 1}
    assert [each.place.name for each in result.skipped] == ["q0", "d2"]
    assert "only converts" in result.skipped[0].reason


def test_products_that_share_their_rounded_input_each_get_it(tmp_path):
    model = onnx.ModelProto.FromString(LAYERS["dynamic"].SerializeToString())
    second = """g () => (float[] other) {
        integers2 = MatMulInteger(bytes, narrow, middle)
        floats2 = Cast<to = 1>(integers2)
        both2 = Mul(weight_step, step)
        other = Mul(both2, floats2)
    }"""
    model.graph.MergeFrom(model_of(second, narrow=levels(40, 3)).graph)

    result = import_of(tmp_path, model)

    assert [found.task.case.nodes[0].operator for found in result.found] == ["DynamicQuantizeLinear"] * 2
    assert not result.skipped


def test_a_layer_that_has_no_standard_form_is_skipped_with_the_cure(tmp_path):
    (skipped,) = import_of(tmp_path, n_bits(2, 40, 8)).skipped

    assert "whole blocks" in skipped.reason


def test_a_model_of_halves_gives_ordinary_tasks_and_says_how_to_judge_them(tmp_path):
    text = """g (float[4, 8] x) => (float[4, 6] y) {
        half = Cast<to = 10>(x)
        product = MatMul(half, w)
        gate = Sigmoid(product)
        y = Cast<to = 1>(gate)
    }"""
    weights = noise(8, 6).astype(np.float16)

    result = mkb("tasks", "import", saved(tmp_path, text, w=weights), "--out", tmp_path / "tasks")

    product, gate = map(load_task, sorted((tmp_path / "tasks").iterdir()))
    assert (product.operator, gate.operator) == ("MatMul", "Sigmoid")
    np.testing.assert_array_equal(answer(product, np.eye(4, 8, dtype=np.float32))[0], weights[:4])
    assert "0 skipped" in result.stdout
    assert "--precision fp16" in result.stdout


def test_an_image_of_bytes_is_an_input_like_any_other(tmp_path):
    text = "g (uint8[1, 16, 16, 3] image) => (float[] y) { real = Cast<to = 1>(image)  y = Sqrt(real) }"

    result = imported(saved(tmp_path, text))

    (image,) = by_operator(result)["Cast"].task.case.variables
    assert (image.dtype, image.ordinary.low, image.ordinary.high) == ("uint8", 0, 255)
    assert not result.skipped
