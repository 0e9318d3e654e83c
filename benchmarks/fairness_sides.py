"""Puts any two workers in the kernel's side and MNN's, and times them as an evaluation would."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from mkb import Kernel, load_task
from mkb.engines.registry import engine_named
from mkb.judge import timing
from mkb.kernels.library import kernel_for
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring, choose_seed
from mkb.pipeline.running import plan_for
from mkb.system.sandbox import ALL_GUARDS
from mkb.targets.cpu import best_cores, host_device
from mkb.targets.host import install, supervise
from mkb.targets.observation import CaseObservation
from mkb.targets.plan import Workers, encode_plan
from mkb.tasks.task import Task

TASKS = sorted(path.stem for path in Path(__file__).with_name("plain").glob("*.cpp"))
MNN, KERNEL = "MNN", "kernel"  # A side can also be a wrapper's name, which means the kernel inside that wrapper.

_WRAPPERS = Path(__file__).with_name("fairness_kernels") / "wrappers.hpp"


@cache
def _stage() -> BuildStage:
    return BuildStage()


@dataclass
class Sides:
    task: Task
    kernel: Kernel

    def __post_init__(self) -> None:
        self.task = self.task.model_copy(update={"other_cases": ()})
        self._built = built = _stage().build(self.task, self.kernel, host_device(), Measuring())
        binary = built.build.binary
        if not binary or not built.conversion.model:
            sys.exit(f"{self.task.id} cannot be timed: {built.conversion.problem or built.build.diagnostics[0]}")
        self._programs = install(binary.programs, engine_named("mnn").libraries(host_device().platform))
        self._files = {MNN: built.conversion.model, KERNEL: binary.kernel}

    def observe(self, first: str, second: str) -> CaseObservation:
        """Runs two workers against each other, and returns the supervisor's observation.

        Each side has its own copy of its file, as two different kernels would.
        """
        files = {"first": self._file(first), "second": self._file(second)}
        workers = Workers(self._command(first, "./first"), self._command(second, "./second"), best_cores(1), ALL_GUARDS)
        plan = replace(plan_for(self.task, self._built, choose_seed(None)), kernel_may_pack=first == MNN, profiles=0)
        request = encode_plan(plan, workers)
        observation = supervise(self._programs / "supervisor", request, files)
        if failures := observation.failures():
            sys.exit(f"{first} against {second} failed on {self.task.id}: {failures[0]}")
        return observation.cases[0]

    def measure(self, first: str, second: str) -> dict[str, Any]:
        seen = self.observe(first, second)
        return timing.measure(seen.kernel, seen.baseline, precise=seen.precise)

    def _command(self, worker: str, file: str) -> list[str]:
        if worker == MNN:
            return [str(self._programs / "launcher"), str(self._programs / "baseline.so"), file]
        return [str(self._programs / "runner"), file]

    def _file(self, worker: str) -> bytes:
        if worker not in self._files:
            prefix = f"#define WRAPPER {worker}\n{_WRAPPERS.read_text()}"
            files = {name: prefix * (name in self.kernel.sources) + text for name, text in self.kernel.files.items()}
            build = _stage().compile(Kernel(files=files), host_device(), Measuring()).build
            self._files[worker] = build.binary.kernel if build.binary else sys.exit(str(build.diagnostics[0]))
        return self._files[worker]


def with_library_kernels(names: list[str]) -> Iterator[Sides]:
    for task in map(load_task, names):
        yield Sides(task, kernel_for(task))
