"""What the hidden draws decide, with real kernels."""

import numpy as np
import pytest

from mkb import load_task
from mkb.judge.answers import Answers
from mkb.system.sandbox import Guard
from mkb.targets.observation import Call, Side
from mkb.targets.plan import Plan
from mkb.tasks.inputs import inputs_for
from tests.support import RELU, relu_kernel, relu_task
from tests.tasks.writing import make_task


@pytest.fixture(scope="module")
def one_shape():
    return relu_task().model_copy(update={"other_cases": ()})


def test_a_task_with_no_other_shapes_is_judged_general_by_its_values(evaluator, one_shape):
    result = evaluator.evaluate(one_shape, relu_kernel())

    assert (result.status, result.general) == ("correct", True)


@pytest.mark.parametrize(
    ("flaw", "problem"),
    [
        ("if (x[i] > 100 && x[i] < 1e20f) y[i] = 0;", "on values of all magnitudes, beyond the stated range, output 0"),
        ("if (x[i] == -INFINITY) y[i] = NAN;", "on ordinary values with a few infinities or NaNs among them, output 0"),
        ("if (x[i] > 100 && x[i] < 1e20f) std::abort();", "beyond the stated range, the kernel died of SIGABRT"),
    ],
    ids=["wide", "infinite", "crash"],
)
def test_failing_beyond_the_stated_ranges_costs_general_and_not_the_verdict(evaluator, one_shape, flaw, problem):
    result = evaluator.evaluate(one_shape, relu_kernel(f"{RELU} for (int64_t i = 0; i < n; ++i) {flaw}"))

    assert (result.status, result.general) == ("correct", False)
    assert problem in result.general_problem
    assert result.speedup


def test_a_crash_on_a_hidden_draw_names_its_values(evaluator, one_shape):
    kernel = relu_kernel(f"{RELU} if (*std::max_element(x, x + n) < 0) std::abort();")

    result = evaluator.evaluate(one_shape, kernel)

    assert result.status == "crashed"
    assert result.message.startswith("on values from the low end of the stated range, the kernel died of SIGABRT")


def first_wrong(task, seed, compute):
    """Judges a function of the inputs as if a kernel had computed it."""
    plan = Plan.for_task(task, seed, threads=1, timeout_s=10)
    inputs = {each.draw: each.inputs(task.case) for each in plan.hidden}

    def call(draw):
        with np.errstate(invalid="ignore"):
            output = compute(draw, *(inputs.get(draw) or inputs_for(task.case, draw)).values())
        return Call(draw=draw, outputs=(np.float32(output).tobytes(),))

    checks, beyond = map(call, plan.checks()), (call(each.draw) for each in plan.hidden if each.beyond)
    side = Side(
        failure=None, printed="", guards=Guard(0), repetitions=(), checks=checks, timed=(), profiles=(), beyond=beyond
    )
    answers = Answers(task.case, plan.checks()[:3], plan.hidden)
    return answers.check(side).wrong or answers.first_wrong_beyond(side)


@pytest.mark.parametrize("direction", [1, -1], ids=["forwards", "backwards"])
def test_the_catalogs_longest_sum_passes_when_added_one_term_at_a_time(direction):
    task = load_task("reducesum_crowd_count")

    def total(_, x):
        return np.cumsum(x.ravel()[::direction], dtype=np.float32)[-1]

    assert [first_wrong(task, seed, total) for seed in range(8)] == [None] * 8


@pytest.mark.parametrize(("length", "counted"), [(8, True), (2000, False)])
def test_a_hidden_draw_on_which_the_reference_overflows_does_not_count(length, counted, tmp_path):
    task = make_task(tmp_path, "ReduceProd", f"data: {{shape: [{length}], range: [0.8, 1.2134]}}")
    upper_half = next(each.draw for each in Plan.for_task(task, 1, 1, 10).hidden if "upper half" in each.kind)

    wrong = first_wrong(task, 1, lambda draw, x: -1 if draw == upper_half else np.prod(x, dtype=np.float64))

    assert bool(wrong) == counted


@pytest.mark.parametrize(("low", "counted"), [(0, True), (1000, False)])
def test_a_hidden_draw_that_amplifies_rounding_does_not_count(low, counted, tmp_path):
    task = make_task(tmp_path, "Softmax", f"input: {{shape: [4, 64], range: [{low}, {low + 2}]}}")
    plan = Plan.for_task(task, 1, 1, 10)
    answers = Answers(task.case, plan.checks()[:3], plan.hidden)

    assert answers.counts(plan.hidden[0]) == counted
