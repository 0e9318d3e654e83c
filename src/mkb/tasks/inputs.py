"""Draws input values from a seed. native/supervisor/inputs.hpp computes the same bits on the target."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import numpy.typing as npt

from mkb.tasks.elements import Array
from mkb.tasks.task import Case, Distribution, Tensor

FLOAT_LEVELS = 1 << 24  # Each level is exact as a float32.
# A piece of a mixture: `levels` integers from `first` on, or for floats, `low` plus each such integer times `step`.
PIECE = np.dtype([("low", "<f4"), ("step", "<f4"), ("first", "<i4"), ("levels", "<u4")])


@dataclass(frozen=True)
class Draw:
    """The key and the set of values that determine the inputs of one call."""

    key: int
    edge: int = 0  # 0 for ordinary values, then the sets of edge values, then the hidden draws.


@dataclass(frozen=True)
class Grid:
    """A distribution in the form in which both generators, Python's and C++'s, compute it."""

    levels: int
    low: float
    step: float
    special_odds: int
    specials: Array
    distinct: int  # The length of a line in which no level repeats, or 0 if levels may repeat.
    distinct_stride: int


@dataclass(frozen=True)
class Mixture:
    """A replacement for a distribution's range. Each element is drawn uniformly from one of the pieces.

    Where no value may repeat along an axis, each piece is one value, and any period sorts the lines.
    """

    pieces: npt.NDArray[np.void]
    run: int = 1  # How many neighbouring elements share a piece that is chosen at random.
    period: int = 0  # If not 0, every `period` elements go through the pieces in order instead.

    def values(self, size: int, storage: type[np.float32 | np.int32], key: int) -> Array:
        count = len(self.pieces)
        if count == 1:
            chosen = np.zeros(1, np.intp)
        elif self.period:
            chosen = np.tile(np.arange(self.period) * count // self.period, size // self.period)
        else:
            chosen = (
                _below(_bits(-(-size // self.run), _subkey(key, -2)), count).astype(np.intp).repeat(self.run)[:size]
            )
        levels = self.pieces["levels"]
        bound = int(levels[0]) if (levels == levels[0]).all() else levels[chosen]
        return self.at(chosen, _below(_bits(size, key), bound).view(np.int32), storage)

    def at(self, chosen: npt.NDArray[np.intp], level: npt.ArrayLike, storage: type[np.float32 | np.int32]) -> Array:
        """Returns the value at each given level of each chosen piece."""
        number = np.asarray(self.pieces["first"][chosen] + level, storage)
        if storage is np.float32:
            number = self.pieces["low"][chosen] + number * self.pieces["step"][chosen]
        return number


@dataclass(frozen=True)
class Variation:
    """The way in which a hidden draw departs from an input's ordinary values."""

    mixture: Mixture | None = None
    with_listed: bool = True  # Whether the distribution's listed values keep their share.
    strays: Mapping[int, float] = field(default_factory=dict)  # Single values, by their place in the flat tensor.


def keys(seed: int | str, purpose: str, count: int) -> list[int]:
    """Returns `count` signed 64-bit keys for a seed and a purpose. No key reveals anything about another."""
    stream = hashlib.shake_256(f"{seed}/{purpose}".encode()).digest(8 * count)
    return [int(key) for key in np.frombuffer(stream, "<i8")]


def grid(tensor: Tensor, distribution: Distribution) -> Grid:
    width = distribution.high - distribution.low
    step = distribution.step if tensor.is_float else 1
    levels = math.floor(width / step + 1e-9) + 1 if step else FLOAT_LEVELS
    specials: Array = np.array(distribution.values, tensor.element.drawn_as)
    axis = distribution.distinct_along
    line = (0, 0) if axis is None or not tensor.size else (tensor.shape[axis], math.prod(tensor.shape[axis + 1 :]))
    return Grid(levels, distribution.low, step or width / levels, round(distribution.share * 2**32), specials, *line)


def sample(tensor: Tensor, distribution: Distribution, key: int, variation: Variation | None = None) -> Array:
    spec, variation = grid(tensor, distribution), variation or Variation()
    values = _mixed(tensor, spec, variation.mixture, key) if variation.mixture else _uniform(tensor, spec, key)
    if spec.specials.size and variation.with_listed:
        special = _bits(tensor.size, _subkey(key, 0)).astype(np.int64) < spec.special_odds
        values[special] = spec.specials[_below(_bits(tensor.size, _subkey(key, 1))[special], spec.specials.size)]
    values[list(variation.strays)] = list(variation.strays.values())
    if distribution.boxes:
        corners = values.reshape(-1, 2, 2)
        corners[:] = np.where(corners[:, :1] > corners[:, 1:], corners[:, ::-1], corners)
    with np.errstate(over="ignore"):
        return values.astype(tensor.storage, copy=False).reshape(tensor.shape)


def inputs_for(case: Case, draw: Draw, variations: Mapping[str, Variation] | None = None) -> dict[str, Array]:
    """Returns the values of the inputs that are not constant, by name. An input that is read twice is drawn once."""
    return {
        tensor.name: sample(
            tensor,
            tensor.distribution(draw.edge),
            _subkey(draw.key, 2 + 3 * case.inputs.index(tensor)),
            (variations or {}).get(tensor.name),
        )
        for tensor in case.variables
    }


def _uniform(tensor: Tensor, spec: Grid, key: int) -> Array:
    drawn = _distinct(spec, tensor.size, key) if spec.distinct else _below(_bits(tensor.size, key), spec.levels)
    level = drawn.astype(tensor.element.drawn_as)
    return tensor.element.drawn_as(spec.low) + level * tensor.element.drawn_as(spec.step)


def _mixed(tensor: Tensor, spec: Grid, mixture: Mixture, key: int) -> Array:
    if not spec.distinct:
        return mixture.values(tensor.size, tensor.element.drawn_as, key)
    chosen = _distinct(replace(spec, levels=len(mixture.pieces)), tensor.size, key, in_order=bool(mixture.period))
    return mixture.at(chosen.astype(np.intp), 0, tensor.element.drawn_as)


def _distinct(spec: Grid, size: int, key: int, *, in_order: bool = False) -> npt.NDArray[np.uint32]:
    """Returns levels that do not repeat within a line.

    Each line draws a random number for every level, and takes the levels with the lowest numbers. No two of the numbers
    are equal.
    """
    lots = _bits(size // spec.distinct * spec.levels, key).reshape(-1, spec.distinct_stride, spec.levels)
    lines = np.argsort(lots)[..., : spec.distinct]
    return (np.sort(lines) if in_order else lines).swapaxes(1, 2).astype(np.uint32).ravel()


def _subkey(key: int, index: int) -> int:
    return key + (index + 1) * 0x9E3779B97F4A7C15


def _bits(count: int, key: int) -> npt.NDArray[np.uint32]:
    x = np.arange(count, dtype=np.uint32)
    x += np.uint32(key & 0xFFFFFFFF)
    x *= np.uint32(0x9E3779B1)
    x ^= x >> 16
    x ^= np.uint32(key >> 32 & 0xFFFFFFFF)
    x *= np.uint32(0x85EBCA6B)
    x ^= x >> 13
    x *= np.uint32(0xC2B2AE35)
    x ^= x >> 16
    return x


def _below(bits: npt.NDArray[np.uint32], bound: int | npt.NDArray[np.uint32]) -> npt.NDArray[np.uint32]:
    if (
        isinstance(bound, int) and bound == FLOAT_LEVELS
    ):  # The same result as below, without the time that 64 bits take.
        return (bits >> 8).astype(np.uint32, copy=False)
    return (bits.astype(np.uint64) * np.asarray(bound, np.uint64) >> np.uint64(32)).astype(np.uint32)
