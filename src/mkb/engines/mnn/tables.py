"""Writes tables of MNN's schema in the FlatBuffers format."""

from collections.abc import Sequence
from typing import TypeAlias

import flatbuffers
import numpy as np

from mkb.tasks.elements import Array

# The leading fields of each table, in the schema's order, which never changes.
_FIELDS = {
    "Net": "bizCode extraTensorDescribe extraInfo oplists outputName preferForwardType sourceType tensorName",
    "TensorDescribe": "blob index name regions quantInfo",
    "TensorQuantInfo": "scale zero min max type",
    "Op": "inputIndexes main_type main name outputIndexes type defaultDimentionFormat",
    "Input": "dims dtype dformat",
    "Convolution2D": "common weight bias quanParameter symmetricQuan",
    "Convolution2DCommon": "padX padY kernelX kernelY strideX strideY dilateX dilateY padMode group outputCount "
    "inputCount relu relu6 pads",
    "IDSTQuan": "buffer alpha type useInt32 quantScale scaleIn scaleOut aMaxOrBits aMin readType has_scaleInt "
    "shapeInt32",
}
_PLACES_IN_UNION = {"Convolution2D": 9, "Input": 21}  # In OpParameter.
_NCHW = 0

# An int or a float takes four bytes. A field of one byte is given as np.int8.
Value: TypeAlias = "int | float | np.int8 | str | Array | Table | Sequence[Table | str]"


class Table:
    def __init__(self, kind: str, /, **fields: Value) -> None:
        self.kind = kind
        self.fields = {_FIELDS[kind].split().index(name): value for name, value in fields.items()}

    def to_bytes(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(write(builder, self))
        return bytes(builder.Output())


def op(name: str, kind: int, parameters: Table, *, inputs: Sequence[int], output: int) -> Table:
    return Table(
        "Op",
        name=name,
        type=int(kind),
        main_type=np.int8(_PLACES_IN_UNION[parameters.kind]),
        main=parameters,
        inputIndexes=integers(*inputs),
        outputIndexes=integers(output),
        defaultDimentionFormat=np.int8(_NCHW),
    )


def integers(*values: int) -> Value:
    return np.array(values, np.int32)


def write(builder: flatbuffers.Builder, value: "str | Array | Table | Sequence[Table | str]") -> int:
    """Writes a value that is referred to by its offset, and returns the offset."""
    if isinstance(value, str):
        return int(builder.CreateString(value))
    if isinstance(value, np.ndarray):
        return int(builder.CreateNumpyVector(value.ravel()))
    if not isinstance(value, Table):
        return write_offsets(builder, [write(builder, each) for each in value])
    offsets = {
        at: write(builder, each) for at, each in value.fields.items() if not isinstance(each, int | float | np.int8)
    }
    builder.StartObject(max(value.fields) + 1)
    for at, each in value.fields.items():
        if at in offsets:
            builder.PrependUOffsetTRelative(offsets[at])
        elif isinstance(each, np.int8):
            builder.PrependInt8(each)
        else:
            (builder.PrependFloat32 if isinstance(each, float) else builder.PrependInt32)(each)
        builder.Slot(at)
    return int(builder.EndObject())


def write_offsets(builder: flatbuffers.Builder, offsets: Sequence[int]) -> int:
    builder.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        builder.PrependUOffsetTRelative(offset)
    return int(builder.EndVector())
