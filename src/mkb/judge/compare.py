"""Decides whether an output is right, and finds where it is most wrong."""

from typing import Annotated

import numpy as np
import numpy.typing as npt

from mkb.frozen import SPELLED_OUT, Frozen
from mkb.judge.pattern import find_pattern
from mkb.tasks.elements import Array, left_unwritten
from mkb.tasks.tolerance import Tolerance


class Mismatch(Frozen):
    """The worst element of an output, and how many others are wrong."""

    output: int
    index: tuple[int, ...]
    got: Annotated[int | float, SPELLED_OUT]
    want: Annotated[int | float, SPELLED_OUT]
    allowed: Annotated[float, SPELLED_OUT]
    wrong: int
    unwritten: int
    size: int
    pattern: str | None = None  # What the wrong elements have in common.

    def __str__(self) -> str:
        got, want = (f"{value:.7g}" if isinstance(value, float) else value for value in (self.got, self.want))
        text = f"output {self.output} is wrong in {self.wrong:,} of {self.size:,} elements"
        if self.unwritten:
            text += f", {'all' if self.unwritten == self.wrong else f'{self.unwritten:,}'} of them never written"
        text += f"; the worst is at {list(self.index)}: got {got}, wanted {want}"
        return text + (f" (within {self.allowed:.2g})" if self.allowed else "")


def wrong_elements(got: Array, want: Array, scale: float, tolerance: Tolerance) -> npt.NDArray[np.bool_]:
    return np.asarray(tolerance.shares(got, want, scale) > 1)


def compare(output: int, got: Array, want: Array, scale: float, tolerance: Tolerance) -> Mismatch | None:
    """Returns how an output is wrong, or None if it is right. `scale` is its typical size on ordinary inputs."""
    wrong = wrong_elements(got, want, scale, tolerance)
    places = np.flatnonzero(wrong)
    if not places.size:
        return None
    gots, wants = got.ravel()[places], want.ravel()[places]
    with np.errstate(all="ignore"):
        allowed = tolerance.allowed(wants, scale)
        excess = np.abs(gots.astype(np.float64) - wants) / np.where(allowed > 0, allowed, 1)
    worst = int(np.argmax(np.nan_to_num(excess, nan=np.inf, posinf=np.inf)))
    pattern = find_pattern(got, want, wrong, lambda a, b: not wrong_elements(a, b, scale, tolerance).any())
    if tolerance.inexact_share < 1 and excess[worst] <= 1:  # No element is far off, but too many are inexact.
        allowed = np.zeros_like(allowed)
        pattern = f"all are one level off, which {tolerance.inexact_share:.0%} may be; round to the nearest level"
    return Mismatch(
        output=output,
        index=tuple(map(int, np.unravel_index(places[worst], want.shape))),
        got=gots[worst].item(),
        want=wants[worst].item(),
        allowed=float(allowed[worst]) if np.isfinite(allowed[worst]) else 0,
        wrong=places.size,
        unwritten=int(np.count_nonzero(left_unwritten(gots))),
        size=want.size,
        pattern=pattern,
    )
