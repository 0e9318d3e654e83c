"""The seam that solvers know, and the evaluator that calls both stages in a row."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol

from mkb.errors import Fault
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.kernel import Kernel
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import check_options, choose_seed, known_form, known_isa
from mkb.pipeline.running import DeviceStage, conditions_of
from mkb.targets.device import Device
from mkb.targets.plan import Plan
from mkb.tasks.task import Task


class Evaluator(Protocol):
    @property
    def conditions(self) -> Conditions:
        """The device, threads and tools that every evaluation will use."""

    @property
    def device(self) -> Device:
        """The CPU that kernels are built for, with the features that they may use."""

    def evaluate(self, task: Task, kernel: Kernel) -> Evaluation:
        """Whatever the kernel does is a verdict. Raises MkbError only when it could not be judged."""

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        """Looks into why the kernel got that evaluation: where it crashed, or which of its loops are vectorised."""


def worth_examining(evaluation: Evaluation) -> bool:
    return evaluation.compiled and evaluation.status != "timeout"


@contextmanager
def system_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Fault("system_error", f"the system refused an operation: {error}") from error


class LocalEvaluator:
    """Evaluates kernels here or on an attached phone. Several threads may share one; their evaluations take turns.

    With no `form`, each kernel is judged in the form that its source shows, and `conditions` is the portable form's.
    """

    def __init__(
        self,
        *,
        target: str = "host",
        form: str | None = None,
        isa: str = "engine",
        threads: int = 1,
        timeout: float = 10,
        allow_unsandboxed: bool = False,
    ) -> None:
        check_options(form, threads, timeout)
        self._threads, self._timeout = threads, timeout
        self._form = None if form is None else known_form(form)
        self._isa = known_isa(isa)
        self._device_stage = DeviceStage(target, allow_unsandboxed=allow_unsandboxed)
        self._build_stage = BuildStage(allow_unsandboxed=allow_unsandboxed)
        self._compiler = self._build_stage.compiler(self.device.platform, self._form or "portable")
        self._turn = threading.Lock()  # A compiler at work would disturb a timing.

    @property
    def conditions(self) -> Conditions:
        return conditions_of(self.device, self._threads, self._compiler, self._form or "portable")

    @property
    def device(self) -> Device:
        return self._device_stage.device.under(self._isa)

    def evaluate(self, task: Task, kernel: Kernel, *, seed: int | None = None) -> Evaluation:
        """Passing an earlier evaluation's `seed` repeats its inputs."""
        return self._evaluate(lambda: task, kernel, seed)

    def _evaluate(self, task: Callable[[], Task], kernel: Kernel, seed: int | None) -> Evaluation:
        """Asks for the task only when the compiler is done."""
        chosen = choose_seed(seed)
        with self._turn, system_faults():
            compiled = self._build_stage.compile(kernel, self.device, self._form or kernel.form)
            plan = Plan(task(), chosen, self._threads, self._timeout)
            built = self._build_stage.complete(plan.task, kernel, self.device, compiled)
            return self._device_stage.evaluate(plan, built)

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        if not worth_examining(evaluation):
            return Findings()
        plan = Plan(task, evaluation.seed, self._threads, self._timeout)
        with self._turn, system_faults():
            findings, sanitized = self._build_stage.examine(
                task, kernel, self.device, correct=evaluation.correct, form=evaluation.conditions.form
            )
            return self._device_stage.examine(plan, sanitized, findings) if sanitized else findings


def evaluate_while_loading(
    evaluator: LocalEvaluator, load: Callable[[], Task], kernel: Kernel, seed: int | None
) -> Evaluation:
    """Loads the task while the kernel compiles. A process's first task takes a good part of that time."""
    with ThreadPoolExecutor(1) as pool:
        return evaluator._evaluate(pool.submit(load).result, kernel, seed)
