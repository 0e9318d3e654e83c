"""The draws that a kernel's author is not shown, derived from a task's stated values and an evaluation's seed."""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt

from mkb.tasks.elements import Array
from mkb.tasks.inputs import FLOAT_LEVELS, PIECE, Draw, Mixture, Variation, grid, inputs_for, keys
from mkb.tasks.task import Case, Distribution, Task, Variable
from mkb.tasks.traits import Traits, traits_of

_Piece = tuple[float, float, int, int]

_RAMP_PIECES, _CLUSTERS = 256, 24
_STRAY_COPIES, _NEAR_STRAYS = 4, 8
_OUTLIER = 4  # A multiple of the range's end. Much more would raise the rounding errors, and not the tolerance.
_FEW_LEVELS = 16  # On a grid with fewer levels, a part of the range is close to a constant.
# Exponentials overflow between these magnitudes, and rounding decides exactly where.
_OVERFLOW_ZONE = (80, 128)


@dataclass(frozen=True)
class HiddenDraw:
    """The inputs of one hidden call. An input without a variation takes its ordinary values."""

    draw: Draw
    kind: str  # The values, in words.
    beyond: bool  # Whether the values leave the stated ranges, and so decide `general` and not the verdict.
    variations: Mapping[str, Variation]
    # The inputs whose rounding errors can add up. The draw counts only if its answer is insensitive to such errors.
    accumulated: tuple[str, ...]

    def inputs(self, case: Case) -> dict[str, Array]:
        return inputs_for(case, Draw(self.draw.key), self.variations)


def hidden_draws(task: Task, seed: int | str) -> list[HiddenDraw]:
    """Returns the hidden draws at the task's own shape. They are numbered after its sets of edge values."""
    case, traits = task.case, traits_of(task.operator, task.case)
    kinds = _WHERE_ROUNDING_ADDS_UP if traits.accumulates else _WHERE_EXACT
    found: list[HiddenDraw] = []
    for (kind, beyond, vary), key in zip(kinds, keys(seed, "hidden", len(kinds)), strict=True):
        inputs = [_Input(case, tensor, traits, key) for tensor in dict.fromkeys(case.variables) if tensor.size]
        variations = {each.tensor.name: made for each in inputs if each.may_vary and (made := vary(each))}
        accumulated = tuple(each.tensor.name for each in inputs if traits.accumulates and each.is_float and each.data)
        if variations:
            draw = Draw(key, case.edge_count + 1 + len(found))
            found.append(HiddenDraw(draw, kind, beyond, variations, accumulated))
    return found


class _Input:
    """The variations of one input. Each method returns None where its kind of values does not suit the input."""

    def __init__(self, case: Case, tensor: Variable, traits: Traits, key: int) -> None:
        self.tensor, self.is_float = tensor, tensor.is_float
        positions = {position for position, other in enumerate(case.inputs) if other == tensor}
        self.data = traits.data is None or positions <= set(traits.data)
        self._largest = tensor.element.limits[1]
        self._traits, self._stated, self._grid = traits, tensor.ordinary, grid(tensor, tensor.ordinary)
        self._random = random.Random(f"{key}/{tensor.name}").random  # The only method that is stable across Pythons.
        # An input that only lists values has no range, so its levels are those values.
        self._listed = np.sort(self._grid.specials) if self._stated.share == 1 else None
        self._on_grid = not self.is_float or (bool(self._stated.step) and (traits.keeps_step or not self.data))
        self._divides = not self.is_float and traits.divisor in positions
        self._sums_integers = traits.accumulates and not (
            self.is_float or case.results[0].is_float or traits.any_integer
        )
        self.may_vary = not (self._divides and self._stated.low <= 0 and self._stated.high >= -1)

    def low_part(self) -> Variation | None:
        return self._mixed([self._part(0, self._between(0.05, 0.3))])

    def high_part_falling(self) -> Variation | None:
        return self._mixed(self._ramp(self._between(0.7, 0.95), 1), period=self.tensor.size, falling=True)

    def rising(self) -> Variation | None:
        line = next((extent for extent in reversed(self.tensor.shape) if extent > 1), 1)
        return self._mixed(self._ramp(0, 1), period=line)

    def clusters(self) -> Variation | None:
        marks = [0.0, 1.0, *([self._zero] if 0 < self._zero < 1 else [])]
        centres = [*marks, *marks, *(self._random() for _ in range(_CLUSTERS))]
        widths = (10 ** self._between(-7, -2) for _ in centres)
        pieces = [self._part(centre - width, centre + width) for centre, width in zip(centres, widths, strict=True)]
        return self._mixed(pieces + [self._part(mark, mark) for mark in marks], run=self._run())

    def low_half(self) -> Variation | None:
        return self._broad([(0, 0.5)])

    def high_half(self) -> Variation | None:
        return self._broad([(0.5, 1)])

    def patches(self) -> Variation | None:
        """Returns patches of values with different spreads, each shrunk towards zero if the range holds zero.

        Shrinking towards zero keeps the mean in proportion to the spread, on which a variance's accuracy depends.
        """
        zero = self._zero
        scaled = [(zero - zero * scale, zero + (1 - zero) * scale) for scale in (1, 0.5, 0.25)]
        return self._broad(scaled if 0 <= zero <= 1 else [(0, 1), (0, 0.5), (0.5, 1)], run=self._run())

    def near_ends(self) -> Variation | None:
        """Returns a few stray values near the ends of the range.

        They are too few for a glance at the input to find, and closer together than any step.
        """
        if self._on_grid or self._listed is not None:
            return None
        stated, spec = self._stated, self._grid
        gap = min(stated.step or math.inf, (stated.high - stated.low) / 4096)
        offsets = [gap * self._between(0.1, 0.9) for _ in range(_NEAR_STRAYS)]
        values = np.array(
            [end for offset in offsets for end in (stated.low + offset, stated.high - offset)], np.float32
        )
        if spec.distinct:
            nearest = np.float32(spec.low) + np.round((values - spec.low) / spec.step) * np.float32(spec.step)
            values = np.unique(values[values != nearest])
        return self._strays(values.tolist(), copies=1)

    def stray_edges(self) -> Variation | None:
        values = [value for edge in self.tensor.edges for value in self._extremes(edge)]
        if self._traits.keeps_sign and self.data and self._stated.low >= 0:
            values = [value for value in values if math.copysign(1, value) > 0]
        return None if self._divides else self._strays(self._untied(values))

    def wide(self) -> Variation | None:
        if not self.data or self.tensor.dtype == "bool" or self._divides:
            return None
        if not self.is_float:
            bands = [(0.0, 0.0, first, 2**bits) for bits in range(31) for first in (2**bits, 1 - 2 ** (bits + 1))]
            return self._mixed(bands) if self._traits.any_integer and self.tensor.element.bytes == 4 else None
        reach, (below, above) = min(self._traits.reach, self._largest), _OVERFLOW_ZONE
        spans = [(1 / reach, 1 / 16), (1 / 16, below), (1 / 16, below), (above, min(reach, 1e5)), (above, reach)]
        magnitudes = [pair for span in spans for pair in itertools.pairwise(np.geomspace(*span, 25).tolist())]
        pieces = [_interval(low, high) for low, high in magnitudes]
        if not (self._traits.keeps_sign and self._stated.low >= 0):
            pieces += [_interval(-high, -low) for low, high in magnitudes]
        return self._mixed(pieces)

    def outliers(self) -> Variation | None:
        if not (self.data and self.is_float and self._traits.outliers):
            return None
        ends = [value for value in self._extremes(self._stated) if abs(value) < min(1e30, self._largest / _OUTLIER)]
        farthest = {min([0, *ends]), max([0, *ends])} - {0}
        least = self._traits.least_outlier
        return self._strays([math.copysign(max(_OUTLIER * abs(end), least), end) for end in sorted(farthest)])

    def non_finite(self) -> Variation | None:
        return self._strays(self._traits.non_finite) if self.data and self.is_float else None

    @property
    def _zero(self) -> float:
        """The position of zero, as a share of the range."""
        width = self._stated.high - self._stated.low
        return -self._stated.low / width if width else 0

    def _between(self, low: float, high: float) -> float:
        return low + (high - low) * self._random()

    def _run(self) -> int:
        """Returns a random length for a patch, short enough that the tensor holds many patches."""
        return max(1, round(min(self.tensor.size / 64, 4096) ** self._between(0.3, 1)))

    def _ramp(self, start: float, end: float) -> list[_Piece]:
        return [self._part(*pair) for pair in itertools.pairwise(np.linspace(start, end, _RAMP_PIECES + 1).tolist())]

    def _part(self, start: float, end: float) -> _Piece:
        """Returns the part of the range between two shares of it."""
        start, end = max(start, 0), min(end, 1)
        if self._listed is not None:
            return self._point(
                self._listed[min(int(self._between(start, end) * self._listed.size), self._listed.size - 1)]
            )
        if self._on_grid:
            levels = self._grid.levels
            first = min(int(start * levels), levels - 1)
            count = max(math.ceil(end * levels) - first, 1)
            if self.is_float:
                return self._grid.low, self._grid.step, first, count
            return 0, 0, int(self._grid.low) + first, count
        low, high = self._stated.low, self._stated.high
        return _interval(*(low * (1 - share) + high * share if share != self._zero else 0 for share in (start, end)))

    def _point(self, value: float) -> _Piece:
        return (value, -0.0, 0, 1) if self.is_float else (0, 0, int(value), 1)  # Adding -0.0 changes no float.

    def _broad(self, parts: Sequence[tuple[float, float]], run: int = 1) -> Variation | None:
        coarse = self.is_float and self._on_grid and self._grid.levels < _FEW_LEVELS
        if coarse or self._listed is not None or self._sums_integers:
            return None
        return self._mixed([self._part(*part) for part in parts], run=run)

    def _mixed(self, pieces: list[_Piece], *, run: int = 1, period: int = 0, falling: bool = False) -> Variation:
        mixture = Mixture(np.array(pieces, PIECE), run, period)
        if self._grid.distinct:
            mixture = replace(mixture, pieces=self._different_points(mixture))
        if falling:
            mixture = replace(mixture, pieces=mixture.pieces[::-1])
        return Variation(mixture, with_listed=self._listed is None)

    def _different_points(self, mixture: Mixture) -> npt.NDArray[np.void]:
        """Returns enough distinct values for a line, in order: the mixture's, plus ordinary values if needed."""
        spec, storage = self._grid, self.tensor.element.drawn_as
        drawn = Mixture(mixture.pieces).values(2 * spec.distinct, storage, int(self._random() * 2**53))
        values = np.unique(drawn)
        if values.size < spec.distinct:
            ordinary = storage(spec.low) + np.arange(spec.distinct).astype(storage) * storage(spec.step)
            values = np.union1d(values, ordinary)
        points = np.zeros(values.size, PIECE)
        points["low" if self.is_float else "first"], points["levels"] = values, 1
        return points

    def _extremes(self, distribution: Distribution) -> list[float]:
        """Returns the listed values and the ends of the range."""
        if distribution.share == 1:
            return list(distribution.values)
        spec = grid(self.tensor, distribution)
        last = spec.low + (spec.levels - 1) * spec.step if distribution.step else distribution.high
        return [*distribution.values, distribution.low, last]

    def _untied(self, values: Iterable[float]) -> list[float]:
        """Returns each value once. If no value may repeat, leaves out values that an ordinary value could equal."""
        different = list({repr(float(value)): value for value in values}.values())
        if not self._grid.distinct:
            return different
        # The index -1 is another name for the last place.
        return [value for value in different if self.is_float and not self._stated.low <= value <= self._stated.high]

    def _strays(self, values: Sequence[float], copies: int = _STRAY_COPIES) -> Variation | None:
        """Returns a variation that puts `values` at random places among the ordinary values.

        Boxes get no strays, since a box's corners are drawn from one set only.
        """
        if not values or self._stated.boxes:
            return None
        once = self._traits.accumulates or self._grid.distinct  # Two strays in one sum could cancel.
        chosen = sorted([*values] * (1 if once else copies), key=lambda _: self._random())
        size = self.tensor.size
        return Variation(strays={int(self._random() * size): value for value in chosen[: max(size // 4, 1)]})


def _interval(low: float, high: float) -> _Piece:
    """Returns a piece of floats that rounding cannot take past `high`."""
    low, high = float(np.float32(low)), float(np.float32(high))
    return low, (high - low) / FLOAT_LEVELS * (1 - 2**-20), 0, FLOAT_LEVELS


_Kind = tuple[str, bool, Callable[[_Input], Variation | None]]

_STRAY_EDGES: _Kind = ("ordinary values with a few of the edge values among them", False, _Input.stray_edges)
_NON_FINITE: _Kind = ("ordinary values with a few infinities or NaNs among them", True, _Input.non_finite)
_WHERE_EXACT: Sequence[_Kind] = (
    ("values from the low end of the stated range", False, _Input.low_part),
    ("falling values from the high end of the stated range", False, _Input.high_part_falling),
    ("values that rise through the stated range", False, _Input.rising),
    ("values in tight clusters inside the stated range", False, _Input.clusters),
    ("ordinary values with a few close together near the ends of the stated range", False, _Input.near_ends),
    _STRAY_EDGES,
    ("values of all magnitudes, beyond the stated range", True, _Input.wide),
    _NON_FINITE,
)
_WHERE_ROUNDING_ADDS_UP: Sequence[_Kind] = (
    ("values from the lower half of the stated range", False, _Input.low_half),
    ("values from the upper half of the stated range", False, _Input.high_half),
    ("patches of values with different spreads inside the stated range", False, _Input.patches),
    _STRAY_EDGES,
    ("ordinary values with a few beyond the stated range among them", True, _Input.outliers),
    _NON_FINITE,
)
KINDS = tuple(dict.fromkeys(kind for kind, _, _ in (*_WHERE_EXACT, *_WHERE_ROUNDING_ADDS_UP)))
