"""Timing a kernel in turns with its parent, and the engine with no kernel."""

import pytest

from mkb import Kernel
from mkb.compiler.build import Builder
from mkb.judge.evaluation import Comparison
from tests.support import DATA, RELU, mkb, relu_kernel, relu_source, relu_task

DAWDLE = 'for (int i = 0; i < 1000000; ++i) asm volatile("");'
SLOW = relu_kernel(RELU + DAWDLE)


def test_a_kernel_wins_over_a_slow_parent_that_is_not_compiled_again(evaluator, monkeypatch):
    slower = evaluator.evaluate(relu_task(), SLOW, parent=relu_kernel()).over_parent
    monkeypatch.delattr(Builder, "_compile")

    result = evaluator.evaluate(relu_task(), relu_kernel(), parent=SLOW)

    faster = result.over_parent
    assert (faster.wins, faster.loses, slower.wins, slower.loses) == (True, False, False, True)
    assert faster.parent_hash == SLOW.hash
    assert faster.interval[0] < faster.gain == pytest.approx(faster.parent_cost / faster.kernel_cost)
    assert faster.gain > 3 > 1 / 3 > slower.gain


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("nothing;", "the parent does not build"),
        (f"{RELU} y[0] = 7;", "the parent is wrong"),
        ("const_cast<float*>(x)[0] = 1;", "the parent wrote to input 0"),
    ],
)
def test_a_parents_failure_is_not_the_kernels(evaluator, body, problem):
    result = evaluator.evaluate(relu_task(), relu_kernel(), parent=relu_kernel(body))

    assert (result.status, result.over_parent) == ("correct", None)
    assert result.speedup
    assert result.parent_problem.startswith(problem)


def test_a_wrong_kernel_is_not_compared(evaluator):
    result = evaluator.evaluate(relu_task(), relu_kernel(f"{RELU} y[0] = 7;"), parent=relu_kernel())

    assert (result.status, result.over_parent, result.parent_problem) == ("wrong_result", None, None)


@pytest.mark.parametrize(
    ("gain", "interval", "wins"), [(1.1, (1.05, 1.15), True), (1.1, (0.99, 1.2), False), (1.015, (1.01, 1.02), False)]
)
def test_a_win_is_beyond_both_the_interval_and_the_luck_of_layout(gain, interval, wins):
    assert Comparison(parent_hash="", gain=gain, interval=interval, kernel_cost=1, parent_cost=gain).wins == wins


def test_a_kernel_of_the_mnn_form_can_have_a_portable_parent(mnn_evaluator):
    result = mnn_evaluator.evaluate(relu_task(), Kernel.load(DATA / "mnn_relu"), parent=SLOW)

    assert result.over_parent.gain > 3


def test_on_a_simulated_core_a_kernel_ties_with_itself(simulator):
    result = simulator.evaluate(relu_task(), relu_kernel(), parent=relu_kernel())

    assert result.over_parent.gain == pytest.approx(1, abs=0.005)
    assert (result.over_parent.kernel_cost, result.over_parent.wins) == (result.kernel_cycles, False)


def test_the_command_compares_beside_the_best_engine(tmp_path):
    (tmp_path / "new.cpp").write_text(relu_source())
    (tmp_path / "old.cpp").write_text(relu_source(RELU + DAWDLE))

    ran = mkb("eval", DATA / "relu.yaml", "new.cpp", "--parent", "old.cpp", "--engine", "best", cwd=tmp_path)

    assert "which is a gain" in ran.stdout, ran.stdout + ran.stderr


def test_the_baseline_and_the_limits_are_known_before_any_kernel(evaluator):
    found = evaluator.baseline(relu_task())

    assert (found.engine_title, found.problem, found.cycles, found.limited_by) == ("MNN", None, None, "memory")
    assert found.cost == found.us > 0
    assert found.least_cost == found.limits.traffic > 0
    assert "ReLU" in found.operators
    assert "KiB" in found.cache_state


def test_a_simulated_baseline_is_what_an_evaluation_finds(simulator):
    found, result = simulator.baseline(relu_task()), simulator.evaluate(relu_task(), relu_kernel())

    assert found.us is None
    assert found.cycles == pytest.approx(result.baseline_cycles, rel=0.05)
    assert found.least_cost == pytest.approx(result.share_of_limit * result.kernel_cycles)
