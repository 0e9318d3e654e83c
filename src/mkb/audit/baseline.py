"""Verifies the engine on a task and times it briefly, by the same steps as an evaluation."""

from mkb.engines.registry import engine_named
from mkb.judge.baseline import Baseline
from mkb.pipeline.building import BuildStage
from mkb.pipeline.conditions import check_suits, engines_for
from mkb.pipeline.evaluator import system_faults
from mkb.pipeline.options import Options, choose_seed
from mkb.pipeline.running import DeviceStage
from mkb.tasks.task import Task


class BaselineCheck:
    def __init__(self, options: Options) -> None:
        self._options, self.precision = options, options.precision
        self._device_stage, self._build_stage = DeviceStage(options.target, options.guards), BuildStage(options.guards)
        device = self._device_stage.device
        check_suits(device, options)
        for name in engines_for(device, options):
            engine_named(name).check_ready(device.platform)

    def of(self, task: Task) -> Baseline:
        """Returns the baseline of the fastest engine that has one."""
        with system_faults():
            built = self._build_stage.baseline(task, self._device_stage.device, self._options)
            return self._device_stage.baseline(task, built, choose_seed(None), budget_ns=0)
