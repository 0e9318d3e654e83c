"""Stores a model of MNN's without the weights that the tuned file holds anyway.

MNN's file has most weights as they are, some transposed, some multiplied by a factor for each output channel, and
quantized ones in a coding of its own. native/mnn/regions/recipe.hpp does the same when the model is needed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from enum import IntEnum
from itertools import product

import numpy as np

from mkb.errors import Fault
from mkb.targets.wire import integers, sequence
from mkb.tasks.elements import Array

ALIGNMENT = 64

_FEWEST = 32  # A smaller array is cheaper to store again than to refer to.
_HEAD = 16
_CODING_BYTES = (0, 26, 266)  # What comes before the weights in a vector of bytes: see quantized.coded.


class Store:
    """The bytes of a tuned file so far. Equal contents are stored once."""

    def __init__(self, start: bytes) -> None:
        self.size = len(start)
        self.parts = [start]
        self._places: dict[bytes, int] = {}
        self._contents: dict[int, bytes] = {}

    def add(self, data: bytes, alignment: int = ALIGNMENT) -> int:
        """Returns where the data are in the file."""
        if data not in self._places or self._places[data] % alignment:
            padding = bytes(-self.size % alignment)
            self.parts += [padding, data]
            self._places[data] = self.size + len(padding)
            self.size += len(padding) + len(data)
        if data:
            self._contents[self._places[data]] = data
        return self._places[data]

    def at(self, place: int) -> bytes:
        return self._contents[place]


class Change(IntEnum):
    """What is done to each element."""

    NONE = 0
    FLUSH = 1  # A subnormal float becomes zero.
    FLIP_SIGN = 2  # Of a byte.
    SWAP_HALVES = 3  # Of a byte.

    def applied_to(self, bits: Array) -> Array:
        if self == Change.FLUSH:
            return without_subnormals(bits.view(np.float32))
        if self == Change.NONE:
            return bits
        return np.asarray(bits ^ 128 if self == Change.FLIP_SIGN else bits << 4 | bits >> 4)


@dataclass(frozen=True)
class Piece:
    """A run of a model's bytes, as they are made from a matrix in the file."""

    place: int
    rows: int
    columns: int
    element_bytes: int = 1
    transposed: bool = False
    change: Change = Change.NONE
    factors: int = 0  # The place of a float for each row, if the rows are multiplied before they are flushed.

    def made_from(self, store: Store, most: int | None = None) -> bytes:
        """Returns the piece's bytes, or those of its first elements."""
        matrix = np.frombuffer(store.at(self.place), f"u{self.element_bytes}").reshape(self.rows, self.columns)
        if self.factors:
            matrix = matrix.view(np.float32) * np.frombuffer(store.at(self.factors), np.float32)[:, None]
        if self.transposed:
            matrix = matrix.T
        return self.change.applied_to(matrix.flat[:most] if most else matrix).tobytes()

    def encode(self) -> bytes:
        return integers(*astuple(self))


def without_subnormals(values: Array) -> Array:
    """Returns floats as the converter leaves the weights of a convolution or a product."""
    return np.where(np.abs(values) < np.finfo(np.float32).tiny, np.float32(0), values)


def recipe_for(model: bytes, weights: Sequence[tuple[int, Array]], store: Store) -> bytes:
    """Returns the recipe of a model, and stores what it needs besides `weights`, which are given with their places."""
    pieces, done = [], 0

    def keep_until(end: int) -> None:
        if end > done:
            pieces.append(Piece(store.add(model[done:end], 1), 1, end - done))

    matrices = _Matrices(weights)
    for vector, length in _vectors(model, matrices.lengths):
        if vector >= done and (found := matrices.source_of(model, vector, length, store)):
            start, piece = found
            keep_until(start)
            pieces.append(piece)
            done = start + piece.rows * piece.columns * piece.element_bytes
    keep_until(len(model))
    _verify(model, pieces, store)
    return sequence(piece.encode() for piece in pieces)


def _verify(model: bytes, pieces: Sequence[Piece], store: Store) -> None:
    done = 0
    for piece in pieces:
        made = piece.made_from(store)
        if not model.startswith(made, done):
            break
        done += len(made)
    if done != len(model):
        raise Fault("export_failed", f"the tuned model would not give MNN's own model back, from byte {done} on")


def _vectors(model: bytes, sizes: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yields the start and length of all that looks like a vector of one of the sizes, which follows its length."""
    words = np.frombuffer(model, np.uint32, len(model) // 4)
    places = np.flatnonzero((words >= _FEWEST) & (words <= max(sizes, default=0)))
    for place in places[np.isin(words[places], sizes)].tolist():
        yield 4 * place + 4, int(words[place])


class _Matrices:
    """The weights, each as a matrix with a row for each index of its first long axis."""

    def __init__(self, weights: Sequence[tuple[int, Array]]) -> None:
        self._by_length: dict[int, list[tuple[int, Array]]] = defaultdict(list)  # Of the vector that would hold it.
        for place, values in (each for each in weights if each[1].size >= _FEWEST):
            for before in _CODING_BYTES if values.itemsize == 1 else (0,):
                self._by_length[before + values.size].append((place, values.reshape(len(values.squeeze()), -1)))
        self.lengths = list(self._by_length)

    def source_of(self, model: bytes, vector: int, length: int, store: Store) -> tuple[int, Piece] | None:
        """Returns the piece that gives the end of one of the model's vectors, and where in the model it starts."""
        candidates = self._by_length[length]
        for place, matrix in candidates:
            start, size = vector + length - matrix.size, matrix.itemsize
            changes = (Change.NONE, Change.FLUSH) if size == 4 else (Change.NONE, Change.FLIP_SIGN, Change.SWAP_HALVES)
            for transposed, change in product((False, True), changes):
                piece = Piece(place, len(matrix), matrix.shape[1], size, transposed, change)
                if all(model.startswith(piece.made_from(store, most), start) for most in (_HEAD, None)):
                    return start, piece
        for place, matrix in candidates:
            if matrix.dtype == np.float32 and matrix.shape[1] > 2 and vector + matrix.nbytes <= len(model):
                wanted = np.frombuffer(model, np.float32, length, vector).reshape(matrix.shape)
                if _factors(matrix[:1], wanted[:1]) is not None and (factors := _factors(matrix, wanted)) is not None:
                    rows, columns = matrix.shape
                    return vector, Piece(place, rows, columns, 4, False, Change.FLUSH, store.add(factors.tobytes(), 4))
        return None


def _factors(matrix: Array, wanted: Array) -> Array | None:
    """Returns the factors that make each row into the wanted row, to the last bit, if there are any."""
    rows, largest = np.arange(len(matrix)), np.abs(matrix).argmax(axis=1)
    with np.errstate(all="ignore"):
        quotients = np.nan_to_num(wanted[rows, largest] / matrix[rows, largest])
        factors, found = quotients.copy(), np.zeros(len(matrix), bool)
        for step in (0, -1, 1):  # The quotient may be rounded to the factor's neighbour.
            tried = (quotients.view(np.int32) + step).view(np.float32)
            right = (without_subnormals(matrix * tried[:, None]).view(np.uint32) == wanted.view(np.uint32)).all(axis=1)
            factors[right] = tried[right]
            found |= right
    return factors if found.all() else None
