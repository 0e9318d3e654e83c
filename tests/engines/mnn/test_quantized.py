"""A quantized task's baseline is MNN's integer convolution, right, and alone on the clock."""

import numpy as np
import pytest

from mkb import load_task
from mkb.engines.mnn.quantized import convert_quantized
from mkb.engines.registry import engine_named
from mkb.kernels.library import kernel_for
from mkb.pipeline.building import BuildStage
from tests.engines.alone import run_baseline
from tests.graphs.models import saved
from tests.graphs.quantized_models import INT4, LAYERS, blocks, dynamic, levels, qdq, task_of

_SIM = "sim:cortex-a715"


@pytest.mark.parametrize("name", LAYERS)
def test_the_baseline_is_right_and_is_one_operator_with_no_conversions(tmp_path, name):
    baseline = run_baseline(task_of(tmp_path, LAYERS[name]))

    (timed,) = {operator.type for profile in baseline.profiles for operator in profile}
    assert timed.startswith("Convolution")


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("model", "instruction"),
    [
        (
            qdq("Conv(a, kernel)", (1, 256, 4, 5), levels(32, 256, 1, 1, dtype=np.uint8), dtype=np.uint8, skew=9),
            "smmla",
        ),
        (qdq("Conv<group = 8>(a, kernel)", (1, 8, 40, 40), levels(8, 1, 3, 3)), "sdot"),
        (dynamic(10, levels(256, 256), 0), "smmla"),
        (blocks(10, levels(128, 256), 64), "smmla"),
        (blocks(1, levels(256, 256, dtype=INT4), 32), "sdot"),  # KleidiAI's. MNN's own kernel would use smmla.
    ],
    ids=["static", "depthwise", "dynamic", "int8", "int4"],
)
@pytest.mark.usefixtures("arm_mnn")
def test_on_arm_the_baseline_spends_its_time_in_integer_products(tmp_path, model, instruction):
    loop = run_baseline(task_of(tmp_path, model), _SIM).estimate.hot_loop

    assert instruction in {line.split()[0] for line in loop.instructions}


@pytest.mark.system
@pytest.mark.parametrize("name", ["gemm", "n_bits_skewed_bias"])
def test_a_portable_kernel_runs_inside_mnn_as_a_custom_node(mnn_evaluator, tmp_path, name):
    task = task_of(tmp_path, LAYERS[name])

    result = mnn_evaluator.evaluate(task, kernel_for(task))

    assert (result.status, result.baseline_problem) == ("correct", None), result.message


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (qdq("Conv<group = 2>(a, kernel)", (1, 4, 5, 5), levels(6, 2, 3, 3)), "groups"),
        (qdq("Conv<group = 4>(a, kernel)", (1, 4, 5, 5), levels(4, 1, 3, 3), skew=5), "not symmetric"),
        (blocks(2, levels(32, 8), 8), "multiple of 16"),
    ],
    ids=["groups", "skewed", "blocks"],
)
def test_a_layer_that_mnn_cannot_compute_in_integers_has_no_baseline(tmp_path, model, reason):
    conversion = convert_quantized(task_of(tmp_path, model))

    assert conversion.model is None
    assert reason in conversion.problem


def test_a_graph_that_is_more_than_a_layer_is_never_timed_in_floats(tmp_path):
    text = """g (int8[8, 8] x) => (int8[8, 8] y) {
        real = DequantizeLinear(x, s, z)  square = MatMul(real, real)  y = QuantizeLinear(square, s, z)
    }"""
    task = load_task(saved(tmp_path, text, s=np.array(0.002, np.float32), z=np.array(0, np.int8)))

    conversion = engine_named("mnn").convert(task, BuildStage().sandbox)

    assert conversion.model is None
    assert "one quantized convolution or product" in conversion.problem
