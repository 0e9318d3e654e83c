"""Finds what the wrong elements of an output have in common, which often names the bug."""

import itertools
from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from mkb.tasks.elements import Array, element_of, left_unwritten

Mask = npt.NDArray[np.bool_]
Matches = Callable[[Array, Array], bool]


def find_pattern(got: Array, want: Array, wrong: Mask, matches: Matches) -> str | None:
    with np.errstate(all="ignore"):
        found = [_transposition(got, want, matches) or _where(wrong), _values(got[wrong], want[wrong])]
    return "; ".join(filter(None, found)) or None


def _transposition(got: Array, want: Array, matches: Matches) -> str | None:
    long_axes = [axis for axis, extent in enumerate(want.shape) if extent > 1]
    for first, second in itertools.combinations(long_axes, 2):
        swapped = np.swapaxes(want, first, second)
        # Compare a few elements first, since copying the whole output is slow.
        if matches(got.flat[:64], swapped.flat[:64]) and matches(got, swapped.reshape(want.shape)):
            return f"the values are right, but laid out with axes {first} and {second} transposed"
    return None


def _where(wrong: Mask) -> str | None:
    if wrong.all():
        return "every element is wrong"
    places = np.flatnonzero(wrong)
    tail = wrong.size - places[0]
    if tail <= 64 and tail < wrong.size / 2:
        return f"only the tail is wrong: the last {tail} of {wrong.size:,} elements"
    limits = []
    for axis, extent in enumerate(wrong.shape):
        hit = np.flatnonzero(wrong.any(axis=tuple(other for other in range(wrong.ndim) if other != axis)))
        # With few wrong elements, some indices are spared by chance alone.
        if hit.size < extent and extent * (1 - 1 / extent) ** places.size < 0.05:
            limits.append(f"on axis {axis} (of {extent}), only {_indices(hit, extent)}")
    return "; ".join(limits) or _borders(wrong)


def _indices(hit: npt.NDArray[np.intp], extent: int) -> str:
    if hit[-1] - hit[0] + 1 != hit.size:
        return f"indices {', '.join(map(str, hit[:8]))}{' and more' * (hit.size > 8)} are wrong"
    span = f"index {hit[0]} is" if hit.size == 1 else f"indices {hit[0]} to {hit[-1]} are"
    return f"{span} wrong" + (" (the tail of that axis)" if hit[-1] == extent - 1 and hit.size < extent / 2 else "")


def _borders(wrong: Mask) -> str | None:
    if wrong.ndim < 3:
        return None
    for width in range(1, 4):
        inner = wrong[..., width:-width, width:-width]
        if inner.size > wrong.size / 4 and not inner.any() and np.count_nonzero(wrong) > 16:
            return f"only a border of {width} in the last two axes is wrong, where padding matters"
    return None


def _values(got: Array, want: Array) -> str | None:
    if left_unwritten(got).all():
        return "the wrong elements were never written"
    if np.isnan(got).all():
        return (
            "the wrong values are all NaN, as from inf - inf, inf / inf, 0 / 0, or reading the output before writing it"
        )
    if np.isinf(got).all():
        return "the wrong values are all infinite, as from an overflow"
    if (got == 0).all():
        return "the wrong values are all zero"
    error = got.astype(np.float64) - want
    for name, relation in (("too large by", error), ("the right ones times", got / want.astype(np.float64))):
        low, middle, high = np.percentile(relation, [5, 50, 95])
        if (
            got.size >= 8
            and np.isfinite(middle)
            and high - low <= 1e-3 * abs(middle)
            and (relation is error or abs(middle - 1) > 0.01)
        ):
            return f"the wrong values are {name} {middle:.6g}"
    if element_of(want).is_float and np.abs(error).max() <= 0.01 * np.abs(want).max():
        return "the errors are small, as from an approximation or a sum that is not precise enough"
    return None
