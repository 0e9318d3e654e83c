"""MNN as an engine."""

from collections.abc import Mapping
from pathlib import Path

from mkb.compiler import runtime
from mkb.compiler.device import QEMU, Arch
from mkb.compiler.ndk import find_ndk
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import Toolchain, find_toolchain
from mkb.engines.engine import Conversion, Engine
from mkb.engines.mnn import wheel
from mkb.engines.mnn.blocks import convert_block
from mkb.engines.mnn.building import link_flags
from mkb.engines.mnn.convert import convert, convert_model, dump_json
from mkb.engines.mnn.edges import convert_for_timing
from mkb.engines.mnn.host import MnnHost
from mkb.engines.mnn.nodes import mnn_nodes
from mkb.engines.mnn.releases import ANDROID, ARM64, TREE, android_library, engine_libraries, wheel_engine
from mkb.errors import Checks, MkbError
from mkb.graphs.summary import NodeSummary
from mkb.system.sandbox import Sandbox
from mkb.tasks.reference import small_model
from mkb.tasks.task import Task

# MNN's wheel is built with libstdc++'s older std::string.
_BASELINE = ["mnn/baseline/baseline.cpp", "-D_GLIBCXX_USE_CXX11_ABI=0"]


class Mnn(Engine):
    title = "MNN"
    avx2_at_most = True
    kits = (ANDROID, ARM64, TREE)
    host = form_host = MnnHost()

    def version(self) -> str:
        wheel.check_installed()
        return wheel.VERSION

    def why_not_on(self, platform: str) -> str | None:
        return None

    def how_to_install(self, platform: str) -> str:
        kit = {"android": ANDROID, QEMU: ARM64}.get(platform)
        return f"run `mkb toolchain {kit.name}`" if kit else f"run `pip install mnn=={wheel.VERSION}`"

    def check_ready(self, platform: str) -> None:
        wheel.check_installed()
        engine_libraries(platform)

    def checks(self, platform: str) -> Checks:
        if platform == "android":
            return {"mnn-android": self._check_android}
        if platform == QEMU:
            return {ARM64.name: lambda: str(ARM64.find())}
        return {"mnn": _check_engine, "converter": _check_converter}

    def convert(self, task: Task, sandbox: Sandbox, arch: Arch | None = None) -> Conversion:
        is_block = task.case.nodes and not task.case.is_quantized
        return convert_block(task, sandbox) if is_block else convert_for_timing(task, sandbox)

    def nodes(self, task: Task, sandbox: Sandbox) -> tuple[NodeSummary, ...]:
        model = convert(task, sandbox).model
        dump = model and dump_json(model, sandbox)
        return mnn_nodes(dump) if dump else ()

    def worker(self, toolchain: Toolchain, platform: str) -> Path:
        launcher_flags = () if platform == "android" else wheel.without_python(wheel_engine(platform))
        return runtime.build_engine_worker(
            toolchain, [*_BASELINE, *link_flags(engine_libraries(platform))], launcher_flags
        )

    def libraries(self, platform: str) -> Mapping[str, Path]:
        linked = engine_libraries(platform)
        return linked if platform == "android" else linked | wheel.bundled(linked["libMNN.so"])

    def _check_android(self) -> str:
        """Returns where MNN's Android library is, once the baseline has been linked against it."""
        library = android_library()
        self.worker(find_ndk(), "android")
        return str(library)


def _check_engine() -> str:
    wheel.check_installed()
    wheel.check_loads(wheel.engine())
    return wheel.VERSION


def _check_converter() -> str:
    wheel.check_installed()
    wheel.check_loads(wheel.converter())
    # Bypass the cache, which would answer for a converter that no longer runs.
    if problem := convert_model(small_model(), build_sandbox(find_toolchain()), keep=False).problem:
        raise MkbError("self_test_failed", f"{problem}; run `pip install --force-reinstall mnn=={wheel.VERSION}`")
    return "converts an ONNX model for MNN"
