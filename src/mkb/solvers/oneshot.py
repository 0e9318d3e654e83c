"""Asks a model once, and gives it no feedback."""

from dataclasses import dataclass
from functools import partial

from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.settings import Settings
from mkb.solvers.chat import Chat
from mkb.solvers.chats import chats_for
from mkb.solvers.journal import Journal, MakeSolver
from mkb.solvers.prompting import Prompts
from mkb.solvers.replies import Malformed, kernel_in
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task


@dataclass(frozen=True)
class OneShot:
    coder: Chat
    prompts: Prompts
    journal: Journal

    @classmethod
    def factory(cls, settings: Settings) -> MakeSolver:
        return partial(cls, chats_for(settings, ["coder"])["coder"], Prompts(settings.prompts))

    def solve(self, task: Task, evaluator: Evaluator) -> Kernel:
        reply = self.journal.ask(self.coder, "coder", 1, lambda: self.prompts.render("write", task, evaluator))
        if not reply:
            raise TryEnded("the recording has no reply for this sample")
        try:
            return kernel_in(reply, evaluator.conditions.form)
        except Malformed as problem:
            raise TryEnded(str(problem)) from None
