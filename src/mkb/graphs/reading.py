"""Reads ONNX models, from bytes or from files."""

from collections.abc import Iterator
from pathlib import Path, PurePath

import onnx
from google.protobuf.message import DecodeError, Message
from onnx import TensorProto

from mkb.errors import MkbError

MAX_MODEL_BYTES = 2 << 30


def parse_model(data: bytes) -> onnx.ModelProto:
    """Returns the model that the bytes hold. Never touches a file, whatever the bytes say."""
    model = _parse(data)
    if tensor := next(_external_tensors(model), None):
        raise MkbError(
            "bad_task",
            f"the data of '{tensor.name}' is in another file; `mkb tasks import` writes tasks that hold their own",
        )
    return model


def read_model(path: Path) -> onnx.ModelProto:
    """Returns the model in a file, with its external data loaded."""
    size = _size(path, "the file")
    check_model_size(size)
    model = _parse(_read(path, "the file", 0, size))
    pieces = [(tensor, *_locate(tensor, path)) for tensor in _external_tensors(model)]
    check_model_size(size + sum(length for *_, length in pieces))
    for tensor, file, offset, length in pieces:
        tensor.raw_data = _read(file, f"its data file {file.name}", offset, length)
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")
    return model


def _parse(data: bytes) -> onnx.ModelProto:
    if data.startswith(b"version https://git-lfs"):
        raise MkbError("bad_task", "this is a Git LFS pointer, not the model itself; run `git lfs pull`")
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        model = onnx.ModelProto()
    if not (model.graph.node and model.graph.output and model.opset_import):
        raise MkbError("bad_task", "not an ONNX model, or not all of one; export or download it again")
    return model


def parts_of(message: Message) -> Iterator[Message]:
    """Yields a message and all the messages in it, down to the tensors in attributes, subgraphs and functions."""
    yield message
    for field, value in () if isinstance(message, TensorProto) else message.ListFields():
        if field.message_type:
            for item in [value] if isinstance(value, Message) else value:
                yield from parts_of(item)


def _external_tensors(model: onnx.ModelProto) -> Iterator[TensorProto]:
    tensors = (part for part in parts_of(model) if isinstance(part, TensorProto))
    return (tensor for tensor in tensors if tensor.data_location == TensorProto.EXTERNAL)


def _locate(tensor: TensorProto, model: Path) -> tuple[Path, int, int]:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = PurePath(entries.get("location", ""))
    file = model.parent / location
    # Otherwise a model could carry any of the user's files into a task. In a download cache, both files are links.
    if not any(file.resolve().is_relative_to(home) for home in (model.parent.resolve(), model.resolve().parent)):
        raise MkbError("bad_task", f"its data file {location} is outside the model's folder; put the two together")
    size, offset = _size(file, f"its data file {location}"), int(entries.get("offset", 0))
    length = int(entries.get("length", size - offset))
    if not 0 <= offset <= offset + length <= size:
        raise MkbError("bad_task", f"its data file {location} is cut short; export or download it again")
    return file, offset, length


def check_model_size(size: int, subject: str = "it") -> None:
    if size > MAX_MODEL_BYTES:
        raise MkbError(
            "bad_task",
            f"{subject} has {size >> 20:,} MiB, and the limit is {MAX_MODEL_BYTES >> 20:,}; export a part of it",
        )


def _size(path: Path, what: str) -> int:
    if not path.is_file():
        raise MkbError("bad_task", f"{what} {'is not a plain file' if path.exists() else 'does not exist'}")
    return path.stat().st_size


def _read(path: Path, what: str, offset: int, length: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(length)
    except OSError as error:
        raise MkbError("bad_task", f"{what} cannot be read: {error.strerror}") from None
