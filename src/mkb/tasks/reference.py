"""The right answers, from ONNX Runtime."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from mkb.errors import MkbError
from mkb.tasks.task import Array, Variable


class Session:
    """ONNX Runtime on one model, in ONNX's own types."""

    def __init__(self, model: bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # One thread and no rewriting, so that the answers depend on the graph alone.
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no narrower base.
            raise _refusal(error) from None

    def run(self, feeds: Mapping[str, Any]) -> list[Any]:
        try:
            return list(self._session.run(None, feeds))
        except Exception as error:
            raise _refusal(error) from None


class Reference:
    def __init__(self, model: bytes, variables: Sequence[Variable]) -> None:
        self._variables = variables
        self._session = Session(model)

    def outputs(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Takes and gives arrays in the types that a kernel sees."""
        feeds = {tensor.name: inputs[tensor.name].astype(tensor.dtype, copy=False) for tensor in self._variables}
        return [stored(output) for output in self._session.run(feeds)]


def stored(array: npt.NDArray[Any]) -> Array:
    """An array in the type that a kernel sees: float32, or int32 with int64 saturated."""
    if array.dtype == np.float32:
        return array
    limits = np.iinfo(np.int32)
    return np.asarray(np.clip(array.astype(np.int64), limits.min, limits.max), np.int32)


def agree(got: npt.NDArray[Any], want: npt.NDArray[Any]) -> bool:
    """Whether two results differ by no more than rounding explains."""
    if got.shape != want.shape or want.dtype.kind != "f":
        return np.array_equal(got, want)
    sizes = np.abs(want[np.isfinite(want) & (want != 0)], dtype=np.float64)
    return np.allclose(got, want, rtol=2e-5, atol=2e-5 * float(np.median(sizes)) if sizes.size else 0, equal_nan=True)


def _refusal(error: Exception) -> MkbError:
    # Its messages begin with codes, and with places in its own source.
    reason = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : |/\S+:\d+ .*?\) (const )?", "", str(error)).strip()
    reason = re.sub(r"Non-zero status code .*? Status Message: (\w+\.\w+:\d+ \w+ )?", "", reason)
    return MkbError("bad_task", f"ONNX Runtime cannot run this task: {reason}")
