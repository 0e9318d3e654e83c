"""Defines how far an element may be from the right answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from pydantic import Field

from mkb.frozen import Frozen
from mkb.tasks.elements import LARGEST_HALF, Array, left_unwritten


class Tolerance(Frozen):
    """The error that an output may have.

    A float passes when |got - want| <= relative * (|want| + s) + absolute, where s is the typical size of its output.
    An integer passes when |got - want| <= absolute.
    """

    relative: float = Field(default=1e-4, gt=0, le=1)
    absolute: float = Field(default=0, ge=0)
    # Where `absolute` is one level of a quantized output, the share of its elements that may be a level off.
    inexact_share: float = Field(default=1, gt=0, le=1)

    def allowed(self, want: npt.NDArray[Any], scale: float) -> npt.NDArray[Any]:
        """Returns the most by which each element may be off. `scale` is the output's typical size."""
        if want.dtype.kind != "f":
            return np.full(want.shape, int(self.absolute), np.float32)
        # Scaled before the sum, which could overflow and so allow anything.
        return np.asarray(self.relative * np.abs(want) + (self.relative * scale + self.absolute))

    def shares(self, got: Array, want: Array, scale: float) -> npt.NDArray[Any]:
        """Returns each element's error as a share of what it may be off by, so that above 1 is wrong.

        The share is infinite where no error is allowed, or a NaN or an infinity is out of place.
        """
        with np.errstate(all="ignore"):
            shares = np.asarray(_distance(got, want) / self.allowed(want, scale))
        undefined = np.isnan(shares)
        if undefined.any():
            gots, wants = got[undefined], want[undefined]
            # An unwritten element is a NaN too, but it does not count as an answer.
            right = (gots == wants) | (np.isnan(wants) & np.isnan(gots) & ~left_unwritten(gots))
            shares[undefined] = np.where(right, 0, np.inf)
        if self.inexact_share < 1:
            inexact = shares > 0.5
            # The two more are for small outputs, in which chance can put several elements near a tie.
            crowding = np.count_nonzero(inexact) / (self.inexact_share * shares.size + 2)
            # A few elements that are far off stay the only wrong ones, so that they are what gets reported.
            if crowding > 1 >= shares.max():
                shares[inexact] = crowding
        return shares


def _distance(got: Array, want: Array) -> Array:
    if want.dtype.kind != "f":
        return np.asarray(np.abs(got.astype(np.int64) - want))
    if got.dtype != np.float16:
        return np.asarray(np.abs(got - want))
    # A finite answer that is too large for a half may be given as an infinity.
    held = [np.clip(values, -LARGEST_HALF, LARGEST_HALF) for values in (got.astype(np.float32), want)]
    return np.where(np.isfinite(want), np.abs(held[0] - held[1]), np.nan)


def worst_error(got: Array, want: Array) -> float:
    """Returns the least relative tolerance that `got` passes."""
    return float(Tolerance(relative=1).shares(got, want, typical_size([want])).max(initial=0))


def typical_size(wanted: Sequence[Array]) -> float:
    """Returns the median of the finite, non-zero magnitudes. A mean would let one huge value excuse the rest."""
    sizes = np.abs(np.concatenate([array.ravel() for array in wanted]).astype(np.float32, copy=False))
    # Widened, since the mean of the middle two can overflow, and an infinite size would allow anything.
    counted = sizes[np.isfinite(sizes) & (sizes > 0)].astype(np.float64)
    return float(np.median(counted, overwrite_input=True)) if counted.size else 0.0
