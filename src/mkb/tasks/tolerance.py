"""Defines how far a float may be from the right answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from pydantic import Field

from mkb.frozen import Frozen
from mkb.tasks.elements import Array, element_of


class Tolerance(Frozen):
    """The error that a float output may have.

    A float passes when |got - want| <= relative * (|want| + s), where s is the typical size of its output.
    """

    relative: float = Field(default=1e-4, gt=0, le=1)

    def allowed(self, want: npt.NDArray[Any], scale: float) -> npt.NDArray[Any]:
        """Returns the most by which each element may be off. `scale` is the output's typical size."""
        # Scaled before the sum, which could overflow and so allow anything.
        return np.asarray(self.relative * np.abs(want) + self.relative * scale)


def worst_error(got: Array, want: Array) -> float:
    """Returns the least relative tolerance that `got` passes.

    The result is infinite where an integer differs, or a NaN or an infinity is out of place.
    """
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    if not element_of(want).is_float:
        return np.inf if differs.any() else 0.0
    wanted = want[differs].astype(np.float64)
    with np.errstate(all="ignore"):
        errors = np.abs(got[differs] - wanted) / Tolerance(relative=1).allowed(wanted, typical_size([want]))
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(initial=0))


def typical_size(wanted: Sequence[Array]) -> float:
    """Returns the median of the finite, non-zero magnitudes. A mean would let one huge value excuse the rest."""
    sizes = np.abs(np.concatenate([array.ravel() for array in wanted]).astype(np.float32, copy=False))
    # Widened, since the mean of the middle two can overflow, and an infinite size would allow anything.
    counted = sizes[np.isfinite(sizes) & (sizes > 0)].astype(np.float64)
    return float(np.median(counted, overwrite_input=True)) if counted.size else 0.0
