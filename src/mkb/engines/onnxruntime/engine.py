"""ONNX Runtime as a baseline, with all its graph optimisations on."""

from collections.abc import Mapping
from pathlib import Path

from mkb.compiler import runtime
from mkb.compiler.device import QEMU, Arch
from mkb.compiler.toolchain import Toolchain
from mkb.engines.engine import Conversion, Engine
from mkb.engines.onnxruntime.host import OnnxRuntimeHost
from mkb.engines.onnxruntime.releases import ANDROID, ARM64, INSTALL, LIBRARY, VERSION, library
from mkb.errors import Checks
from mkb.graphs.summary import NodeSummary
from mkb.system.sandbox import Sandbox
from mkb.targets.cpu import host_device
from mkb.tasks.reference import check_onnxruntime
from mkb.tasks.task import Task

_KITS = {"android": ANDROID, QEMU: ARM64}
_WORKER = ["onnxruntime/worker.cpp", "-pthread", *runtime.LOADER]


class OnnxRuntime(Engine):
    title = "ONNX Runtime"
    avx2_at_most = False
    kits = (ANDROID, ARM64)
    host = OnnxRuntimeHost()

    def version(self) -> str:
        return VERSION

    def why_not_on(self, platform: str) -> str | None:
        return None

    def how_to_install(self, platform: str) -> str:
        return f"run `mkb toolchain {_KITS[platform].name}`" if platform in _KITS else INSTALL

    def check_ready(self, platform: str) -> None:
        library(platform)

    def checks(self, platform: str) -> Checks:
        if kit := _KITS.get(platform):
            return {kit.name: lambda: str(library(platform))}
        return {"onnxruntime": check_onnxruntime}

    def convert(self, task: Task, sandbox: Sandbox, arch: Arch | None = None) -> Conversion:
        from mkb.engines.onnxruntime.convert import model_for

        return Conversion(model=model_for(task, arch or host_device().arch))

    def nodes(self, task: Task, sandbox: Sandbox) -> tuple[NodeSummary, ...]:
        return ()

    def worker(self, toolchain: Toolchain, platform: str) -> Path:
        return runtime.build_engine_worker(toolchain, _WORKER)

    def libraries(self, platform: str) -> Mapping[str, Path]:
        return {LIBRARY: library(platform)}
