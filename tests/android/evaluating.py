"""An evaluation on a phone, for the tests that are about the phone and not about compiling or timing."""

from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from tests.support import relu_kernel, relu_task

_BUILT = {}


def evaluate_briefly(kernel=None, *, target="android", timeout=60):
    """Each kernel is built only once, and is called only as often as its verdict needs."""
    kernel, task = kernel or relu_kernel(), relu_task().model_copy(update={"other_cases": ()})
    stage = DeviceStage(target)
    if kernel.hash not in _BUILT:
        _BUILT[kernel.hash] = BuildStage().build(task, kernel, stage.device, Measuring())
    built = _BUILT[kernel.hash]
    built = built.model_copy(update={"options": built.options.changed(timeout=timeout)})
    return stage.evaluate(task, built, 1, budget_ns=0)
