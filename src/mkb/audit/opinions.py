"""Computes a case's answer in other ways than the judge does."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from mkb.audit import half_operators
from mkb.errors import MkbError
from mkb.tasks.elements import Array, stored
from mkb.tasks.reference import Session
from mkb.tasks.task import Case

# onnx.reference computes these operators one element at a time in Python. Each number is how many output elements take
# it a second or two.
LOOPING = {"DeformConv": 300, "GridSample": 5_000, "LpPool": 150_000, "MaxPool": 250_000, "RoiAlign": 250_000}


class NoOpinion(Exception):
    """The error raised when a graph cannot be computed in the way that was asked for."""


@dataclass(frozen=True)
class Opinion:
    case: Case
    run: Callable[[dict[str, Any]], Sequence[Any]]
    precision: type[np.floating[Any]]
    slow_operator: str | None = None
    caveat: str | None = None

    def outputs(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Returns this opinion's outputs for the inputs. Both are in the types that a kernel sees."""
        feeds = {
            tensor.name: inputs[tensor.name].astype(self.precision if tensor.is_float else tensor.dtype)
            for tensor in self.case.variables
        }
        results = zip(self.run(feeds), self.case.results, strict=True)
        return [stored(np.asarray(array, tensor.dtype)) for array, tensor in results]


def onnx_reference(case: Case) -> Opinion:
    """Returns the opinion of ONNX's own implementation, in float32."""
    model = onnx.load_from_string(case.onnx)
    return Opinion(case, _evaluator(model), np.float32, _looping(model))


def in_float64(case: Case) -> Opinion:
    """Returns the opinion of the same graph in float64, with only the outputs rounded."""
    model = _retyped(onnx.load_from_string(case.onnx), np.float64)
    if slow := _looping(model):
        with suppress(MkbError):  # ONNX Runtime has float64 kernels for some operators only.
            caveat = f"by ONNX Runtime in float64, since onnx.reference is slow at {slow}"
            return Opinion(case, Session(model.SerializeToString()).run, np.float64, caveat=caveat)
    return Opinion(case, _evaluator(model), np.float64, slow)


def in_float16(case: Case) -> Opinion:
    """Returns the opinion of the same graph with every step rounded to a half."""
    model = _retyped(onnx.load_from_string(case.onnx), np.float16)
    return Opinion(case, _evaluator(model, half_operators.ALL), np.float16, _looping(model))


def _evaluator(
    model: onnx.ModelProto, operators: Sequence[type[OpRun]] = ()
) -> Callable[[dict[str, Any]], Sequence[Any]]:
    def run(feeds: dict[str, Any]) -> Sequence[Any]:
        try:
            return list(ReferenceEvaluator(model, new_ops=list(operators)).run(None, feeds))
        except Exception as error:  # onnx.reference raises whatever numpy does.
            raise NoOpinion(str(error.__cause__ or error).partition("\n")[0][:200]) from None

    return run


def _looping(model: onnx.ModelProto) -> str | None:
    return next((node.op_type for node in model.graph.node if node.op_type in LOOPING), None)


def _retyped(model: onnx.ModelProto, dtype: type[np.floating[Any]]) -> onnx.ModelProto:
    graph, code = model.graph, onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for value in (*graph.input, *graph.output):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT:
            value.type.tensor_type.elem_type = code
    for tensor in (*graph.initializer, *(attribute.t for attribute in attributes)):
        if tensor.data_type == TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(dtype), tensor.name))
    for attribute in attributes:
        if attribute.name in ("to", "dtype") and attribute.i == TensorProto.FLOAT:
            attribute.i = code
    return model
