"""Settles the shapes of a model's inputs, and the values on which it is run."""

import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper

from mkb.errors import MkbError, did_you_mean
from mkb.graphs.network import Network
from mkb.tasks.task import MAX_INPUT_BYTES, Shape, check_size

AnyArray = npt.NDArray[Any]


@dataclass(frozen=True)
class Given:
    """What the user knows about a model's inputs. `shapes` may also give a symbolic dimension its size."""

    shapes: Mapping[str, Shape] = field(default_factory=dict)
    samples: Mapping[str, AnyArray] = field(default_factory=dict)


@dataclass(frozen=True)
class Feed:
    name: str
    onnx_type: int
    shape: Shape
    sample: AnyArray | None = None


def parse_shapes(options: Iterable[str]) -> dict[str, Shape]:
    shapes: dict[str, Shape] = {}
    for option in options:
        name, _, text = option.rpartition("=")
        if not (name and re.fullmatch(r"[0-9]{1,18}([xX,][0-9]{1,18})*", text)):
            raise MkbError("bad_option", f"--shape {option}: write a name and sizes, like image=1x3x224x224")
        shape = tuple(map(int, re.split("[xX,]", text)))
        if shapes.setdefault(name, shape) != shape:
            raise MkbError("bad_option", f"--shape gives {name} two different shapes; remove one")
    return shapes


def read_samples(path: Path) -> dict[str, AnyArray]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > 2 * MAX_INPUT_BYTES:  # Samples may be saved in 64 bits.
            raise MkbError("bad_option", f"{path} holds {size >> 20:,} MiB; give one input of a smaller batch")
        with np.load(path, allow_pickle=False) as arrays:
            return {name: np.asarray(array) for name, array in arrays.items()}
    except OSError as error:
        raise MkbError("bad_option", f"{path} cannot be read: {error.strerror or error}") from None
    except MkbError:
        raise
    except Exception as error:  # zipfile, zlib and numpy each have their own exceptions.
        raise MkbError(
            "bad_option", f"{path} is not an .npz file of plain arrays ({error}); use numpy.savez(FILE, NAME=array)"
        ) from None


def settle(network: Network, given: Given, also: Collection[str] = ()) -> tuple[list[Feed], dict[str, int]]:
    """Returns a feed for each tensor input that is in use or in `also`, and the sizes of the symbolic dimensions."""
    inputs = {value.name: value for value in network.inputs if value.type.HasField("tensor_type")}
    symbols = {dim.dim_param for value in inputs.values() for dim in value.type.tensor_type.shape.dim} - {""}
    _check_names("--inputs", given.samples, list(inputs))
    _check_names("--shape", given.shapes, [*inputs, *sorted(symbols)])
    sizes = {name: shape[0] for name, shape in given.shapes.items() if name not in inputs and len(shape) == 1}
    if wrong := given.shapes.keys() - inputs.keys() - sizes.keys():
        raise MkbError("bad_option", f"'{min(wrong)}' is one dimension; give it one size")

    shapes = {name: given.shapes[name] for name in inputs if name in given.shapes}
    for name, sample in given.samples.items():
        if shapes.setdefault(name, sample.shape) != sample.shape:
            raise MkbError("bad_option", f"the sample of '{name}' is {_text(sample.shape)}; leave its --shape out")
    # Exporters give one name to dimensions that may differ, and ONNX Runtime lets them. Such a name settles nothing.
    implied = {pair for name, shape in shapes.items() for pair in _named_sizes(inputs[name], shape, sizes)}
    uses = Counter(dim for dim, _ in implied)
    sizes |= {dim: size for dim, size in implied if uses[dim] == 1}

    feeds = []
    for name, value in inputs.items():
        if name in network.used or name in also:
            settled = shapes.get(name, declared_shape(value, sizes))
            if settled is None:
                raise MkbError("bad_task", _open_shape(value, sizes))
            kind = value.type.tensor_type.elem_type
            feeds.append(Feed(name, kind, settled, _cast(name, given.samples.get(name), kind)))
    check_size("inputs", (feed.shape for feed in feeds), MAX_INPUT_BYTES)
    return feeds, sizes


def declared_shape(value: onnx.ValueInfoProto, sizes: Mapping[str, int]) -> Shape | None:
    dims = [sizes.get(dim) if isinstance(dim, str) else dim for dim in _dims(value)]
    known = tuple(dim for dim in dims if dim is not None)
    return known if value.type.tensor_type.HasField("shape") and len(known) == len(dims) else None


def open_axes(value: onnx.ValueInfoProto) -> list[int]:
    return [axis for axis, dim in enumerate(_dims(value)) if isinstance(dim, str)]


def _dims(value: onnx.ValueInfoProto) -> list[int | str]:
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or "?"
        for dim in value.type.tensor_type.shape.dim
    ]


def _check_names(option: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"; it has {', '.join(known)}"
            raise MkbError("bad_option", f"{option} names '{name}', which the model does not have{hint}")


def _named_sizes(value: onnx.ValueInfoProto, shape: Shape, sizes: Mapping[str, int]) -> list[tuple[str, int]]:
    """Returns the sizes that a shape gives to an input's symbolic dimensions. `sizes` are those given by name."""
    if not value.type.tensor_type.HasField("shape"):
        return []
    dims = _dims(value)
    if len(dims) != len(shape) or any(isinstance(d, int) and d != size for d, size in zip(dims, shape, strict=True)):
        raise MkbError("bad_option", f"'{value.name}' cannot be {_text(shape)}, as the model wants {_text(dims)}")
    named = [(dim, size) for dim, size in zip(dims, shape, strict=True) if isinstance(dim, str) and dim != "?"]
    for dim, size in named:
        if sizes.get(dim, size) != size:
            raise MkbError("bad_option", f"{dim} is {size} in '{value.name}' but {sizes[dim]} elsewhere; use one size")
    return named


def _open_shape(value: onnx.ValueInfoProto, sizes: Mapping[str, int]) -> str:
    dims = [sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in _dims(value)]
    example = "x".join("N" if isinstance(dim, str) else str(dim) for dim in dims) or "N"
    return (
        f"input '{value.name}' has no fixed shape{f', only {_text(dims)}' if dims else ''}; "
        f"give `mkb tasks import` or `mkb optimize` one with --shape {value.name}={example}, or a sample with --inputs"
    )


def _cast(name: str, sample: AnyArray | None, onnx_type: int) -> AnyArray | None:
    if sample is None:
        return None
    dtype = helper.tensor_dtype_to_np_dtype(onnx_type)
    if dtype.kind not in "biuf" or sample.dtype == dtype:
        return sample.astype(dtype, copy=False)
    if sample.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            cast = sample.astype(dtype)
        if dtype.kind == "f" or np.array_equal(cast, sample):
            return cast
    raise MkbError("bad_option", f"the sample of '{name}' is {sample.dtype}, and the model wants {dtype}; convert it")


def _text(dims: Iterable[int | str]) -> str:
    return f"[{', '.join(map(str, dims))}]"
