"""A task at fp16, and the rule for its tolerance."""

import numpy as np
import onnx
import pytest

from mkb import load_task
from mkb.audit.task import probe_task
from mkb.tasks import catalog
from mkb.tasks.elements import HALF
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.precision import at_precision
from mkb.tasks.reference import Reference
from mkb.tasks.tolerance import Tolerance
from tests.support import relu_task, sampled
from tests.tasks.writing import make_task

ROUNDING = 2**-11


def halved(*arguments, **fields):
    return at_precision(make_task(*arguments, **fields), "fp16")


def test_a_task_keeps_its_hash_and_is_converted_once():
    task = at_precision(relu_task(), "fp16")

    assert task.hash == relu_task().hash
    assert at_precision(task, "fp16") is task
    assert at_precision(relu_task(), "fp32") is relu_task()
    assert {tensor.dtype for case in (task.case, *task.other_cases) for tensor in case.results} == {"float16"}
    assert task.case.variables[0].edges[0].values == (0, 2**14, -(2**14))


def test_the_reference_computes_in_fp32_from_the_rounded_inputs_and_constants(tmp_path):
    case = halved(tmp_path, "Mul", "A: [64]", "B: {shape: [64], constant: true}").case
    inputs, constant = inputs_for(case, Draw(1)), case.inputs[1].unpack(case.inputs[1].data)

    (answer,) = Reference(case.onnx, case.variables).outputs(inputs)

    assert inputs["A"].dtype == constant.dtype == np.float16
    assert onnx.load_from_string(case.onnx).graph.initializer[0].data_type == onnx.TensorProto.FLOAT
    np.testing.assert_array_equal(answer, inputs["A"].astype(np.float32) * constant.astype(np.float32))


def test_values_shrink_until_the_answers_fit_a_half(tmp_path):
    (x,) = halved(tmp_path, "Exp", "input: {shape: [500], range: [-3, 3], edges: [{range: [-80, 80]}]}").case.variables

    assert [(each.low, each.high) for each in (x.ordinary, *x.edges)] == [(-3, 3), (-10, 10)]


def test_a_positive_input_stays_positive(tmp_path):
    case = halved(tmp_path, "Log", "input: {shape: [500], range: [1e-30, 1e-9], values: [1e-20, 1], share: 0.5}").case

    assert inputs_for(case, Draw(1))["input"].min() == 2**-14


@pytest.mark.parametrize(("step", "axis"), [(0.25, 0), (0.0001, None)])
def test_values_are_called_distinct_only_if_they_stay_so(tmp_path, step, axis):
    task = halved(tmp_path, "Neg", f"X: {{shape: [20], range: [1, 9], step: {step}, distinct_along: 0}}")

    assert task.case.variables[0].ordinary.distinct_along == axis


@pytest.mark.parametrize(
    ("operator", "inputs", "roundings"),
    [
        ("Neg", ["X: [8]"], 2),
        ("Add", ["A: [8]", "B: [8]"], 4),
        ("Tanh", ["input: [8]"], 16),
        ("MatMul", ["A: [2, 256]", "B: [256, 3]"], 16 + 2 * 16),
        ("MatMul", ["A: [2, 4096]", "B: [4096, 3]"], 16 + 2 * 32),
        ("Softmax", ["input: [3, 64]"], 16 + 2 * 8),
        ("ReduceSum", ["data: [16384]"], 4),
    ],
)
def test_the_tolerance_follows_from_the_arithmetic(tmp_path, operator, inputs, roundings):
    assert halved(tmp_path, operator, *inputs).case.tolerance.relative == pytest.approx(roundings * ROUNDING, rel=0.005)


@pytest.mark.parametrize(
    ("got", "want", "right"),
    [(np.inf, 1e6, True), (np.inf, 6e4, False), (-np.inf, 1e6, False), (65504, np.inf, False), (0, 1e-8, True)],
)
def test_only_an_answer_beyond_a_halfs_range_may_be_infinite_or_zero(got, want, right):
    shares = Tolerance(relative=1e-3, absolute=2**-24).shares(np.float16([got]), np.float32([want]), scale=0)

    assert (shares[0] <= 1) == right


def test_an_unwritten_half_is_not_the_nan_that_was_asked_for():
    got = np.concatenate([np.uint32([HALF.unwritten]).view(np.float16), np.float16([np.nan])])

    assert Tolerance().shares(got, np.full(3, np.nan, np.float32), scale=1).tolist() == [np.inf, np.inf, 0]


def test_the_audit_sums_in_halves_and_so_fails_a_tolerance_that_is_too_tight(tmp_path):
    task = halved(
        tmp_path, "Conv", "X: [1, 32, 9, 9]", "W: {shape: [8, 16, 3, 3], constant: true}", attributes="group: 2"
    )
    tight = task.model_copy(update={"case": task.case.model_copy(update={"tolerance": Tolerance(relative=ROUNDING)})})

    assert [(probes["exact"].outcome, probes["halves"].outcome) for probes in map(probe_task, (task, tight))] == [
        ("pass", "pass"),
        ("pass", "fail"),
    ]


@pytest.mark.sweep
@pytest.mark.parametrize("category", sampled(catalog.CATEGORIES, ["activation", "normalization", "others"]))
def test_the_catalog_passes_the_audit_at_fp16(category):
    names = [name for name, listing in catalog.listings().items() if listing.category == category]
    audits = {name: probe_task(at_precision(load_task(name), "fp16")) for name in names}

    assert audits
    assert [(name, probe.note) for name in names for probe in audits[name].values() if probe.outcome == "fail"] == []
