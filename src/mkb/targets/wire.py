"""The encoding of the supervisor's messages. native/protocol/wire.hpp is the other end."""

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from mkb.errors import Fault

VERSION = 9

T = TypeVar("T")


def integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}q", *values)


def reals(*values: float) -> bytes:
    return struct.pack(f"<{len(values)}f", *values)


def blob(value: bytes | str) -> bytes:
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return integers(len(data)) + data


def sequence(items: Iterable[bytes]) -> bytes:
    encoded = list(items)
    return b"".join([integers(len(encoded)), *encoded])


def ranks_and_extents(shapes: Iterable[Sequence[int]]) -> list[int]:
    return [number for shape in shapes for number in (len(shape), *shape)]


class Reader:
    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)

    def integer(self) -> int:
        return int.from_bytes(self._take(8), "little", signed=True)

    def __bool__(self) -> bool:
        return bool(self._rest)

    def blob(self) -> bytes:
        return self._take(self.integer())

    def text(self) -> str:
        return self.blob().decode(errors="replace")

    def sequence(self, read: Callable[[], T]) -> tuple[T, ...]:
        return tuple(read() for _ in range(self.integer()))

    def _take(self, count: int) -> bytes:
        if not 0 <= count <= len(self._rest):
            raise Fault("bad_observation", "the supervisor's report is cut short or damaged")
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken.tobytes()
