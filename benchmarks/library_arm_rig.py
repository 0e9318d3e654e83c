"""Estimates the library's kernels and MNN on simulated cores, and keeps each result under a hash of what decides it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from mkb.compiler.runtime import KERNEL_HEADER, NATIVE, kernel_flags
from mkb.engines.engine import Conversion
from mkb.engines.registry import engine_named
from mkb.frozen import Frozen, digest
from mkb.judge.failure import explain
from mkb.judge.verdict import answers_for, check_started, judge_baseline
from mkb.kernels.library import find_kernel
from mkb.pipeline.building import BuildStage, Built
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage, plan_for
from mkb.targets.plan import Plan
from mkb.targets.sim.estimate import CycleEstimate
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Task, Variable

_SEED = 0
SIMULATOR = (*(NATIVE / "sim").glob("*pp"), *(NATIVE.parent / "targets/sim").glob("*.py"))


class Result(Frozen):
    """One side's estimate, or why it has none."""

    estimate: CycleEstimate | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Row:
    task: Task
    core: str
    kernel: Result
    mnn: Result

    @property
    def speedup(self) -> float | None:
        ours, theirs = self.kernel.estimate, self.mnn.estimate
        return theirs.cycles / ours.cycles if ours and theirs else None


class _NotCompiled(Exception):
    pass


class Rig:
    """A test bench that runs only a task's own shape, on ordinary values. Every call is still verified."""

    def __init__(self, cores: list[str], options: Measuring, folder: Path) -> None:
        self._options, self._folder, self._builder = options, folder, BuildStage()
        self._engine = engine_named(options.engine)
        self._stages = {core: DeviceStage(f"sim:{core}") for core in cores}
        self._device = self._stages[cores[0]].device  # The cores have the same instruction sets.
        self._alone = self._builder.baseline_alone(Conversion(), self._device, options)
        self._method = digest(*(path.read_bytes() for path in sorted(SIMULATOR)), options.model_dump_json())
        self.conditions = f"{self._alone.compiler}, {self._engine.title} {self._engine.version()}, {options.precision}"

    def measure(self, tasks: list[Task]) -> list[Row]:
        """Returns a row for each task and core. The tasks are of one operator."""
        try:
            code, missing = self._compile(tasks[0]), None
        except _NotCompiled as error:
            code, missing = b"", Result(problem=str(error))
        tasks = [with_ordinary_values(at_precision(task, self._options.precision)) for task in tasks]
        return [
            Row(task, core, missing or self._kernel(task, core, code), self._mnn(task, core))
            for task in tasks
            for core in self._stages
        ]

    def _compile(self, task: Task) -> bytes:
        kernel = find_kernel(task)
        if not kernel:
            raise _NotCompiled("the library has no kernel")

        def compile_now() -> bytes:
            build = self._builder.compile(kernel, self._device, self._options).build
            if not build.binary:
                raise _NotCompiled(build.problem)
            return build.binary.kernel

        setup = (self._alone.compiler, self._options.model_dump_json(), *kernel_flags(self._device))
        return kept(self._folder / f"{digest(kernel.hash, KERNEL_HEADER.read_bytes(), *setup)}.so", compile_now)

    def _kernel(self, task: Task, core: str, code: bytes) -> Result:
        """Keyed by the machine code, so that a change to a shared header runs only the kernels that it alters."""

        def run() -> Result:
            built = self._alone.with_parts(kernel=code)
            plan = _plan(task, built)
            observation = self._stages[core].observe(plan, built)
            check_started(observation)
            side = observation.cases[0].kernel
            if side.failure:
                return Result(problem=f"the kernel {explain(side.failure, plan.timeout_s)[1]}")
            wrong = answers_for(task.case, side).check(side).wrong
            return Result(problem=str(wrong)) if wrong else Result(estimate=side.estimate)

        return self._result(run, task.hash, core, code)

    def _mnn(self, task: Task, core: str) -> Result:
        conversion = self._engine.convert(task, self._builder.sandbox)
        if not conversion.model:
            return Result(problem=conversion.problem)

        def run() -> Result:
            built = self._alone.model_copy(update={"conversion": conversion})
            built = self._stages[core].with_right_baseline(task, built)
            plan = _plan(task, built)
            observation = self._stages[core].observe(plan, built)
            if problem := judge_baseline(task, plan, observation, self._engine.title).problem:
                return Result(problem=problem)
            return Result(estimate=observation.cases[0].first.estimate)

        runner = (path.read_bytes() for path in sorted((NATIVE / "mnn/baseline").glob("*pp")))
        return self._result(run, task.hash, core, conversion.model, repr(sorted(conversion.packed)), *runner)

    def _result(self, run: Callable[[], Result], *key: str | bytes) -> Result:
        text = kept(self._folder / f"{digest(self._method, *key)}.json", lambda: run().model_dump_json().encode())
        return Result.model_validate_json(text)


def kept(path: Path, make: Callable[[], bytes]) -> bytes:
    """Returns a file's content, which `make` gives if the file is not there yet."""
    if not path.exists():
        content = make()
        partial = path.with_suffix(f".{threading.get_native_id()}")  # Another run may share the folder.
        partial.write_bytes(content)
        partial.replace(path)
    return path.read_bytes()


def with_ordinary_values(task: Task) -> Task:
    inputs = tuple(
        each.model_copy(update={"edges": ()}) if isinstance(each, Variable) else each for each in task.case.inputs
    )
    return task.model_copy(update={"case": task.case.model_copy(update={"inputs": inputs}), "other_cases": ()})


def _plan(task: Task, built: Built) -> Plan:
    return replace(plan_for(task, built, _SEED), hidden=(), profiles=0, budget_ns=0)
