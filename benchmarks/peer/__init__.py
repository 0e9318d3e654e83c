"""ONNX Runtime as a second peer: it takes MNN's place under the same supervisor, and is verified in the same way."""

import importlib.util
import subprocess
from functools import cache
from pathlib import Path

from mkb.compiler.runtime import NATIVE
from mkb.compiler.toolchain import find_toolchain
from mkb.frozen import digest
from mkb.home import cached
from mkb.targets.device import Binary
from mkb.targets.host import Host
from mkb.targets.observation import Observation
from mkb.targets.plan import Plan
from mkb.targets.sandbox import ALL_GUARDS

_HERE = Path(__file__).parent


def observe_beside_ort(plan: Plan, binary: Binary) -> Observation:
    case = plan.task.case
    int64s = [tensor.name for tensor in (*case.variables, *case.results) if tensor.dtype == "int64"]
    return Host(ALL_GUARDS, [str(_worker()), str(_library()), *int64s]).run(plan, binary, case.onnx)


@cache
def _library() -> Path:
    package = Path(importlib.util.find_spec("onnxruntime").origin).parent
    return next(package.glob("capi/libonnxruntime.so*"))


@cache
def _worker() -> Path:
    toolchain = find_toolchain()

    def build(folder: Path) -> None:
        flags = ["-std=c++17", "-O2", "-Wall", "-Wextra", f"-I{NATIVE}", f"-I{NATIVE}/include", "-pthread"]
        subprocess.run([*toolchain.command, *flags, _HERE / "worker.cpp", "-ldl", "-o", folder / "worker"], check=True)

    sources = [path.read_bytes() for root in (_HERE, NATIVE) for path in sorted(root.rglob("*.[ch]pp"))]
    return cached("peer", digest(toolchain.identity, *sources), build) / "worker"
