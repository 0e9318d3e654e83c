"""Kernels as the custom nodes of a whole model."""

import shutil
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

from mkb import Kernel, MkbError
from mkb.mnn.model_file import read_outline
from mkb.optimize.flow import Optimizer
from mkb.optimize.model import load_model
from mkb.optimize.race import Race
from mkb.optimize.spots import onnx_spots
from mkb.optimize.tuning import Tuner, Winner
from mkb.tasks.importing.feeds import Given
from tests.support import relu_kernel

GEMM = Path(__file__).with_name("gemm.cpp")


@pytest.fixture(scope="module")
def model(phases_file):
    return load_model(phases_file, Given({"frames": (50,)}))


@pytest.fixture(scope="module")
def race(workshop, model):
    return Race(stock=workshop.stock(model), sample=model.sample, seconds=0)


@pytest.fixture(scope="module")
def hot(track, model, race):
    """Both linear layers."""
    profile = track.run(race.model_copy(update={"profile": True}), 1).stock.operators
    times = [time.model_copy(update={"us": 1}) for time in profile]
    return next(
        each for each in onnx_spots(model, read_outline(race.stock), times, 9)[1] if each.task.operator == "Gemm"
    )


@pytest.fixture(scope="module")
def linear(hot):
    return Winner(hot.task, hot.sites, Kernel.load(GEMM), None, 0)


def test_a_users_own_kernel_competes_with_the_librarys(track, hot, tmp_path):
    unknown = hot.model_copy(update={"task": hot.task.model_copy(update={"operator": "Linear"})})
    tuner = Tuner(track.evaluator, tmp_path)
    assert tuner.tune(unknown)[0].fate == "no_kernel"

    shutil.copy(GEMM, tmp_path / "Linear.cpp")
    (tmp_path / "Gemm.cpp").write_text("not C++")
    (sound, _), (broken, _) = tuner.tune(unknown), tuner.tune(hot)

    assert tuner.unused([hot]) == ["Linear.cpp"]
    assert (sound.solver, sound.evaluation.status, sound.passed_over) == ("folder", "correct", None)
    assert (broken.solver, broken.passed_over.status) == ("library", "compile_error")


@pytest.mark.system
def test_each_place_gets_its_own_weights_and_a_wrong_kernel_shows_in_the_outputs(
    mnn_tree, track, workshop, model, race, linear
):
    wrong = replace(linear, kernel=relu_kernel())
    entry = {"kernels": {each.kernel_name: each.kernel for each in (linear, wrong)}}

    def error_with(winner):
        return track.run(
            race.model_copy(update=entry | {"tuned": workshop.tuned(model, [winner]).model}), 1
        ).tuned.error

    assert error_with(linear) < 1e-4 < 1 < error_with(wrong)


@pytest.mark.system
def test_a_kernel_that_is_right_on_one_thread_only_stays_out_of_the_model(
    mnn_tree, track, workshop, model, race, linear
):
    source = GEMM.read_text().replace("= sum;", "= sum * op.threads();")
    optimizer = Optimizer(track, workshop, Tuner(track.evaluator), 1, say=print)

    selection = optimizer.choose(model, race, [replace(linear, kernel=Kernel.from_source(source))], 1e-3)

    assert not selection.kept
    assert selection.dropped[linear.task.id].startswith("on 3 threads with it, the model's outputs are off")


def test_each_place_falls_back_on_its_own_weights(workshop, model, linear):
    biases = [
        tensor.raw_data for tensor in onnx.load_from_string(model.content).graph.initializer if len(tensor.dims) == 1
    ]

    timed, shipped = (workshop.tuned(model, [linear], fallbacks=each).model for each in (False, True))

    assert [(timed.count(bias), shipped.count(bias)) for bias in biases] == [(1, 2), (1, 2)]


def test_a_tuned_model_is_not_taken_for_a_stock_one(workshop, model, linear, tmp_path):
    (tmp_path / "model.mnn").write_bytes(workshop.tuned(model, [linear]).model)

    with pytest.raises(MkbError, match="give the model that it was made from"):
        load_model(tmp_path / "model.mnn", Given())
