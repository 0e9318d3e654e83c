"""A parent and a profile on a phone. The stand-in runs on this machine's own cores, so here it passes for timed."""

from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from tests.support import RELU, relu_kernel, relu_task


def test_a_phone_compares_with_a_parent_and_samples_a_kernel(phone):
    stage, builder, task, options = DeviceStage("android"), BuildStage(), relu_task(), Measuring(timeout=60)
    stage.device = device = stage.device.model_copy(update={"timing": "measured"})
    slow = relu_kernel(f'{RELU}\nfor (int i = 0; i < 1000000; ++i) asm volatile("");')
    built = builder.with_parent(task, slow, device, builder.build(task, relu_kernel(), device, options))
    findings, listed = builder.examine(task, slow, device, options, correct=True)

    assert stage.evaluate(task, built, 1, budget_ns=0).over_parent.gain > 3
    assert stage.examine(task, listed, 1, findings).hot_loop.where == "kernel.cpp:9, in run"
