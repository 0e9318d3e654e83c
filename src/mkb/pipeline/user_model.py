"""The user's model, the inputs that it is run on, and the right outputs."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, inliner

from mkb.engines.engine import Input, KernelHost
from mkb.errors import MkbError, did_you_mean
from mkb.frozen import Frozen
from mkb.graphs.casts import stores_halves, widened
from mkb.graphs.feeds import AnyArray, Feed, Given, settle
from mkb.graphs.files import naming
from mkb.graphs.isolation import isolated, make_room_for
from mkb.graphs.nan_guards import drop_idle_nan_guards
from mkb.graphs.network import Network, analyse
from mkb.graphs.ranges import made_up
from mkb.graphs.reading import check_model_size, read_model
from mkb.graphs.variations import Arrays, variations
from mkb.pipeline.models import ModelSample
from mkb.targets.plan import Api
from mkb.tasks.cases import RANDOM
from mkb.tasks.elements import ELEMENT_TYPES, stored
from mkb.tasks.inputs import sample
from mkb.tasks.reference import Session
from mkb.tasks.task import MAX_INPUT_BYTES, Constant, Distribution, Fixed, Tensor, check_size

READING_SECONDS = 600

_CUSTOM_NODE = re.compile(rb"mkb\.(operator|region)")  # Every custom node has one of these attributes.


class UserModel(Frozen):
    name: str
    content: bytes  # An ONNX model keeps its variable shapes, and has floats in place of halves.
    is_onnx: bool
    sample: ModelSample
    other_samples: tuple[ModelSample, ...] = ()  # With other values and other shapes, to check the outputs on.
    api: Api  # The interface of MNN's that can run the model.
    made_up: tuple[str, ...]  # The inputs that the user gave no values for.

    @property
    def given(self) -> Given:
        """The sample's inputs, in ONNX's types."""
        return Given(samples={each.name: each.unpack(each.data).astype(each.dtype) for each in self.sample.inputs})


def load_model(path: Path, given: Given, host: KernelHost) -> UserModel:
    with naming(path):
        match path.suffix.lower():
            case ".onnx":
                return isolated(partial(_from_onnx, path, given), READING_SECONDS)
            case ".mnn" if host.suffix != ".mnn":
                raise MkbError("bad_option", "only MNN runs a .mnn file; leave --engine out, or give the ONNX model")
            case ".mnn":
                return _from_mnn(path, given, host)
        raise MkbError("bad_model", "this is not a model's file, which ends in .onnx or .mnn")


def sample_of(inputs: Arrays, outputs: Mapping[str, object]) -> ModelSample:
    return ModelSample(
        inputs=tuple(Fixed(**_fields(name, array)) for name, array in inputs.items()),
        expected=tuple(Constant(**_fields(name, array)) for name, array in outputs.items()),
    )


def _from_onnx(path: Path, given: Given) -> UserModel:
    model = read_model(path)
    check_model_size(size := _weight_bytes(model), "with its halves as floats, it")
    make_room_for(size)
    if model.functions:
        model = inliner.inline_local_functions(model)
    if stores_halves(model):
        model = widened(model)
    network = analyse(model)
    feeds, _ = settle(network, given, also=network.outputs)
    if not feeds:
        raise MkbError("bad_model", "its outputs depend on no input, so there is nothing to time")
    arrays = {feed.name: _made_up(network, feed) if feed.sample is None else feed.sample for feed in feeds}
    invented = tuple(feed.name for feed in feeds if feed.sample is None)

    # Drop the inputs that nothing reads, and the weights that old exporters also list as inputs.
    for position in reversed(range(len(model.graph.input))):
        if model.graph.input[position].name not in arrays:
            del model.graph.input[position]
    model.ir_version = max(model.ir_version, onnx.IR_VERSION_2019_1_22)
    content = model.SerializeToString()

    first, *others = _samples(content, network, arrays, invented)
    return UserModel(
        name=_name(path),
        content=model.SerializeToString() if drop_idle_nan_guards(model) else content,
        is_onnx=True,
        sample=first,
        other_samples=tuple(others),
        # A session has no memory for an input that it only hands back.
        api="module" if network.steered_by_data or not arrays.keys().isdisjoint(network.outputs) else "session",
        made_up=invented,
    )


def _weight_bytes(model: onnx.ModelProto) -> int:
    """Returns the size of a model's weights once its halves are floats."""
    sizes: dict[int, int] = {TensorProto.FLOAT16: 4, TensorProto.FLOAT: 4, TensorProto.INT64: 8}
    return sum(math.prod(tensor.dims) * sizes.get(tensor.data_type, 1) for tensor in model.graph.initializer)


def _made_up(network: Network, feed: Feed) -> AnyArray:
    values = made_up(network, feed)
    # A real mask hides little. A random one can hide a whole row of scores, which is then NaN.
    return np.ones_like(values) if "mask" in feed.name.lower() and values.dtype.kind in "bi" else values


def _samples(content: bytes, network: Network, arrays: Arrays, invented: Sequence[str]) -> Iterator[ModelSample]:
    """Yields the inputs with ONNX Runtime's outputs, and then those of their variations that the model accepts."""
    cure = "give real values with --inputs FILE.npz" if invented else "check the inputs"
    values = f"the values that were made up for {', '.join(map(repr, invented))}" if invented else "these inputs"
    try:
        session = Session(content)
    except MkbError as error:
        raise MkbError("bad_model", f"ONNX Runtime cannot load it: {_reason(error)}") from None

    def run(inputs: Arrays) -> ModelSample:
        try:
            return sample_of(inputs, dict(zip(network.outputs, session.run(inputs, network.outputs), strict=True)))
        except MkbError as error:
            if error.code != "bad_task":
                raise
            raise MkbError("bad_model", f"it does not run on {values}; {cure}. {_reason(error)}") from None

    def repeatable(inputs: Arrays) -> ModelSample:
        result = run(inputs)
        if any(node.op_type in RANDOM for node in network.nodes) and run(inputs) != result:
            raise MkbError(
                "bad_model",
                f"its outputs are random on {values}, so they cannot be checked; "
                "give --inputs that turn its noise off, or make the noise an input",
            )
        return result

    yield repeatable(arrays)
    for varied in variations(network, arrays):
        with suppress(MkbError):
            yield repeatable(varied)


def _reason(error: MkbError) -> str:
    return error.message.removeprefix("ONNX Runtime cannot run this task: ")


def _from_mnn(path: Path, given: Given, host: KernelHost) -> UserModel:
    if not path.is_file():
        raise MkbError("bad_model", f"the file {'is not a plain file' if path.exists() else 'does not exist'}")
    check_model_size(path.stat().st_size)
    content = path.read_bytes()
    if _CUSTOM_NODE.search(content):
        raise MkbError("bad_model", "it has our kernels in it already; give the model that it was made from")
    declared = {each.name: each for each in host.outline(content).inputs}
    for name in (*given.shapes, *given.samples):
        if name not in declared:
            hint = did_you_mean(name, declared) or f"; it has {', '.join(declared)}"
            raise MkbError("bad_option", f"the model has no input '{name}'{hint}")
    tensors = [_settled(each, given) for each in declared.values()]
    check_size("inputs", (tensor.shape for tensor in tensors), MAX_INPUT_BYTES)
    inputs = tuple(Fixed(**dict(tensor), data=_values(tensor, given).tobytes()) for tensor in tensors)
    return UserModel(
        name=_name(path),
        content=content,
        is_onnx=False,
        sample=ModelSample(inputs=inputs),
        api="module",  # The file does not say whether a session would do.
        made_up=tuple(name for name in declared if name not in given.samples),
    )


def _settled(declared: Input, given: Given) -> Tensor:
    name = declared.name
    chosen = given.samples[name].shape if name in given.samples else given.shapes.get(name)
    shape = declared.dims if chosen is None else chosen
    if (chosen is None and min(shape, default=1) < 1) or len(shape) != len(declared.dims or shape):
        example = "x".join(str(size) if size > 0 else "N" for size in declared.dims)
        raise MkbError("bad_option", f"input '{name}' needs a shape of this form: --shape {name}={example}")
    return Tensor(name=name, dtype=declared.dtype, shape=shape)


def _values(tensor: Tensor, given: Given) -> AnyArray:
    if tensor.name not in given.samples:  # Any integer but 0 could be an index that is out of bounds.
        is_float = tensor.is_float
        return sample(tensor, Distribution(low=-1, high=1), 0) if is_float else np.zeros(tensor.shape, tensor.storage)
    if given.samples[tensor.name].dtype.kind not in "biuf":
        raise MkbError("bad_option", f"the sample of '{tensor.name}' does not hold numbers; convert it")
    return given.samples[tensor.name].astype(tensor.storage)


def _name(path: Path) -> str:
    return path.name.encode(errors="replace").decode()


def _fields(name: str, array: object) -> dict[str, object]:
    if not isinstance(array, np.ndarray):
        raise MkbError("bad_model", f"'{name}' is a sequence or a map, and MNN gives only tensors; export it as one")
    if array.dtype.name not in ELEMENT_TYPES:
        kind = "text" if array.dtype.kind == "O" else array.dtype.name
        raise MkbError("bad_model", f"'{name}' holds {kind}, which MNN does not; export it as float32 or int32")
    return {"name": name, "dtype": array.dtype.name, "shape": array.shape, "data": stored(array).tobytes()}
