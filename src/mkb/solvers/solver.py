"""The interface that every solver implements."""

from typing import Protocol

from mkb.errors import MkbError
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.tasks.task import Task


class Solver(Protocol):
    def solve(self, task: Task, evaluator: Evaluator) -> Kernel | None:
        """Makes one independent try at a task, and returns a kernel or None.

        Every kernel given to `evaluator` is recorded, and so is the kernel returned. The best recorded kernel counts.
        """


class TryEnded(MkbError):
    """An error that ends one try with its kernels so far, if any, and lets the run go on."""

    def __init__(self, reason: str) -> None:
        super().__init__("try_ended", reason)
