"""Computes a task's right answers with ONNX Runtime."""

import importlib.metadata
import io
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from mkb.errors import MkbError
from mkb.tasks.elements import Array, stored
from mkb.tasks.task import Variable
from mkb.tasks.untrusted import SECONDS, blaming_the_task, is_distrusted, reader

if TYPE_CHECKING:
    from mkb.system.confined import Confined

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
        self._run = _ConfinedSession(model).run if is_distrusted() else partial(_stored_outputs, Session(model))

    def outputs(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Returns the right outputs for the inputs. Both are as a kernel sees them, but no output is rounded."""
        feeds = {
            tensor.name: inputs[tensor.name].astype(tensor.element.in_graph, copy=False) for tensor in self._variables
        }
        return self._run(feeds)


def _stored_outputs(session: Session, feeds: Mapping[str, Any]) -> list[Array]:
    return [stored(output) for output in session.run(feeds)]


class _ConfinedSession:
    """A session in a confined process. If one set of inputs crashes the process, the next set gets a new one."""

    def __init__(self, model: bytes) -> None:
        self._model = model
        self._process: Confined | None = None

    def run(self, feeds: Mapping[str, Any]) -> list[Array]:
        model = None
        if not (self._process and self._process.alive):
            self._process, model = reader(warm_up), self._model
        with blaming_the_task(SECONDS):
            outputs = self._process.call_for_bytes(partial(_saved_outputs, model, feeds), SECONDS)
        return [np.lib.format.read_array(io.BytesIO(output), allow_pickle=False) for output in outputs]


_models: list[bytes] = []  # In a confined process, the model of its session.


def _saved_outputs(model: bytes | None, feeds: Mapping[str, Any]) -> list[bytes]:
    if model is not None:
        _models.append(model)
    outputs = _stored_outputs(_only_session(), feeds)
    files = [io.BytesIO() for _ in outputs]
    for file, output in zip(files, outputs, strict=True):
        np.save(file, output, allow_pickle=False)
    return [file.getvalue() for file in files]


@cache
def _only_session() -> Session:
    return Session(_models[0])


@cache
def warm_up() -> None:
    """Has ONNX and ONNX Runtime set themselves up, so that no fork of this process has to."""
    import onnx.shape_inference

    onnx.shape_inference.infer_shapes(small_model())
    Session(small_model())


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
