"""Computes a task's right answers with ONNX Runtime."""

import importlib.metadata
import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import numpy.typing as npt

from mkb.errors import MkbError
from mkb.tasks.elements import Array, stored
from mkb.tasks.task import Variable

_NEWEST_OPSET = re.compile(r"support for domain ai\.onnx is till opset (\d+)")
_NEGATION = '<ir_version: 8, opset_import: ["": 17]> negation (float[1] x) => (float[1] y) { y = Neg(x) }'


class Session:
    """An ONNX Runtime session on one model, which takes and returns arrays in ONNX's own types."""

    def __init__(self, model: bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        from mkb.tasks.saturation import with_unsigned_weights

        options = onnxruntime.SessionOptions()
        # One thread and no rewriting, so that the answers depend on the graph alone.
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        start = partial(onnxruntime.InferenceSession, sess_options=options, providers=["CPUExecutionProvider"])
        try:
            model = with_unsigned_weights(model)
            try:
                self._session = start(model)
            except Exception as error:
                if not (newest := _NEWEST_OPSET.search(str(error))):
                    raise
                self._session = start(_in_opset(model, int(newest[1])))
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise _refusal(error) from None

    def run(self, feeds: Mapping[str, Any], outputs: Sequence[str] | None = None) -> list[Any]:
        try:
            return list(self._session.run(outputs, feeds))
        except Exception as error:
            raise _refusal(error) from None


class Reference:
    def __init__(self, model: bytes, variables: Sequence[Variable]) -> None:
        self._variables = variables
        self._session = Session(model)

    def outputs(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Returns the right outputs for the inputs. Both are as a kernel sees them, but no output is rounded."""
        feeds = {
            tensor.name: inputs[tensor.name].astype(tensor.element.in_graph, copy=False) for tensor in self._variables
        }
        return [stored(output) for output in self._session.run(feeds)]


def _in_opset(model: bytes, opset: int) -> bytes:
    """Returns the model in an earlier opset. The onnx package is mostly an opset ahead of ONNX Runtime."""
    import onnx.version_converter

    return bytes(onnx.version_converter.convert_version(onnx.load_from_string(model), opset).SerializeToString())


def agree(got: npt.NDArray[Any], want: npt.NDArray[Any]) -> bool:
    """Returns whether two results differ by no more than rounding explains."""
    if got.shape != want.shape or want.dtype.kind != "f":
        return np.array_equal(got, want)
    sizes = np.abs(want[np.isfinite(want) & (want != 0)], dtype=np.float64)
    return np.allclose(got, want, rtol=2e-5, atol=2e-5 * float(np.median(sizes)) if sizes.size else 0, equal_nan=True)


def _refusal(error: Exception) -> MkbError:
    # ONNX Runtime's messages begin with codes, and with places in its own source.
    reason = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : |/\S+:\d+ .*?\) (const )?", "", str(error)).strip()
    reason = re.sub(r"Non-zero status code .*? Status Message: (\w+\.\w+:\d+ \w+ )?", "", reason)
    return MkbError("bad_task", f"ONNX Runtime cannot run this task: {reason}")


def check_onnxruntime() -> str:
    """Runs a small model in ONNX Runtime, and returns ONNX Runtime's version."""
    model = small_model()
    try:
        Session(model).run({"x": np.ones(1, np.float32)})
    except ImportError as error:
        raise _does_not_load("onnxruntime", error) from None
    return importlib.metadata.version("onnxruntime")


def small_model() -> bytes:
    try:
        import onnx.parser
    except ImportError as error:
        raise _does_not_load("onnx", error) from None
    return bytes(onnx.parser.parse_model(_NEGATION).SerializeToString())


def _does_not_load(package: str, error: ImportError) -> MkbError:
    return MkbError(
        f"no_{package}", f"{package} does not load ({error}); run `pip install --force-reinstall {package}`"
    )
