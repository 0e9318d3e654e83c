"""Chooses between this machine and the farm at MKB_SERVER."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from mkb.compiler.device import QEMU
from mkb.judge.evaluation import Conditions
from mkb.pipeline.evaluator import FullEvaluator, LocalEvaluator
from mkb.pipeline.options import Options
from mkb.runs.settings import MAX_JOBS
from mkb.solvers.registry import asks_a_model
from mkb.targets.registry import target_class

if TYPE_CHECKING:
    from mkb.runs.folder import RunFolder
    from mkb.runs.records import TaskRecord
    from mkb.runs.settings import Settings
    from mkb.tasks.task import Task


class Runner(Protocol):
    @property
    def conditions(self) -> Conditions: ...

    def solve_all(self, tasks: Sequence["Task"], on_finished: Callable[["TaskRecord"], None]) -> None:
        """Solves the tasks of a run that has been started in its folder."""


def evaluator_for(options: Options) -> FullEvaluator:
    if _on_a_farm():
        from mkb.farm.client.client import Client

        return Client().evaluator(**options.measuring)
    return LocalEvaluator(options)


def runner_for(folder: "RunFolder", settings: "Settings") -> Runner:
    if _on_a_farm():
        from mkb.cli.farm_run import FarmRun

        return FarmRun(folder, settings)
    from mkb.solvers.choose import choose_solver
    from mkb.solvers.run import Run

    make_solver = choose_solver(settings)
    return Run(folder, settings, make_solver, LocalEvaluator(settings))


def usual_jobs(settings: "Settings") -> int:
    """Returns how many tasks to have in progress at once. Emulated evaluations are not timed, so each core gets one."""
    emulated = not _on_a_farm() and target_class(settings.target).platform() == QEMU
    evaluating = min(len(os.sched_getaffinity(0)), MAX_JOBS) if emulated else 1
    return max(evaluating, settings.jobs) if asks_a_model(settings.solver) else evaluating


def _on_a_farm() -> bool:
    return bool(os.environ.get("MKB_SERVER"))
