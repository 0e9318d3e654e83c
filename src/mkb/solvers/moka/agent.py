"""MoKA's loop, which writes a kernel and then repairs or accelerates it in each iteration."""

from dataclasses import dataclass
from typing import Literal, get_args

from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.records import AgentRole
from mkb.runs.settings import Settings
from mkb.solvers.chats import chats_for
from mkb.solvers.journal import MakeSolver
from mkb.solvers.moka.roles import Candidate, Roles
from mkb.solvers.moka.tools.performance import profile_of
from mkb.solvers.prompting import Prompts
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task

# A faster kernel that fails is often one typo from working, so it gets this many repairs before it is given up.
_REPAIRS = 2


@dataclass(frozen=True)
class Moka:
    roles: Roles
    iterations: int
    strategy: Literal["best", "paper"]
    start: Kernel | None = None  # A kernel to improve. Never for the benchmark, where a model starts from nothing.

    @classmethod
    def factory(cls, settings: Settings) -> MakeSolver:
        chats, prompts = chats_for(settings, get_args(AgentRole)), Prompts(settings.prompts)
        paper = settings.strategy == "paper"
        return lambda journal: cls(Roles(chats, prompts, journal, paper), settings.iterations, settings.strategy)

    def solve(self, task: Task, evaluator: Evaluator) -> None:
        candidates = [Candidate(0, self.start, evaluator.evaluate(task, self.start))] if self.start else []
        for iteration in range(len(candidates) + 1, self.iterations + 1):
            kernel: Kernel | None
            if not candidates:
                kernel = self.roles.write(iteration)
            else:
                base = candidates[-1] if self.strategy == "paper" else _worth_building_on(candidates)
                if base.evaluation.correct:
                    if evaluator.conditions.timing == "none":
                        raise TryEnded("it is correct, and an emulated device has no speed to improve")
                    profile = profile_of(task, base.evaluation)
                    if profile.at_limit:
                        share = "an estimated " * evaluator.conditions.estimated + f"{profile.share_of_limit:.0%}"
                        raise TryEnded(f"stopped at {share} of what the hardware allows")
                    revision = self.roles.improve(iteration, base, profile)
                    if revision.at_limit:
                        raise TryEnded("the Accelerator sees nothing more to gain")
                    kernel = next(iter(revision.kernels), None)
                else:
                    debug = self.roles.correct if base.evaluation.compiled else self.roles.repair
                    kernel = self.roles.revise(base, debug(iteration, base))
                if kernel and self.start:
                    kernel = _with_headers(kernel, base.kernel)
            if kernel:
                candidates.append(Candidate(len(candidates), kernel, evaluator.evaluate(task, kernel)))
        if not candidates:
            raise TryEnded("no reply held a kernel")


def _with_headers(revised: Kernel, base: Kernel) -> Kernel:
    """Returns the revised kernel with the base's headers, since a reply holds only the files that it changes."""
    headers = {name: text for name, text in base.files.items() if name not in base.sources}
    return Kernel(files={**headers, **revised.files})


def _worth_building_on(candidates: list[Candidate]) -> Candidate:
    """Returns the best correct candidate, or the last candidate if that failed and has repairs left.

    While no candidate is correct, the last candidate is always returned.
    """
    correct = [candidate for candidate in candidates if candidate.evaluation.correct]
    if not correct:
        return candidates[-1]
    failures_since = candidates[-1].index - correct[-1].index
    if failures_since % (_REPAIRS + 1):
        return candidates[-1]
    return max(correct, key=lambda candidate: candidate.evaluation.rank)
