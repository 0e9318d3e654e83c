"""Evaluations at fp16, against MNN's Arm build on a simulated core."""

import pytest

from mkb import Kernel, LocalEvaluator, MkbError
from mkb.compiler.device import Device
from mkb.kernels.library import library_kernel
from mkb.pipeline.conditions import check_suits
from mkb.pipeline.options import Measuring
from mkb.solvers.mnn_form.facts import example_of
from tests.engines.mnn.form.kernels import example
from tests.support import DATA, relu_kernel, relu_task
from tests.tasks.writing import make_task

RELU = Kernel.load(DATA / "real_relu.cpp")
ON_SIM = {"target": "sim:cortex-a715", "precision": "fp16"}


@pytest.fixture(scope="module")
def halves(simulator):
    return LocalEvaluator(**ON_SIM)


def test_x86_refuses_fp16_and_names_the_cure():
    x86 = Device(arch="x86_64", model="Some PC", features=("avx2", "f16c"))
    without = Device(arch="arm64", model="Cortex-A53", features=("asimd",))

    for device in (x86, without):
        with pytest.raises(MkbError, match=f"no fp16 arithmetic on {device.model}.*sim:cortex-a715"):
            check_suits(device, Measuring(precision="fp16"))


def test_a_result_at_fp16_names_the_same_task_under_other_conditions(halves):
    result = halves.evaluate(relu_task(), RELU)

    assert (result.status, result.general, result.baseline_problem) == ("correct", True, None)
    assert (result.task_hash, result.conditions.precision) == (relu_task().hash, "fp16")
    assert result.error_share == result.baseline_error_share == 0


def test_a_kernel_that_reads_halves_as_floats_is_told_so(halves):
    assert "use data<mkb::Real>()" in halves.evaluate(relu_task(), relu_kernel()).message


def test_mnn_really_computes_in_halves(halves, simulator, tmp_path):
    task = make_task(tmp_path, "MatMul", "A: [48, 128]", "B: {shape: [128, 96], constant: true}")

    full, half = (each.evaluate(task, library_kernel("MatMul")) for each in (simulator, halves))

    assert half.baseline_instructions < 0.7 * full.baseline_instructions
    assert 0.05 < half.baseline_error_share <= 1, "sums in fp32 would be far closer"
    assert 0 < half.error_share <= 1


def test_an_operator_that_mnn_runs_in_fp32_still_takes_and_gives_halves(halves, tmp_path):
    result = halves.evaluate(
        make_task(tmp_path, "ReduceMax", "data: [37, 21]", "axes: {data: [1]}"), library_kernel("ReduceMax")
    )

    assert (result.status, result.baseline_problem) == ("correct", None)


@pytest.mark.system
@pytest.mark.parametrize("kind", ["atomic", "geometric", "composite", "custom"])
def test_each_kind_of_the_mnn_form_runs_on_halves(mnn_tree, simulator, kind):
    result = LocalEvaluator(form="mnn", **ON_SIM).evaluate(example(kind)[0], example_of(kind, "fp16"))

    assert (result.status, result.general) == ("correct", True), result.message


@pytest.mark.system
def test_a_portable_kernel_in_mnn_gets_its_weights_as_halves(mnn_tree, simulator, tmp_path):
    task = make_task(tmp_path, "Gemm", "A: [5, 24]", "B: {shape: [24, 9], constant: true}")

    assert LocalEvaluator(form="mnn", **ON_SIM).evaluate(task, library_kernel("Gemm")).status == "correct"
