"""Kernels as the custom nodes of a whole model."""

import shutil
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

from mkb import Kernel, MkbError
from mkb.compiler.runtime import host_sandbox
from mkb.engines.mnn.model_file import read_outline
from mkb.graphs.feeds import Given
from mkb.optimize.flow import Optimizer
from mkb.optimize.spots import onnx_spots
from mkb.optimize.tuning import Tuner, Winner
from mkb.pipeline.models import ModelJob
from mkb.pipeline.user_model import load_model
from mkb.system.sandbox import ALL_GUARDS
from tests.optimize.models import HOST, in_mnn
from tests.support import relu_kernel

GEMM = Path(__file__).with_name("gemm.cpp")


@pytest.fixture(scope="module")
def model(phases_file):
    return load_model(phases_file, Given({"frames": (50,)}), HOST)


@pytest.fixture(scope="module")
def model_job(model):
    return ModelJob(stock=in_mnn(model), sample=model.sample, seconds=0)


@pytest.fixture(scope="module")
def hot(evaluator, model, model_job):
    """Both linear layers."""
    profile = evaluator.time_model(model_job.model_copy(update={"profile": True})).stock.operators
    times = [time.model_copy(update={"us": 1}) for time in profile]
    return next(
        each for each in onnx_spots(model, read_outline(model_job.stock), times, 9)[1] if each.task.operator == "Gemm"
    )


@pytest.fixture(scope="module")
def linear(hot):
    return Winner(hot.task, Kernel.load(GEMM), None, hot.sites)


def test_a_users_own_kernel_competes_with_the_librarys(evaluator, hot, tmp_path):
    unknown = hot.model_copy(update={"task": hot.task.model_copy(update={"operator": "Linear"})})
    tuner = Tuner(evaluator, tmp_path)
    assert tuner.tune(unknown)[0].fate == "no_kernel"

    shutil.copy(GEMM, tmp_path / "Linear.cpp")
    (tmp_path / "Gemm.cpp").write_text("not C++")
    (sound, _), (broken, _) = tuner.tune(unknown), tuner.tune(hot)

    assert tuner.unused([hot]) == ["Linear.cpp"]
    assert (sound.solver, sound.evaluation.status, sound.passed_over) == ("folder", "correct", None)
    assert (broken.solver, broken.passed_over.status) == ("library", "compile_error")


@pytest.mark.system
def test_each_place_gets_its_own_weights_and_a_wrong_kernel_shows_in_the_outputs(
    mnn_tree, evaluator, model, model_job, linear
):
    wrong = replace(linear, kernel=relu_kernel())
    entry = {"kernels": {each.kernel_name: each.kernel for each in (linear, wrong)}}

    def error_with(winner):
        return evaluator.time_model(model_job.model_copy(update=entry | {"tuned": in_mnn(model, [winner])})).tuned.error

    assert error_with(linear) < 1e-4 < 1 < error_with(wrong)


@pytest.mark.system
def test_a_kernel_that_is_right_on_one_thread_only_stays_out_of_the_model(
    mnn_tree, evaluator, model, model_job, linear
):
    source = GEMM.read_text().replace("= sum;", "= sum * op.threads();")
    optimizer = Optimizer(evaluator, HOST, host_sandbox(ALL_GUARDS), Tuner(evaluator), 1, say=print)

    selection = optimizer.choose(model, model_job, [replace(linear, kernel=Kernel.from_source(source))], 1e-3)

    assert not selection.kept
    assert selection.dropped[linear.task.id].startswith("on 3 threads with it, the model's outputs are off")


def test_each_place_falls_back_on_its_own_weights(model, linear):
    biases = [
        tensor.raw_data for tensor in onnx.load_from_string(model.content).graph.initializer if len(tensor.dims) == 1
    ]

    timed, shipped = (in_mnn(model, [linear], for_app=each) for each in (False, True))

    assert [(timed.count(bias), shipped.count(bias)) for bias in biases] == [(1, 2), (1, 2)]


def test_a_tuned_model_is_not_taken_for_a_stock_one(model, linear, tmp_path):
    (tmp_path / "model.mnn").write_bytes(in_mnn(model, [linear]))

    with pytest.raises(MkbError, match="give the model that it was made from"):
        load_model(tmp_path / "model.mnn", Given(), HOST)
