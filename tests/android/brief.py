"""An evaluation on a phone, for the tests that are about the phone and not about compiling or timing."""

from mkb.pipeline import BuildStage, DeviceStage
from mkb.targets.plan import Plan
from tests.support import relu_kernel, relu_task

_BUILT = {}


def evaluate_briefly(kernel=None, *, target="android", timeout=60):
    """Each kernel is built only once, and is called only as often as its verdict needs."""
    kernel, task = kernel or relu_kernel(), relu_task().model_copy(update={"other_cases": ()})
    stage = DeviceStage(target, allow_unsandboxed=False)
    if kernel.hash not in _BUILT:
        _BUILT[kernel.hash] = BuildStage(allow_unsandboxed=False).build(task, kernel, stage.device)
    return stage.evaluate(Plan(task, seed=1, threads=1, timeout_s=timeout, budget_ns=0), _BUILT[kernel.hash])
