"""What `mkb doctor` checks on this machine. Each check uses the part that it reports on, and returns a description."""

import importlib.metadata
import os
from collections.abc import Callable

import numpy as np

from mkb.compiler.build import IDLE_KERNEL, Builder
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import Toolchain, cpu_flags, find_toolchain
from mkb.errors import MkbError
from mkb.home import home, scratch
from mkb.mnn import wheel
from mkb.mnn.convert import convert_model
from mkb.pipeline import LocalEvaluator
from mkb.solvers.library import KNOWN_TASK, known_kernel, problem_with_known
from mkb.targets.cpu import host_device
from mkb.targets.device import Device
from mkb.tasks.lookup import load_task
from mkb.tasks.reference import Session

_NEGATION = '<ir_version: 8, opset_import: ["": 17]> negation (float[1] x) => (float[1] y) { y = Neg(x) }'


def compiles(toolchain: Toolchain, device: Device) -> str:
    """Builds an empty kernel in the sandbox, with the programs that would run it."""
    build = Builder(toolchain, build_sandbox(find_toolchain())).build(IDLE_KERNEL, device)
    if not build.binary:
        raise MkbError(
            "broken_compiler",
            f"{toolchain.path} cannot build an empty kernel ({build.diagnostics[0]}); name another compiler in CXX",
        )
    return f"{toolchain} at {toolchain.path}"


def evaluation(target: str) -> str:
    """Judges the library's known kernel on a target."""
    _onnxruntime()
    _mnn()
    result = LocalEvaluator(target=target).evaluate(load_task(KNOWN_TASK), known_kernel())
    if problem := problem_with_known(result):
        raise MkbError("self_test_failed", problem)
    summary = f"the library's kernel for {KNOWN_TASK}: {result.message}"
    return f"{summary}; guarded by {' and '.join(result.sandbox or ())}" if result.phone else summary


def _cpu() -> str:
    device = host_device()
    return f"{device.model}; kernels get {' '.join(cpu_flags(device.under('engine')))}"


def _home() -> str:
    with scratch() as folder:
        if os.statvfs(folder).f_flag & os.ST_NOEXEC:
            raise MkbError("bad_home", f"{home()} is mounted noexec; set MKB_HOME to a folder where programs may run")
    return str(home())


def _mnn() -> str:
    wheel.check_installed()
    wheel.check_loads(wheel.engine())
    return wheel.VERSION


def _converter() -> str:
    wheel.check_installed()
    wheel.check_loads(wheel.converter())
    # Past the cache, which would answer for a converter that no longer runs.
    if problem := convert_model(_small_model(), build_sandbox(find_toolchain()), keep=False).problem:
        raise MkbError("self_test_failed", f"{problem}; run `pip install --force-reinstall mnn=={wheel.VERSION}`")
    return "converts an ONNX model for MNN"


def _onnxruntime() -> str:
    model = _small_model()
    try:
        Session(model).run({"x": np.ones(1, np.float32)})
    except ImportError as error:
        raise _does_not_load("onnxruntime", error) from None
    return importlib.metadata.version("onnxruntime")


def _sandbox() -> str:
    sandbox = build_sandbox(find_toolchain())
    sandbox.require()
    return f"{', '.join(sandbox.guards.names())} and resource limits"


def _small_model() -> bytes:
    try:
        import onnx.parser
    except ImportError as error:
        raise _does_not_load("onnx", error) from None
    return bytes(onnx.parser.parse_model(_NEGATION).SerializeToString())


def _does_not_load(package: str, error: ImportError) -> MkbError:
    return MkbError(
        f"no_{package}", f"{package} does not load ({error}); run `pip install --force-reinstall {package}`"
    )


STEPS: dict[str, Callable[[], str]] = {
    "cpu": _cpu,
    "home": _home,
    "compiler": lambda: compiles(find_toolchain(), host_device()),
    "mnn": _mnn,
    "converter": _converter,
    "onnxruntime": _onnxruntime,
    "sandbox": _sandbox,
}
