"""One line of kernels, each built on the best before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from mkb.runs.records import Trial
from mkb.solvers.moka.search import Search

# A faster kernel that fails is often one typo from working, so it gets this many repairs before it is given up.
_REPAIRS = 2


@dataclass(eq=False)
class Approach:
    search: Search
    rival: Trial | None = None  # A correct kernel of another approach, which this one's first kernel is timed with.
    unlike: Sequence[str] = ()  # The approaches that this one is to differ from.
    best: Trial | None = None  # Always correct.
    failed: Trial | None = None  # The kernel that the next turn repairs.
    repairs: int = 0
    turns_without_gain: int = 0
    has_been_revised: bool = False  # Since it was first correct.

    def advance(self, iteration: int) -> None:
        """Spends one iteration on this approach."""
        before, new = self.best, self._revise(iteration)
        if new and new.evaluation.correct:
            self.failed, self.repairs = None, 0
            self.best = self.search.better(new, self.best)
            if tuned := self.search.tune(new):
                self.best = self.search.better(tuned, self.best)
        elif self.repairs < _REPAIRS or not (self.best or self.rival):
            self.failed = new or self.failed
        else:
            self.failed, self.repairs = None, 0
        if not self.failed:
            self.turns_without_gain = self.turns_without_gain + 1 if self.best is before else 0

    def _revise(self, iteration: int) -> Trial | None:
        if self.failed:
            self.repairs += 1
            return self.search.repair(iteration, self.failed, self.best or self.rival)
        if self.best:
            self.has_been_revised = True
            return self.search.improve(iteration, self.best)
        return self.search.write(iteration, self.rival, self.unlike)
