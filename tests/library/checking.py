"""Checks a library kernel on all that its operator has, with one build and no timing."""

import os
from dataclasses import replace
from pathlib import Path

import yaml

from mkb import load_task
from mkb.compiler.build import Builder
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import find_arm64_toolchain, find_toolchain
from mkb.judge.failure import explain
from mkb.judge.verdict import answers_for, problem_beyond
from mkb.kernels.library import SINGLE_OPERATORS
from mkb.pipeline.building import Built
from mkb.pipeline.conditions import as_kernels_see
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from mkb.targets.plan import Plan
from mkb.tasks import catalog
from mkb.tasks.precision import at_precision
from tests.tasks.writing import unchecked_tasks

OPERATORS = sorted(SINGLE_OPERATORS)
EXTRA = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_text())
SEVERAL = 3  # Threads. An odd number leaves ranges that end in the middle of a row.
TIMEOUT_S = 60
SEED = int(os.environ.get("LIBRARY_SEED", "0"))


def tasks_of(operator, folder):
    """The catalog's, and those of cases.yaml."""
    tasks = [load_task(listing.id) for listing in catalog.listings().values() if listing.operator == operator]
    if operator in EXTRA:
        entries = [{"id": f"extra_{number}", **entry} for number, entry in enumerate(EXTRA[operator])]
        path = folder / f"{operator}.yaml"
        path.write_text(yaml.safe_dump({"operator": operator, "tasks": entries}, sort_keys=False))
        tasks += unchecked_tasks(path)
    return tasks


def without_own_shape(task):
    """The task at its other shapes, which are small, if it has any."""
    if not task.other_cases:
        return task
    return task.model_copy(update={"case": task.other_cases[0], "other_cases": task.other_cases[1:]})


class Checker:
    def __init__(self, target, precision="fp32", without=(), isa="engine"):
        """`without` has the starts of the names of CPU features that kernels are built not to use."""
        toolchain = find_toolchain() if target == "host" else find_arm64_toolchain()
        self._builder = Builder(toolchain, build_sandbox(find_toolchain()))
        self._stage, self._options = DeviceStage(target), Measuring(precision=precision, isa=isa)
        device = as_kernels_see(self._stage.device, self._options)
        features = tuple(name for name in device.features if not name.startswith(without))
        self._device = device.model_copy(update={"features": features})

    def problems(self, kernel, tasks, *, both=True):
        """What goes wrong with one thread and with several. Without `both`, the tasks take turns at those."""
        built = self.build(kernel)
        if built.build.diagnostics:
            return list(map(str, built.build.diagnostics))
        found = []
        for number, stated in enumerate(tasks, start=len(kernel.sources[0])):
            task = at_precision(stated, self._options.precision)
            counts = (1, SEVERAL) if both else ((1, SEVERAL)[number % 2],)
            runs = [(task.case, count) for count in counts] + [(case, counts[-1]) for case in task.other_cases]
            for case, count in runs:
                plan = Plan.for_task(task.model_copy(update={"case": case}), SEED, count, TIMEOUT_S)
                if problem := self.problem(plan, built):
                    found.append(f"{task.id} with {case.shapes()}, {count} threads and seed {plan.seed}: {problem}")
        return found

    def build(self, kernel):
        build = self._builder.build(kernel, self._device)
        return Built(
            options=self._options, kernel_hash=kernel.hash, files=tuple(kernel.files), compiler="", build=build
        )

    def problem(self, plan, built):
        seen = self._stage.observe(replace(plan, checks_only=True), built).cases[0].kernel
        if seen.failure:
            return explain(seen.failure, plan.timeout_s)[1]
        assert seen.checks
        answers = answers_for(plan.cases[0], seen, plan.hidden)
        return answers.check(seen).wrong or problem_beyond(plan, seen, answers)
