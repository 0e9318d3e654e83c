"""The outline of a .mnn file, read from its FlatBuffers tables, since MNN's own dump spells out every weight."""

import struct
from dataclasses import dataclass

from mkb.errors import MkbError

# The places of fields in the tables of MNN's schema, which never move.
_NET_OPS, _NET_TENSOR_NAMES = 3, 7
_OP_INPUTS, _OP_PARAMETERS, _OP_NAME, _OP_OUTPUTS, _OP_TYPE = 0, 2, 3, 4, 5
_INPUT_DIMS, _INPUT_DTYPE = 0, 1
_INPUT_OP, _FLOAT = 34, 1


@dataclass(frozen=True)
class Op:
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class Input:
    name: str
    dims: tuple[int, ...]  # Below 1 where a size is left open.
    is_float: bool


@dataclass(frozen=True)
class Outline:
    ops: tuple[Op, ...]  # Each after those that it reads from.
    inputs: tuple[Input, ...]


def read_outline(model: bytes) -> Outline:
    try:
        net = _Table(model, _follow(model, 0))
        names = [_text(model, at) for at in net.objects(_NET_TENSOR_NAMES)]
        ops, inputs = [], []
        for op in (_Table(model, at) for at in net.objects(_NET_OPS)):
            reads, writes = (
                tuple(names[at] for at in op.integers(side) if at >= 0) for side in (_OP_INPUTS, _OP_OUTPUTS)
            )
            ops.append(Op(op.text(_OP_NAME), reads, writes))
            if op.integer(_OP_TYPE, 0) == _INPUT_OP:
                given = _Table(model, _follow(model, op.place(_OP_PARAMETERS)))
                inputs.append(
                    Input(writes[0], given.integers(_INPUT_DIMS), given.integer(_INPUT_DTYPE, _FLOAT) == _FLOAT)
                )
    except (struct.error, IndexError):
        inputs = []
    if not inputs:
        raise MkbError("bad_model", "not an MNN model, or not all of one; convert or download it again")
    return Outline(tuple(ops), tuple(inputs))


@dataclass(frozen=True)
class _Table:
    data: bytes
    start: int

    def place(self, field: int) -> int:
        """0 where the field is left out."""
        vtable = self.start - _number("i", self.data, self.start)
        entry = 4 + 2 * field
        offset = _number("H", self.data, vtable + entry) if entry < _number("H", self.data, vtable) else 0
        return offset and self.start + offset

    def integer(self, field: int, default: int) -> int:
        return _number("i", self.data, at) if (at := self.place(field)) else default

    def text(self, field: int) -> str:
        return _text(self.data, _follow(self.data, at)) if (at := self.place(field)) else ""

    def integers(self, field: int) -> tuple[int, ...]:
        return tuple(_number("i", self.data, at) for at in self._elements(field))

    def objects(self, field: int) -> list[int]:
        return [_follow(self.data, at) for at in self._elements(field)]

    def _elements(self, field: int) -> range:
        if not (at := self.place(field)):
            return range(0)
        first = _follow(self.data, at) + 4
        end = first + 4 * _number("I", self.data, first - 4)
        if end > len(self.data):
            raise IndexError(end)
        return range(first, end, 4)


def _number(code: str, data: bytes, at: int) -> int:
    return int(struct.unpack_from(f"<{code}", data, at)[0])


def _follow(data: bytes, at: int) -> int:
    return at + _number("I", data, at)


def _text(data: bytes, at: int) -> str:
    return data[at + 4 : at + 4 + _number("I", data, at)].decode(errors="replace")
