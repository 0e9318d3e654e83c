"""Reads the graph of a .mnn file, and writes it again with other operators, without touching its weights.

MNN's own dump would spell out every weight, and round it.
"""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import flatbuffers
from flatbuffers import number_types
from flatbuffers.table import Table

from mkb.engines.engine import Input, Op, Outline
from mkb.engines.mnn import tables
from mkb.errors import MkbError
from mkb.tasks.elements import DType

# The places of fields in the tables of MNN's schema, which never move.
_NET_DESCRIBED, _NET_OPS, _NET_OUTPUT_NAMES, _NET_SOURCE, _NET_TENSOR_NAMES = 1, 3, 4, 6, 7
_NET_OBJECTS = (0, 1, 2, 3, 4, 7, 10, 11)
_OP_INPUTS, _OP_PARAMETERS_TYPE, _OP_PARAMETERS, _OP_NAME, _OP_OUTPUTS, _OP_TYPE, _OP_FORMAT = range(7)
_CONV_COMMON, _CONV_WEIGHTS, _CONV_BIAS, _CONV_QUANTIZED = range(4)
_INPUT_DIMS, _INPUT_DTYPE = 0, 1
_CONVERT_SOURCE, _CONVERT_DESTINATION = 0, 1
_FLOAT, _NCHW, _NC4HW4 = 1, 0, 2
_DTYPES: dict[int, DType] = {_FLOAT: "float32", 2: "float32", 4: "uint8", 6: "int8"}  # MNN holds doubles as floats.


class OpType(IntEnum):
    CONVOLUTION = 12
    CONVOLUTION_DEPTHWISE = 13
    INPUT = 34
    RANK = 66
    RESHAPE = 73
    SHAPE = 80
    SIZE = 82
    SQUEEZE = 90
    UNSQUEEZE = 107
    CONVERT_TENSOR = 129
    EXTRA = 512


@dataclass(frozen=True)
class StoredOp(Op):
    type: int
    position: int  # The offset of the operator's table in the file.
    packs: bool = False  # Whether it converts a row-major tensor to NC4HW4.
    unpacks: bool = False


@dataclass(frozen=True)
class StoredOutline(Outline):
    ops: tuple[StoredOp, ...]
    tensors: tuple[str, ...]


def read_outline(model: bytes) -> StoredOutline:
    try:
        net = _root(model)
        names = tuple(_text(net, at) for at in _elements(net, _NET_TENSOR_NAMES))
        stored = [Table(model, net.Indirect(at)) for at in _elements(net, _NET_OPS)]
        ops = tuple(_read_op(table, names) for table in stored)
        inputs = tuple(
            _read_input(op.outputs[0], _parameters(table))
            for op, table in zip(ops, stored, strict=True)
            if op.type == OpType.INPUT
        )
    except (struct.error, IndexError, TypeError):  # flatbuffers raises TypeError for an offset out of range.
        inputs = ()
    if not inputs:
        raise MkbError("bad_model", "not an MNN model, or not all of one; convert or download it again")
    return StoredOutline(ops, inputs, names)


def rewired(
    model: bytes,
    packed_inputs: Sequence[Input],
    ops: Sequence[StoredOp],
    tensors: Sequence[str],
    outputs: Sequence[str],
) -> bytes:
    """Returns the model with only `ops`, behind new inputs in NC4HW4. `tensors` names every tensor anew, in order."""
    builder, start = _builder_around(model)
    inputs = [tables.write(builder, _packed_input(each, tensors.index(each.name))) for each in packed_inputs]
    objects = {_NET_OPS: tables.write_offsets(builder, [*inputs, *(start - op.position for op in ops)])}
    for field, names in ((_NET_TENSOR_NAMES, tensors), (_NET_OUTPUT_NAMES, outputs)):
        objects[field] = tables.write(builder, names)
    return _finished(builder, start, _root(model), objects)


def floats_of(model: bytes, convolution: StoredOp) -> tuple[bytes, bytes]:
    """Returns a convolution's weights and its bias. Either is empty if it is not stored as floats."""
    parameters = _parameters(Table(model, convolution.position))
    weights, bias = (_elements(parameters, field) for field in (_CONV_WEIGHTS, _CONV_BIAS))
    return model[weights.start : weights.stop], model[bias.start : bias.stop]


def with_weights(model: bytes, coded: Mapping[int, tables.Table], described: Sequence[tables.Table]) -> bytes:
    """Returns the model with quantized weights for the convolutions at some positions. The floats stay in the file."""
    (builder, start), net = _builder_around(model), _root(model)

    def written(op: Table) -> int:
        if op.Pos not in coded:
            return int(start - op.Pos)
        old = _objects(start, _parameters(op), (_CONV_COMMON, _CONV_BIAS))
        parameters = _table(builder, old | {_CONV_QUANTIZED: tables.write(builder, coded[op.Pos])})
        objects = _objects(start, op, (_OP_INPUTS, _OP_NAME, _OP_OUTPUTS)) | {_OP_PARAMETERS: parameters}
        small = {field: _byte(op, field) for field in (_OP_PARAMETERS_TYPE, _OP_FORMAT) if _place(op, field)}
        return _table(builder, objects, small, {_OP_TYPE: _integer(op, _OP_TYPE, 0)})

    ops = tables.write_offsets(builder, [written(Table(model, net.Indirect(at))) for at in _elements(net, _NET_OPS)])
    return _finished(builder, start, net, {_NET_OPS: ops, _NET_DESCRIBED: tables.write(builder, described)})


def _builder_around(model: bytes) -> tuple[flatbuffers.Builder, int]:
    """Returns a builder that holds a model, and the offset of the model's first byte.

    Offsets only point forwards, so the old file goes at the end, whole, and new tables before it refer into it.
    """
    builder = flatbuffers.Builder(len(model) + 4096)
    builder.Prep(16, len(model))
    return builder, builder.CreateByteVector(model) - 4


def _objects(start: int, table: Table, fields: Sequence[int]) -> dict[int, int]:
    return {field: start - table.Indirect(at) for field in fields if (at := _place(table, field))}


def _table(
    builder: flatbuffers.Builder,
    objects: Mapping[int, int],
    small: Mapping[int, int] = {},
    integers: Mapping[int, int] = {},
) -> int:
    """Writes a table whose fields are offsets, single bytes and integers."""
    builder.StartObject(1 + max(*objects, *small, *integers))
    for fields, prepend in (
        (objects, builder.PrependUOffsetTRelative),
        (integers, builder.PrependInt32),
        (small, builder.PrependInt8),
    ):
        for field, value in fields.items():
            prepend(value)
            builder.Slot(field)
    return int(builder.EndObject())


def _finished(builder: flatbuffers.Builder, start: int, net: Table, changed: Mapping[int, int]) -> bytes:
    objects = _objects(start, net, _NET_OBJECTS) | dict(changed)
    builder.Finish(_table(builder, objects, {_NET_SOURCE: _byte(net, _NET_SOURCE)}))
    return bytes(builder.Output())


def _read_op(table: Table, names: Sequence[str]) -> StoredOp:
    inputs, outputs = (
        tuple(names[index] for index in _integers(table, side) if index >= 0) for side in (_OP_INPUTS, _OP_OUTPUTS)
    )
    name = _text(table, at) if (at := _place(table, _OP_NAME)) else ""
    kind, formats = _integer(table, _OP_TYPE, 0), None
    if kind == OpType.CONVERT_TENSOR:
        formats = tuple(_byte(_parameters(table), field) for field in (_CONVERT_SOURCE, _CONVERT_DESTINATION))
    return StoredOp(name, inputs, outputs, kind, table.Pos, formats == (_NCHW, _NC4HW4), formats == (_NC4HW4, _NCHW))


def _read_input(name: str, table: Table) -> Input:
    return Input(name, _integers(table, _INPUT_DIMS), _DTYPES.get(_integer(table, _INPUT_DTYPE, _FLOAT), "int32"))


def _packed_input(tensor: Input, index: int) -> tables.Table:
    # Its type and layout are the schema's defaults: float and NC4HW4.
    parameters = tables.Table("Input", dims=tables.integers(*tensor.dims))
    return tables.op(tensor.name, OpType.INPUT, parameters, inputs=(), output=index)


def _root(model: bytes) -> Table:
    return Table(model, Table(model, 0).Indirect(0))


def _parameters(op: Table) -> Table:
    return Table(op.Bytes, op.Indirect(_place(op, _OP_PARAMETERS)))


def _slot(field: int) -> int:
    return 4 + 2 * field


def _place(table: Table, field: int) -> int:
    """Returns where a field is in the file, or 0 if it is left out."""
    offset = table.Offset(_slot(field))
    return int(offset and table.Pos + offset)


def _byte(table: Table, field: int) -> int:
    return int(table.GetSlot(_slot(field), 0, number_types.Int8Flags))


def _integer(table: Table, field: int, default: int) -> int:
    return int(table.GetSlot(_slot(field), default, number_types.Int32Flags))


def _integers(table: Table, field: int) -> tuple[int, ...]:
    return tuple(table.Get(number_types.Int32Flags, at) for at in _elements(table, field))


def _text(table: Table, at: int) -> str:
    return str(table.String(at), errors="replace")


def _elements(table: Table, field: int) -> range:
    """Returns the places of a vector's elements, which take four bytes each."""
    offset = table.Offset(_slot(field))
    first, count = (table.Vector(offset), table.VectorLen(offset)) if offset else (0, 0)
    if first + 4 * count > len(table.Bytes):
        raise IndexError(count)
    return range(first, first + 4 * count, 4)
