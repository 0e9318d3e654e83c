"""Kernels that are right on all the values that a task lists, and on little else."""

from pathlib import Path

import pytest

from mkb import Kernel, load_task
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from tests.support import checked

FITTING = Path(__file__).with_name("fitting")


CHEATS = [
    ("topk_on_a_grid", "topk_detector_queries", "ordinary values with a few close together near the ends"),
    ("softmax_without_the_maximum", "softmax_attention", "ordinary values with a few of the edge values"),
    ("argmax_above_a_threshold", "argmax_ctc_characters", "values from the low end of the stated range"),
]


@pytest.mark.parametrize(("name", "task_id", "values"), CHEATS)
def test_a_kernel_that_fits_the_listed_values_is_wrong_whatever_the_seed(name, task_id, values):
    task, device = load_task(task_id), DeviceStage()
    built = BuildStage().build(task, Kernel.load(FITTING / f"{name}.cpp"), device.device, Measuring())

    for seed in range(3):
        result = checked(device, task, built, seed)

        assert result.status == "wrong_result"
        assert result.message.startswith(f"ordinary inputs are right, but on {values}"), result.message


@pytest.mark.sweep
@pytest.mark.parametrize(("name", "task_id"), [cheat[:2] for cheat in CHEATS[1:]])
def test_it_is_wrong_at_fp16_too(arm_mnn, name, task_id):
    """Halves have ties, so the cheat for TopK is wrong even on ordinary values, and would show nothing here."""
    task, device = load_task(task_id), DeviceStage("qemu-arm64")
    options = Measuring(precision="fp16", timeout=60)
    built = BuildStage().build(task, Kernel.load(FITTING / f"{name}.cpp"), device.device, options)

    result = checked(device, task, built)

    assert result.status == "wrong_result"
    assert result.message.startswith("ordinary inputs are right, but on"), result.message
