"""Runs an engine with no kernel beside it."""

from dataclasses import replace

from mkb.engines.registry import engine_named
from mkb.judge.verdict import judge_baseline
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage, plan_for
from mkb.tasks.precision import at_precision


def run_baseline(task, target="host", engine="mnn", **options):
    """Returns what was seen of the engine alone, once its answers have been verified."""
    builder, stage, options = BuildStage(), DeviceStage(target), Measuring(engine=engine, timeout=30, **options)
    task = at_precision(task, options.precision)
    conversion = engine_named(engine).convert(task, builder.sandbox, stage.device.arch)
    assert conversion.model, conversion.problem
    built = builder.baseline_alone(conversion, stage.device, options)
    plan = stage.fitted(replace(plan_for(task, built, 1), cases=[task.case], hidden=(), budget_ns=0))
    observation = stage.observe(plan, built)
    assert judge_baseline(task, plan, observation, engine).problem is None
    return observation.cases[0].first


def on_the_clock(baseline):
    return [operator.type for operator in baseline.profiles[0]]
