"""Verifies the engine on a task and times it briefly, by the same steps as an evaluation."""

from dataclasses import replace

from mkb.engines.registry import engine_named
from mkb.judge.verdict import Baseline, judge_baseline
from mkb.pipeline.building import BuildStage
from mkb.pipeline.conditions import check_suits
from mkb.pipeline.evaluator import system_faults
from mkb.pipeline.options import Options, choose_seed
from mkb.pipeline.running import DeviceStage, plan_for
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Task


class BaselineCheck:
    def __init__(self, options: Options) -> None:
        self._options, self.precision = options, options.precision
        self._device_stage, self._build_stage = DeviceStage(options.target, options.guards), BuildStage(options.guards)
        device = self._device_stage.device
        check_suits(device, options)
        engine_named(options.engine).check_ready(device.platform)

    def of(self, task: Task) -> Baseline:
        with system_faults():
            engine, arch = engine_named(self._options.engine), self._device_stage.device.arch
            conversion = engine.convert(at_precision(task, self.precision), self._build_stage.sandbox, arch)
            if not conversion.model:
                return Baseline(problem=conversion.problem)
            built = self._build_stage.baseline_alone(conversion, self._device_stage.device, self._options)
            built = self._device_stage.with_right_baseline(task, built)
            plan = replace(
                plan_for(task, built, choose_seed(None)), cases=[at_precision(task, self.precision).case], budget_ns=0
            )
            plan = self._device_stage.fitted(plan)
            observation = self._device_stage.observe(plan, built)
        baseline = judge_baseline(task, plan, observation, engine.title)
        return replace(baseline, us=None) if self._device_stage.device.timing == "none" else baseline
