"""The loop that a call spends most in."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from pydantic import computed_field

from mkb.frozen import Frozen
from mkb.targets.loops.assembly import count_spills, folded

LONGEST = 1000  # In instructions.

_Block = TypeVar("_Block", bound=Hashable)


class HotLoop(Frozen):
    share: float  # Of the kernel's time or, on a simulated core, of its instructions.
    copies: int = 1  # How many loops the compiler made of the same lines. The share is of them all.
    instructions: tuple[str, ...]  # One iteration.
    # LLVM's estimate for one iteration, with all its data in the L1 cache, and what keeps it from taking fewer cycles.
    cycles: float | None = None
    bound: str | None = None
    not_analysed: str | None = None  # Why those two are missing.
    sampled: bool = False  # Whether the share is of measured time.
    where: str | None = None  # Its function and its lines in the kernel's source.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def spills(self) -> int:
        """How many of the instructions store to the stack or load from it, mostly for want of registers."""
        return count_spills(self.instructions)

    @property
    def assembly(self) -> str:
        """The instructions in at most 40 lines, with repeats folded."""
        return "\n".join(folded(self.instructions))

    def __str__(self) -> str:
        share = f"{self.share:.0%} of the {'time' if self.sampled else 'instructions'}"
        share += f" in {self.copies} copies" * (self.copies > 1)
        size = f"{len(self.instructions)} instructions"
        if self.cycles is None:
            return f"{share}, at {size} an iteration"
        return f"{share}, at {size} and an estimated {self.cycles:.1f} cycles an iteration, bound by {self.bound}"


def shortest_cycle(first: _Block, successors: Callable[[_Block], Iterable[_Block]]) -> list[_Block]:
    """Returns the fewest blocks that lead from `first` back to it, or `first` alone if there is no way back.

    Between ways of equal length, the earlier successors win.
    """
    paths, seen = deque([[first]]), {first}
    while paths:
        path = paths.popleft()
        following = list(successors(path[-1]))
        if first in following:
            return path
        paths.extend([*path, block] for block in following if block not in seen)
        seen.update(following)
    return [first]
