"""The user's model with its shapes settled, the inputs that it is run on, and the right outputs."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, inliner

from mkb.engines.engine import Input, KernelHost
from mkb.errors import MkbError, did_you_mean
from mkb.frozen import Frozen
from mkb.graphs.feeds import AnyArray, Given, settle
from mkb.graphs.files import naming
from mkb.graphs.isolation import isolated
from mkb.graphs.network import analyse
from mkb.graphs.ranges import made_up
from mkb.graphs.reading import read_model
from mkb.pipeline.models import ModelSample
from mkb.targets.plan import Api
from mkb.tasks.cases import dtype_of
from mkb.tasks.elements import stored
from mkb.tasks.inputs import sample
from mkb.tasks.reference import Session
from mkb.tasks.task import MAX_INPUT_BYTES, Constant, Distribution, Fixed, Tensor, check_size

MAX_MODEL_BYTES = 512 << 20  # A worker has 2 GiB, and MNN holds the weights more than once.

_CONTROL_FLOW = ("If", "Loop", "Scan")
_CUSTOM_NODE = re.compile(rb"mkb\.(operator|region)")  # Every custom node has one of these attributes.


class UserModel(Frozen):
    name: str
    content: bytes
    is_onnx: bool
    sample: ModelSample
    other_samples: tuple[ModelSample, ...] = ()  # Other values at the same shapes, to check the outputs on.
    api: Api = "session"  # The interface of MNN's that can run the model.
    made_up: tuple[str, ...]  # The inputs that the user gave no values for.
    # The type of a control-flow node, if the model has any. The converter folds some away.
    control_flow: str | None = None

    @property
    def given(self) -> Given:
        """The sample's inputs, in ONNX's types."""
        return Given(samples={each.name: each.unpack(each.data).astype(each.dtype) for each in self.sample.inputs})


def load_model(path: Path, given: Given, host: KernelHost) -> UserModel:
    with naming(path):
        match path.suffix.lower():
            case ".onnx":
                return isolated(partial(_from_onnx, path, given))
            case ".mnn":
                return _from_mnn(path, given, host)
        raise MkbError("bad_model", "this is not a model's file, which ends in .onnx or .mnn")


def _from_onnx(path: Path, given: Given) -> UserModel:
    model = read_model(path)
    _check_size(model.ByteSize())
    if model.functions:
        model = inliner.inline_local_functions(model)
    network = analyse(model)
    control_flow = next((node.op_type for node in network.live.values() if node.op_type in _CONTROL_FLOW), None)
    feeds, _ = settle(network, given)
    arrays = {feed.name: made_up(network, feed) if feed.sample is None else feed.sample for feed in feeds}
    if not arrays:
        raise MkbError("bad_model", "its outputs depend on no input, so there is nothing to time")
    inputs = tuple(Fixed(**_fields(name, array)) for name, array in arrays.items())

    # Drop the inputs that nothing reads, and the weights that old exporters also list as inputs.
    declared = [helper.make_tensor_value_info(feed.name, feed.onnx_type, feed.shape) for feed in feeds]
    model.graph.ClearField("input")
    model.graph.input.extend(declared)
    model.ir_version = max(model.ir_version, onnx.IR_VERSION_2019_1_22)
    content = model.SerializeToString(deterministic=True)

    names = [value.name for value in model.graph.output]
    outputs = dict(zip(names, Session(content).run(arrays), strict=True))
    expected = tuple(Constant(**_fields(name, array)) for name, array in outputs.items())
    return _model(path, content, ModelSample(inputs=inputs, expected=expected), given, control_flow)


def _from_mnn(path: Path, given: Given, host: KernelHost) -> UserModel:
    if not path.is_file():
        raise MkbError("bad_model", f"the file {'is not a plain file' if path.exists() else 'does not exist'}")
    _check_size(path.stat().st_size)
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
    return _model(path, content, ModelSample(inputs=inputs), given)


def _settled(declared: Input, given: Given) -> Tensor:
    name = declared.name
    shape = given.samples[name].shape if name in given.samples else given.shapes.get(name, declared.dims)
    if min(shape, default=1) < 1 or len(shape) != len(declared.dims or shape):
        example = "x".join(str(size) if size > 0 else "N" for size in declared.dims)
        raise MkbError("bad_option", f"input '{name}' needs a shape of this form: --shape {name}={example}")
    return Tensor(name=name, dtype="float32" if declared.is_float else "int32", shape=shape)


def _values(tensor: Tensor, given: Given) -> AnyArray:
    if tensor.name not in given.samples:  # Any integer but 0 could be an index that is out of bounds.
        is_float = tensor.is_float
        return sample(tensor, Distribution(low=-1, high=1), 0) if is_float else np.zeros(tensor.shape, np.int32)
    if given.samples[tensor.name].dtype.kind not in "biuf":
        raise MkbError("bad_option", f"the sample of '{tensor.name}' does not hold numbers; convert it")
    return given.samples[tensor.name].astype(tensor.storage)


def _model(path: Path, content: bytes, values: ModelSample, given: Given, control_flow: str | None = None) -> UserModel:
    return UserModel(
        name=path.name.encode(errors="replace").decode(),
        content=content,
        is_onnx=bool(values.expected),
        sample=values,
        made_up=tuple(tensor.name for tensor in values.inputs if tensor.name not in given.samples),
        control_flow=control_flow,
    )


def _fields(name: str, array: object) -> dict[str, object]:
    if not isinstance(array, np.ndarray):
        raise MkbError("bad_model", f"'{name}' is a sequence or a map, and MNN gives only tensors; export it as one")
    dtype = dtype_of(name, helper.np_dtype_to_tensor_dtype(array.dtype))
    return {"name": name, "dtype": dtype, "shape": array.shape, "data": stored(array).tobytes()}


def _check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise MkbError(
            "too_large", f"it has {size >> 20:,} MiB, and the limit is {MAX_MODEL_BYTES >> 20}; export a part of it"
        )
