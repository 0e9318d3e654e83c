"""An app chooses its own number of threads, so a kernel that is to be shipped is judged on two numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from mkb.judge.evaluation import Evaluation
from mkb.kernel import Kernel
from mkb.pipeline import BuildStage, DeviceStage, Evaluator, check_options, choose_seed, known_isa, system_faults
from mkb.targets.device import Device
from mkb.targets.plan import Plan
from mkb.tasks.task import Task


def other_threads(threads: int) -> int:
    """An odd number also leaves ranges of unequal length."""
    return 2 if threads == 3 else 3


class Judge(Protocol):
    @property
    def device(self) -> Device: ...

    def verdicts(self, task: Task, kernel: Kernel) -> Iterator[Evaluation]:
        """Inside MNN, on the threads that were asked for and then on the other number."""


class LocalJudge:
    """Builds a kernel once, and spends no time on a measurement that nobody reads."""

    def __init__(self, *, target: str, isa: str, threads: int, timeout: float, allow_unsandboxed: bool) -> None:
        check_options("mnn", threads, timeout)
        self._threads, self._timeout = threads, timeout
        self._device_stage = DeviceStage(target, allow_unsandboxed=allow_unsandboxed)
        self._build_stage = BuildStage(allow_unsandboxed=allow_unsandboxed)
        self.device = self._device_stage.device.under(known_isa(isa))

    def verdicts(self, task: Task, kernel: Kernel) -> Iterator[Evaluation]:
        timed = Plan(task, choose_seed(None), self._threads, self._timeout)
        checked = Plan(task, choose_seed(None), other_threads(self._threads), self._timeout, budget_ns=0)
        with system_faults():
            built = self._build_stage.build(task, kernel, self.device, "mnn")
            for plan in (timed, checked):
                yield self._device_stage.evaluate(plan, built)


@dataclass(frozen=True)
class FarmJudge:
    asked: Evaluator
    other: Evaluator

    @property
    def device(self) -> Device:
        return self.asked.device

    def verdicts(self, task: Task, kernel: Kernel) -> Iterator[Evaluation]:
        return (evaluator.evaluate(task, kernel) for evaluator in (self.asked, self.other))


def on_both_counts(judge: Judge, task: Task, kernel: Kernel) -> Evaluation:
    """The first evaluation, correct and general only if the kernel is so on the other number of threads too."""
    verdicts = judge.verdicts(task, kernel)
    result = next(verdicts)
    if not result.correct:
        return result
    again = next(verdicts)
    where = f"on {again.conditions.threads} threads"
    if not again.correct:
        return again.model_copy(update={"message": f"{where}, {again.message}"})
    if result.general and not again.general:
        return result.model_copy(update={"general": False, "general_problem": f"{where} and {again.general_problem}"})
    return result
