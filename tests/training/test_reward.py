import threading
from types import SimpleNamespace

import pytest

from mkb import MkbError
from mkb.errors import Fault
from mkb.training.reward import reward_function, reward_of
from tests.scripted_model import fenced
from tests.support import RELU, relu_kernel, relu_source, relu_task


def rewards(evaluator, *completions, **options):
    function = reward_function([relu_task()], evaluator, **options)
    return function(prompts=[], completions=completions, task=[relu_task().id] * len(completions), trainer_state=None)


def code(body=RELU, **parts):
    return fenced(relu_source(body, **parts))


@pytest.fixture
def verdict(trial):
    return trial(relu_task(), relu_kernel(), 2).evaluation


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("mkb.solvers.journal.trial_of.retry.sleep", lambda seconds: None)


def test_each_verdict_of_the_real_judge_gets_the_papers_reward(evaluator):
    outcomes = []
    group = [
        "I cannot.",
        code("oops;"),
        code('std::fopen("notes", "w");', top="#include <cstdio>"),
        code("y[0] = x[0];"),
        code(),
        [{"role": "assistant", "content": f"<think>{code('oops;')}</think>{code()}"}],
    ]

    given = rewards(evaluator, *group, on_judged=outcomes.extend)

    statuses = [outcome.evaluation and outcome.evaluation.status for outcome in outcomes]
    assert statuses == [None, "compile_error", "rejected", "wrong_result", "correct", "correct"]
    best = 0.6 + outcomes[4].evaluation.speedup
    assert given == pytest.approx([0, 0, 0, 0.3, best, best], rel=1e-12)


@pytest.mark.parametrize(("status", "reward"), [("crashed", 0.3), ("timeout", 0.3), ("correct", 0.6)])
def test_a_kernel_without_a_speedup_earns_the_rest(status, reward, verdict):
    assert reward_of(verdict.model_copy(update={"status": status, "speedup": None})) == reward


def test_a_whole_group_is_handed_in_at_once(verdict):
    together = threading.Barrier(5, timeout=60)

    def evaluate(task, kernel, parent):
        together.wait()
        return verdict

    assert (
        rewards(
            SimpleNamespace(evaluate=evaluate, conditions=verdict.conditions),
            *(code(top=f"int a{n};") for n in range(5)),
        )
        == [2.6] * 5
    )


def test_a_fault_is_tried_again_and_is_never_a_reward(verdict):
    faults_left = {"int passing;": 2, "int lasting;": 99}

    def evaluate(task, kernel, parent):
        (mark,) = (mark for mark in faults_left if mark in kernel.files["kernel.cpp"])
        faults_left[mark] -= 1
        if faults_left[mark] >= 0:
            raise Fault("target_failed", "the phone is gone")
        return verdict

    evaluator = SimpleNamespace(evaluate=evaluate, conditions=verdict.conditions)

    assert rewards(evaluator, code(top="int passing;"), code(top="int lasting;"), "No code.") == [2.6, None, 0]
    with pytest.raises(MkbError, match="no kernel of this step could be judged: the phone is gone"):
        rewards(evaluator, code(top="int lasting;"), "No code.")


def test_a_task_that_it_was_not_given_is_an_error(evaluator):
    with pytest.raises(MkbError, match="not given the task other"):
        reward_function([relu_task()], evaluator)(completions=[code()], task=["other"])
