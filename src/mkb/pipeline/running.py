"""The device stage: runs a build on the device, and judges what was observed."""

from dataclasses import replace

from mkb.compiler.device import Device
from mkb.engines.registry import engine_named
from mkb.judge.crash import read_crash
from mkb.judge.evaluation import Evaluation
from mkb.judge.findings import Findings
from mkb.judge.verdict import judge
from mkb.pipeline.building import Built
from mkb.pipeline.conditions import conditions_of
from mkb.pipeline.models import ModelJob, ModelTiming, result_of
from mkb.system.sandbox import ALL_GUARDS, Guard
from mkb.targets.observation import Observation
from mkb.targets.plan import Plan
from mkb.targets.registry import open_target
from mkb.targets.sampling import BUDGET_NS
from mkb.tasks.task import Task


class DeviceStage:
    def __init__(self, target: str = "host", required: Guard = ALL_GUARDS) -> None:
        self._target = open_target(target, required)
        self.target, self.device = self._target.name, self._target.device

    def evaluate(self, task: Task, built: Built, seed: int, *, budget_ns: int = BUDGET_NS) -> Evaluation:
        plan = replace(plan_for(task, built, seed), budget_ns=budget_ns)
        observation = self.observe(plan, built) if built.build.binary else None
        return verdict_on(task, plan, built, observation, self.target, self.device)

    def examine(self, task: Task, sanitized: Built, seed: int, findings: Findings) -> Findings:
        """Adds to the findings where the kernel crashes."""
        assert sanitized.build.binary
        plan = replace(plan_for(task, sanitized, seed), checks_only=True)
        failure = self.observe(plan, sanitized).cases[0].kernel.failure
        crash = read_crash(failure.note, sanitized.build.binary.kernel, sanitized.files) if failure else None
        return findings.model_copy(update={"crash": crash})

    def time_model(self, job: ModelJob, built: Built) -> ModelTiming:
        plan = job.plan(built.options)
        return result_of(job, plan, self.observe(plan, built))

    def observe(self, plan: Plan, built: Built) -> Observation:
        assert built.build.binary, "what did not compile never reaches a device"
        loader = engine_named(built.options.engine).loader
        return self._target.run(plan, built.build.binary, built.conversion.model, loader)


def plan_for(task: Task, built: Built, seed: int) -> Plan:
    plan = Plan.for_task(task, seed, built.options.threads, built.options.timeout)
    return replace(plan, packed=built.conversion.packed, kernel_may_pack=built.options.form == "mnn")


def verdict_on(
    task: Task, plan: Plan, built: Built, observation: Observation | None, target: str, device: Device
) -> Evaluation:
    """Judges a kernel. A kernel that did not compile has no observation, and can be judged without the device."""
    return judge(
        task,
        plan,
        built.build,
        observation,
        kernel_hash=built.kernel_hash,
        target=target,
        conditions=conditions_of(device, built.options, built.compiler),
        conversion_problem=built.conversion.problem,
    )
