"""A stand-in whose programs are all arm64, under qemu: the supervisor, the workers, and MNN's own Arm build."""

from dataclasses import replace

import pytest

from mkb.judge.timing import operator_shares
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage, plan_for, verdict_on
from mkb.system.sandbox import Guard
from tests.android.phone import arm_page_bytes
from tests.engines.mnn.form.kernels import example
from tests.support import RELU, relu_kernel, relu_task


def evaluate(task, kernel, **options):
    task = task.model_copy(update={"other_cases": ()})
    stage = DeviceStage("android", Guard(0))  # qemu passes no seccomp on.
    built = BuildStage().build(task, kernel, stage.device, Measuring(timeout=60, **options))
    plan = replace(plan_for(task, built, 1), budget_ns=0, profiles=1)
    observation = stage.observe(plan, built)
    return verdict_on(task, plan, built, observation, stage.target, stage.device), observation.cases[0].baseline


@pytest.mark.system
def test_a_neon_kernel_is_verified_beside_arm_mnn(arm_phone):
    top = "#include <arm_neon.h>\n#include <cstdio>\n#include <unistd.h>"
    body = f"{RELU} vst1q_f32(y, vmaxq_f32(vld1q_f32(x), vdupq_n_f32(0)));"
    kernel = relu_kernel(body, top=top, prepare='printf("%ld", sysconf(_SC_PAGESIZE));')

    result, baseline = evaluate(relu_task(), kernel, threads=2)

    assert (result.status, result.baseline_problem, result.speedup) == ("correct", None, None)
    assert result.printed == str(arm_page_bytes())
    assert list(operator_shares(baseline)) == ["ReLU"]


@pytest.mark.system
def test_a_kernel_runs_inside_arm_mnn(mnn_tree, arm_phone):
    result, _ = evaluate(*example("atomic"))

    assert (result.status, result.conditions.form, result.baseline_problem) == ("correct", "mnn", None), result.message
