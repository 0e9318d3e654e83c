"""Verifies MNN on a task and times it briefly, by the same steps as an evaluation."""

from mkb.compiler.build import IDLE_KERNEL
from mkb.judge.verdict import Baseline, judge_baseline
from mkb.pipeline import BuildStage, Built, DeviceStage, choose_seed, system_faults
from mkb.targets.plan import Plan
from mkb.tasks.task import Task

_TIMEOUT_S = 10


class BaselineCheck:
    """The supervisor runs MNN only beside a kernel, so it gets one that does nothing, built once."""

    def __init__(self, *, allow_unsandboxed: bool = False) -> None:
        self._device_stage = DeviceStage("host", allow_unsandboxed=allow_unsandboxed)
        self._build_stage = BuildStage(allow_unsandboxed=allow_unsandboxed)
        self._idle: Built | None = None

    def of(self, task: Task) -> Baseline:
        own_shape = task.model_copy(update={"other_cases": ()})
        plan = Plan(own_shape, choose_seed(None), threads=1, timeout_s=_TIMEOUT_S, budget_ns=0)
        with system_faults():
            conversion = self._build_stage.convert_for_timing(task)
            if not conversion.model:
                return Baseline(problem=conversion.problem)
            self._idle = self._idle or self._build_stage.build(task, IDLE_KERNEL, self._device_stage.device)
            observation = self._device_stage.observe(plan, self._idle.model_copy(update={"conversion": conversion}))
        assert observation  # The builder raises where that kernel fails.
        return judge_baseline(plan, observation)
