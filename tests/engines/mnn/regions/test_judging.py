"""Tuned files in the judge's whole-model job."""

from dataclasses import replace

import numpy as np
import pytest

from mkb.kernels.library import library_kernel
from mkb.pipeline.models import ModelJob, ModelSample
from mkb.tasks.task import Fixed
from tests.engines.mnn.regions.models import (
    INTERPRETER,
    RELU,
    Model,
    constant,
    encoder,
    floats,
    in_parts,
    normalised_convolution,
    quantized_product,
    tokens,
)
from tests.support import relu_kernel

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("mnn_tree")]


@pytest.fixture
def judge(evaluator):
    def sample(model, inputs):
        expected = (constant(*each) for each in model.run(inputs).items())
        return ModelSample(inputs=tuple(constant(*each, Fixed) for each in inputs.items()), expected=tuple(expected))

    def run(model, regions, *other_inputs, **options):
        job = ModelJob(
            stock=model.stock(),
            tuned=model.tuned(*regions),
            sample=sample(model, model.inputs),
            other_samples=tuple(sample(model, inputs) for inputs in other_inputs),
            seconds=0,
            **{"kernels": {"graph": INTERPRETER, "relu": RELU}} | options,
        )
        result = evaluator.on_threads(2).time_model(job)
        assert result.tuned, result.stock.problem
        return result.tuned

    return run


@pytest.mark.parametrize("api", ["session", "module"])
def test_the_written_file_is_timed_and_checked_at_other_lengths_too(judge, api):
    model = encoder()

    tuned = judge(model, [model.region(0, 3)], {"ids": tokens(2, 9)}, {"ids": tokens(9, 9)}, api=api)

    assert tuned.us, tuned.problem
    assert len(tuned.errors) == 3  # The kernel turns the last one down.
    assert tuned.error < 1e-5


def test_regions_run_before_a_tail_whose_shape_depends_on_the_data(judge):
    model = encoder("last = MatMul bent w2", "kept = Relu last", "y = NonZero kept")

    tuned = judge(model, in_parts(model), api="module")

    assert (tuned.problem, tuned.error) == (None, 0)


def test_kernels_with_the_same_class_names_share_a_library(judge):
    model = encoder("y = MatMul bent w2")
    _, relu, _ = in_parts(model)
    kernels = {
        "right": relu_kernel(top="#include <deque>"),
        "wrong": relu_kernel("std::fill_n(y, n, 1);"),
        "library": library_kernel("Relu"),
    }

    errors = [
        judge(model, [replace(relu, kernel_name=name, kernel=kernel)], kernels=kernels).error
        for name, kernel in kernels.items()
    ]

    assert [error < 1e-5 for error in errors] == [True, False, True]


def test_mnns_own_operators_are_never_timed_as_ours(judge):
    model = encoder()

    tuned = judge(model, [model.region(0, 3, most_rows=0)])

    assert tuned.us is None
    assert "MNN's own operators ran in place of graph, since it turned these inputs down: no rows" in tuned.problem


def test_every_kind_of_tensor_reaches_a_kernel(judge):
    random = np.random.default_rng(0)
    kinds = {"bytes": np.uint8, "signed": np.int8, "wide": np.int64, "flags": np.bool_}
    values = {
        name: random.integers(-100, 100, 40).clip(0 if kind is np.bool_ else None).astype(kind)
        for name, kind in kinds.items()
    }
    inputs = {"x": floats(3, 40), "past": floats(0, 40), "step": floats()} | values
    weights = {"nothing": floats(0, 40), "shift": floats(seed=1)} | {
        f"{name}2": value[::-1] for name, value in values.items()
    }
    lines = ["a = Concat past x", "b = Concat a nothing", "c = Add b step", "sum0 = Add c shift"]
    for number, name in enumerate([*kinds, *(f"{name}2" for name in kinds)]):
        lines += [f"{name}_f = Cast {name}", f"sum{number + 1} = Add sum{number} {name}_f"]
    model = Model(lines, inputs, weights, outputs=("sum8", "x"))

    tuned = judge(model, [model.region(0, len(lines) - 1, most_rows=2**40)], inputs | {"past": floats(2, 40)})

    assert (tuned.problem, len(tuned.errors)) == (None, 2)
    assert tuned.error < 1e-5


def test_without_kernels_the_job_checks_what_an_app_falls_back_on(judge):
    """The kernel's own weights are wrong here, and the stock graph's right weights are stored besides them."""
    model = encoder("y = MatMul bent w2")
    first, *others = in_parts(model)
    inputs = tuple(constant("w1", floats(64, 96, seed=1)) if each.name == "w1" else each for each in first.inputs)
    regions = [replace(first, inputs=inputs), *others]

    assert judge(model, regions).error > 0.1
    assert judge(model, regions, {"ids": tokens(4, 30)}, kernels={}).errors == pytest.approx([0, 0], abs=1e-5)


@pytest.mark.parametrize(("make", "within"), [(normalised_convolution, 1e-5), (quantized_product, 0.05)])
def test_weights_that_the_converter_changed_are_made_again(judge, make, within):
    model = make()

    assert judge(model, [model.region(0, len(model.nodes) - 1)], kernels={}).error < within
