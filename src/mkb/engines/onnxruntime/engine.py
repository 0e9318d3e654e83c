"""ONNX Runtime as a baseline, with all its graph optimisations on."""

import importlib.metadata
import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

from mkb.compiler import runtime
from mkb.compiler.device import Arch
from mkb.compiler.toolchain import Toolchain
from mkb.engines.engine import Conversion, Engine
from mkb.errors import Checks, MkbError
from mkb.graphs.summary import NodeSummary
from mkb.system.sandbox import Sandbox
from mkb.tasks.reference import check_onnxruntime
from mkb.tasks.task import Task

_LIBRARY = "libonnxruntime.so"
_WORKER = ["onnxruntime/worker.cpp", "-pthread", *runtime.LOADER]


class OnnxRuntime(Engine):
    title = "ONNX Runtime"
    avx2_at_most = False
    has_fp16 = False
    kits = ()
    host = None

    def version(self) -> str:
        return importlib.metadata.version("onnxruntime")

    def runs_on(self, platform: str) -> bool:
        return platform in get_args(Arch)

    def check_ready(self, platform: str) -> None:
        if not self.runs_on(platform):
            raise MkbError("bad_option", f"{self.title} is not run on {platform}; choose another --engine")
        _library()

    def checks(self, platform: str) -> Checks:
        return {"onnxruntime": check_onnxruntime}

    def convert(self, task: Task, sandbox: Sandbox) -> Conversion:
        signed = {tensor.name for tensor in task.case.variables if tensor.dtype == "int8"}
        if any(node.operator == "DequantizeLinear" and node.inputs[0] in signed for node in task.case.nodes):
            # It makes int8 into uint8 only between two layers, and on x86 it has fast kernels only for uint8.
            return Conversion(
                problem=f"{self.title} does not take its quantized path for a lone layer with an int8 input, so it "
                "is no baseline here; use --engine mnn"
            )
        return Conversion(model=task.onnx)

    def nodes(self, task: Task, sandbox: Sandbox) -> tuple[NodeSummary, ...]:
        return ()

    def worker(self, toolchain: Toolchain, platform: str) -> Path:
        return runtime.build_engine_worker(toolchain, _WORKER)

    def libraries(self, platform: str) -> Mapping[str, Path]:
        return {_LIBRARY: _library()}


def _library() -> Path:
    spec = importlib.util.find_spec("onnxruntime")
    for library in Path(spec.origin).parent.glob(f"capi/{_LIBRARY}*") if spec and spec.origin else ():
        return library
    raise MkbError("no_onnxruntime", f"{_LIBRARY} is missing; run `pip install --force-reinstall onnxruntime`")
