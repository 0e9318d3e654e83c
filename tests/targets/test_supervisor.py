"""The cores, time and memory that workers are given."""

from dataclasses import replace

import pytest

from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.system.sandbox import ALL_GUARDS
from mkb.targets import sampling
from mkb.targets.cpu import best_cores, host_device
from mkb.targets.host import install, job_files, supervise
from mkb.targets.plan import Plan, Workers, encode_plan
from tests.support import relu_kernel, relu_task

ABSENT_CORE = 1000


@pytest.fixture(scope="module")
def observe():
    binary = BuildStage().compile(relu_kernel(), host_device(), Measuring()).build.binary
    folder = install(binary.programs)

    def kernels_side(cores, budget_ns=0, before=()):
        plan = replace(Plan([relu_task().case], 1, len(cores), 60), budget_ns=budget_ns)
        workers = Workers([*before, str(folder / "runner"), "./kernel.so"], [], cores, ALL_GUARDS)
        seen = supervise(folder / "supervisor", encode_plan(plan, workers), job_files(binary, None), timed=False)
        assert not seen.failures()
        return seen.cases[0].kernel

    return kernels_side


def test_a_core_that_refuses_any_thread_is_reported(observe):
    (core,) = best_cores(1)

    assert observe([core, core]).lost_cores == ()
    assert observe([core, ABSENT_CORE]).lost_cores == (ABSENT_CORE,)


def test_a_worker_that_is_slow_to_start_does_not_use_up_the_time_for_sampling(observe, monkeypatch):
    monkeypatch.setattr(sampling, "precise_spread", lambda _: -1)
    second_start_is_slow = 'echo >>starts; [ "$(wc -l <starts)" != 2 ] || sleep 3; exec "$@"'

    side = observe(best_cores(1), 3_000_000_000, ["/bin/sh", "-c", second_start_is_slow, "sh"])

    assert len(side.repetitions) > sampling.MIN_REPETITIONS


@pytest.mark.parametrize("target", ["evaluator", "simulator"])
def test_a_kernel_has_2_gib_of_memory_wherever_it_runs(request, target):
    gets = 'for (long mib : {3072, 1536, 1024}) { void* volatile got = malloc(mib << 20); printf("%d", !!got); }'
    kernel, task = relu_kernel(top="#include <cstdio>", prepare=gets), relu_task()

    result = request.getfixturevalue(target).evaluate(task.model_copy(update={"other_cases": ()}), kernel)

    assert (result.status, result.printed) == ("correct", "010")
