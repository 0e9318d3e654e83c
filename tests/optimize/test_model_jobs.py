import math

import numpy as np
import pytest

from mkb import MkbError
from mkb.engines.mnn.model_file import read_outline
from mkb.graphs.feeds import Given
from mkb.pipeline.evaluator import LocalEvaluator
from mkb.pipeline.models import ModelJob, ModelSample
from mkb.pipeline.user_model import load_model
from mkb.tasks.task import Fixed
from mkb.tasks.tolerance import worst_error
from tests.optimize.models import HOST, in_mnn, small_convnet


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize(
    ("got", "want", "error"),
    [
        (floats(1, 1, 4), floats(1, 1, 3), 1 / 4),
        (floats(1, math.nan, math.inf), floats(1, math.nan, math.inf), 0),
        (floats(1, math.nan), floats(1, 2), math.inf),
        (floats(1, 2), floats(1, math.inf), math.inf),
        (floats(0, 1e-9), floats(0, 0), math.inf),
        (np.array([7, 1000], np.int32), np.array([7, 1001], np.int32), math.inf),
    ],
)
def test_the_error_of_an_output_is_on_the_scale_of_a_verdict(got, want, error):
    assert worst_error(got, want) == pytest.approx(error)


@pytest.fixture(scope="module")
def model_job(tmp_path_factory):
    model = load_model(small_convnet(tmp_path_factory.mktemp("model") / "net.onnx"), Given(), HOST)
    return ModelJob(stock=in_mnn(model), sample=model.sample, seconds=0)


def test_mnn_runs_on_the_sample_and_is_compared_with_its_outputs(evaluator, model_job):
    (image,) = model_job.sample.inputs
    darker = image.model_copy(update={"data": (image.unpack(image.data) / 2).tobytes()})
    mismatched = model_job.model_copy(
        update={"sample": ModelSample(inputs=(darker,), expected=model_job.sample.expected)}
    )

    assert (
        evaluator.on_threads(2).time_model(model_job).stock.error
        < 1e-4
        < 0.1
        < evaluator.time_model(mismatched).stock.error
    )


def test_a_model_that_mnn_cannot_run_has_a_problem_and_no_time(evaluator, model_job):
    run = evaluator.time_model(model_job.model_copy(update={"stock": b"not a model" * 9})).stock

    assert run.us is None
    assert "does not load" in run.problem


@pytest.mark.parametrize("shape", [(1,), (3,), (-1, -2)])
def test_a_sample_whose_values_do_not_fit_its_shape_is_refused(shape):
    with pytest.raises(MkbError, match="do not fit its shape"):
        ModelSample(inputs=(Fixed(name="x", dtype="float32", shape=shape, data=bytes(8)),))


def test_a_damaged_mnn_file_is_refused_or_read_and_nothing_else(model_job):
    random = np.random.default_rng(0)
    for _ in range(300):
        damaged = np.frombuffer(model_job.stock, np.uint8).copy()
        damaged[random.integers(len(damaged), size=200)] = random.integers(256, size=200)
        try:
            assert read_outline(damaged[: random.choice([len(damaged), 40])].tobytes()).inputs
        except MkbError as error:
            assert error.code == "bad_model"


@pytest.mark.system
def test_a_model_is_timed_and_profiled_on_a_phone(phone, model_job):
    on_phone = LocalEvaluator(target="android")

    assert on_phone.time_model(model_job.model_copy(update={"precision": "low"})).stock.error < 0.05
    profile = on_phone.time_model(model_job.model_copy(update={"profile": True})).stock.operators
    assert [each.name for each in profile if each.type == "Convolution"] == ["conv1", "conv2", "conv3"]
