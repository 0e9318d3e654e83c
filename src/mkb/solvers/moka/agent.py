"""The loop."""

from dataclasses import dataclass
from typing import Literal

from mkb.kernel import Kernel
from mkb.pipeline import Evaluator
from mkb.solvers.moka.team import Candidate, Team
from mkb.solvers.moka.tools.peaks import Peaks
from mkb.solvers.moka.tools.performance import profile_of
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task

# A faster kernel that fails is often one typo from working, so it gets this many repairs before it is given up.
_REPAIRS = 2


@dataclass(frozen=True)
class Moka:
    team: Team
    peaks: Peaks
    iterations: int
    strategy: Literal["best", "paper"]
    start: Kernel | None = None  # A kernel to improve. Never for the benchmark, where a model starts from nothing.

    def solve(self, task: Task, evaluator: Evaluator) -> None:
        candidates = [Candidate(0, self.start, evaluator.evaluate(task, self.start))] if self.start else []
        for iteration in range(len(candidates) + 1, self.iterations + 1):
            kernel: Kernel | None
            if not candidates:
                kernel = self.team.write(iteration)
            else:
                base = candidates[-1] if self.strategy == "paper" else _worth_building_on(candidates)
                if base.evaluation.correct:
                    if evaluator.conditions.emulated:
                        raise TryEnded("it is correct, and an emulated device has no speed to improve")
                    profile = profile_of(task, base.evaluation, self.peaks.measure(task, evaluator))
                    if profile.at_limit:
                        raise TryEnded(f"stopped at {profile.share_of_limit:.0%} of what the hardware allows")
                    plan = self.team.accelerate(iteration, base, profile)
                elif base.evaluation.compiled:
                    plan = self.team.correct(iteration, base)
                else:
                    plan = self.team.repair(iteration, base)
                kernel = self.team.revise(base, plan)
                if kernel and self.start:
                    kernel = _with_headers(kernel, base.kernel)
            if kernel:
                candidates.append(Candidate(len(candidates), kernel, evaluator.evaluate(task, kernel)))
        if not candidates:
            raise TryEnded("no reply held a kernel")


def _with_headers(revised: Kernel, base: Kernel) -> Kernel:
    """A reply holds the files that it changes, and may still include the others."""
    headers = {name: text for name, text in base.files.items() if name not in base.sources}
    return Kernel(files={**headers, **revised.files})


def _worth_building_on(candidates: list[Candidate]) -> Candidate:
    """The best correct kernel so far, unless the last one is a failure that has repairs left."""
    correct = [candidate for candidate in candidates if candidate.evaluation.correct]
    if not correct:
        return candidates[-1]
    failures_since = candidates[-1].index - correct[-1].index
    if failures_since % (_REPAIRS + 1):
        return candidates[-1]
    return max(correct, key=lambda candidate: candidate.evaluation.rank)
