"""Verifies the engine on a task and times it briefly, by the same steps as an evaluation."""

from dataclasses import replace

from mkb.engines.registry import engine_named
from mkb.judge.verdict import Baseline, judge_baseline
from mkb.pipeline.building import BuildStage
from mkb.pipeline.conditions import check_suits, engines_for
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
        self._engines = engines_for(device, options)
        for name in self._engines:
            engine_named(name).check_ready(device.platform)

    def of(self, task: Task) -> Baseline:
        """Returns the baseline of the fastest engine that has one."""
        found = [self._of(task, self._options.changed(engine=name)) for name in self._engines]
        if right := [each for each in found if not each.problem]:
            return min(right, key=lambda each: each.us or each.cycles or 0)
        return replace(found[0], problem="; ".join(str(each.problem) for each in found))

    def _of(self, task: Task, options: Options) -> Baseline:
        with system_faults():
            engine, arch = engine_named(options.engine), self._device_stage.device.arch
            conversion = engine.convert(at_precision(task, self.precision), self._build_stage.sandbox, arch)
            if not conversion.model:
                return Baseline(problem=conversion.problem)
            built = self._build_stage.baseline_alone(conversion, self._device_stage.device, options)
            built = self._device_stage.with_right_baseline(task, built)
            plan = replace(
                plan_for(task, built, choose_seed(None)), cases=[at_precision(task, self.precision).case], budget_ns=0
            )
            plan = self._device_stage.fitted(plan)
            observation = self._device_stage.observe(plan, built)
        baseline = judge_baseline(task, plan, observation, engine.title)
        return replace(baseline, us=None) if self._device_stage.device.timing == "none" else baseline
