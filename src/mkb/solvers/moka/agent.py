"""MoKA, which writes a kernel and then repairs or accelerates it in each iteration, by one of its strategies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.records import AgentRole
from mkb.runs.settings import Settings, Strategy
from mkb.solvers.chats import chats_for
from mkb.solvers.journal import MakeSolver
from mkb.solvers.moka.roles import Roles
from mkb.solvers.moka.search import Search
from mkb.solvers.moka.strategies import best, evolve, paper, recorded
from mkb.solvers.prompting import Prompts
from mkb.solvers.replay import Replay
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task

STRATEGIES: dict[Strategy, Callable[[Search], None]] = {"best": best.run, "paper": paper.run, "evolve": evolve.run}


@dataclass(frozen=True)
class Moka:
    roles: Roles
    settings: Settings
    start: Kernel | None = None  # A kernel to improve. Never for the benchmark, where a model starts from nothing.

    @classmethod
    def factory(cls, settings: Settings) -> MakeSolver:
        chats, prompts = chats_for(settings, get_args(AgentRole)), Prompts(settings.prompts)
        return lambda journal: cls(Roles(chats, prompts, journal, paper=settings.strategy == "paper"), settings)

    def solve(self, task: Task, evaluator: Evaluator) -> None:
        search, coder = Search(self.roles, self.settings, self.start), self.roles.chats["coder"]
        if isinstance(coder, Replay):
            recorded.run(search, coder)
        else:
            STRATEGIES[self.settings.strategy](search)
        if not search.has_kernels:
            raise TryEnded("no reply held a kernel")
