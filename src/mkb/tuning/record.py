"""A search's budget, and the record of what it tried."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.tuning.tunables import Tunable, Value

MAX_CANDIDATES = 500

Limit = Literal["candidates", "seconds"]
Ending = Literal[Limit, "exhausted", "no_tunables", "not_correct", "not_timed", "too_noisy"]


class Attempt(Frozen):
    """A candidate, which is one value for each tunable, and how it did against the best candidate before it."""

    values: dict[str, Value]
    outcome: Literal["faster", "tied", "slower", "skipped"]  # Only a difference beyond noise counts.
    gain: float | None = None  # The other candidate's cost over this one's.
    interval: tuple[float, float] | None = None  # An estimate has none.
    problem: str | None = None  # Why it was skipped.
    seconds: float = 0  # How long compiling and timing it took.


@dataclass(frozen=True)
class SearchBudget:
    """The limits of a search. The defaults suit an agent's loop. Measuring the winner afresh comes on top of them."""

    candidates: int = 6
    seconds: float = 20

    def __post_init__(self) -> None:
        if not 0 <= self.candidates <= MAX_CANDIDATES:
            raise MkbError("bad_option", f"a search may try 0 to {MAX_CANDIDATES} candidates, not {self.candidates}")
        if not self.seconds >= 0:
            raise MkbError("bad_option", f"a search may take 0 seconds or more, not {self.seconds}")

    def limit_reached(self, tried: Sequence[Attempt]) -> Limit | None:
        """Returns the limit that another candidate would pass, if it took as long as the last."""
        if len(tried) >= self.candidates:
            return "candidates"
        expected = sum(each.seconds for each in (*tried, *tried[-1:]))
        return "seconds" if expected >= self.seconds else None


class Search(Frozen):
    tunables: tuple[Tunable, ...]
    tried: tuple[Attempt, ...] = ()
    ended: Ending
    # The best candidate against the original, measured afresh. None if no candidate was faster.
    confirmation: Attempt | None = None
    chosen: dict[str, Value] = Field(default_factory=dict)  # The values that changed. Empty if the original was kept.

    @property
    def improved(self) -> bool:
        return bool(self.chosen)
