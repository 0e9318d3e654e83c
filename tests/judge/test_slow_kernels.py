"""How many calls a kernel gets that is far slower than MNN."""

import pytest

from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage, plan_for, verdict_on
from mkb.targets import sampling
from mkb.targets.plan import Plan
from tests.support import RELU, relu_kernel, relu_task

SLEEP = "usleep(100000);"


@pytest.fixture(scope="module")
def task():
    return relu_task().model_copy(update={"other_cases": ()})


def observe(task, body):
    device = DeviceStage()
    built = BuildStage().build(task, relu_kernel(body, top="#include <unistd.h>"), device.device, Measuring())
    plan = plan_for(task, built, 1)
    observation = device.observe(plan, built)
    return observation.cases[0].kernel, verdict_on(task, plan, built, observation, "host", device.device)


def test_a_slow_kernel_gets_all_the_checks_and_then_two_calls_in_each_of_two_repetitions(task):
    seen, result = observe(task, f"{RELU} {SLEEP}")

    assert [call.draw for call in seen.checks] == Plan.for_task(task, 1, 1, 10).checks()
    assert [(len(repetition.uncounted), len(repetition.calls)) for repetition in seen.repetitions] == [(1, 1), (0, 1)]
    assert (result.status, result.general, result.timed_calls, seen.counts) == ("correct", True, 2, ())
    assert result.speedup_interval[0] < result.speedup < 0.01


def test_a_kernel_that_is_slow_only_at_first_has_every_check_repeated(task):
    # The first worker knows itself by the checks, and is slow. The others are fast, and wrong on a hidden draw.
    low = "*std::max_element(x, x + n) < 0"
    first = f"static int calls; static bool first; first |= ++calls == {task.case.edge_count + 4} && {low};"

    seen, result = observe(task, f"{RELU} {first} if (first) {{ {SLEEP} }} else if ({low}) y[0] = 1;")

    assert len(seen.repetitions) > sampling.MIN_REPETITIONS
    assert "on a timed one with values from the low end" in result.message
