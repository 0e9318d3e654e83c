"""Answers each task with our own tuned kernel."""

from mkb.kernels.kernel import Kernel
from mkb.kernels.library import find_kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.settings import Settings
from mkb.solvers.journal import MakeSolver
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task


class LibrarySolver:
    @classmethod
    def factory(cls, settings: Settings) -> MakeSolver:
        return lambda _: cls()

    def solve(self, task: Task, evaluator: Evaluator) -> Kernel:
        if kernel := find_kernel(task):
            return kernel
        raise TryEnded(f"the library has no kernel for {task.operator}")
