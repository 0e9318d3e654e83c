"""ncnn as a baseline."""

from collections.abc import Mapping
from pathlib import Path

from mkb.compiler import runtime
from mkb.compiler.device import QEMU, Arch
from mkb.compiler.toolchain import Toolchain
from mkb.engines.engine import Conversion, Engine
from mkb.engines.ncnn.releases import ANDROID, INSTALL, VERSION, android_library, converter, module, python_script
from mkb.errors import Checks, MkbError
from mkb.graphs.summary import NodeSummary
from mkb.system.sandbox import Sandbox
from mkb.tasks.task import Task


class Ncnn(Engine):
    title = "ncnn"
    avx2_at_most = False
    kits = (ANDROID,)
    host = None

    def version(self) -> str:
        return VERSION

    def why_not_on(self, platform: str) -> str | None:
        reason = "ncnn's wheel for Arm Linux has only a Python module, and an emulated core has no Python"
        return reason if platform == QEMU else None

    def how_to_install(self, platform: str) -> str:
        return INSTALL + f" and `mkb toolchain {ANDROID.name}`" * (platform == "android")

    def check_ready(self, platform: str) -> None:
        if reason := self.why_not_on(platform):
            raise MkbError("bad_option", f"{reason}; choose another --engine")
        converter()
        android_library() if platform == "android" else module()

    def checks(self, platform: str) -> Checks:
        def check() -> str:
            self.check_ready(platform)
            return VERSION

        return {ANDROID.name if platform == "android" else "ncnn": check}

    def convert(self, task: Task, sandbox: Sandbox, arch: Arch | None = None) -> Conversion:
        from mkb.engines.ncnn.convert import convert

        return convert(task, sandbox)

    def nodes(self, task: Task, sandbox: Sandbox) -> tuple[NodeSummary, ...]:
        return ()

    def worker(self, toolchain: Toolchain, platform: str) -> Path:
        source = "ncnn/library.cpp" if platform == "android" else "ncnn/wheel.cpp"
        return runtime.build_engine_worker(toolchain, [source, *runtime.LOADER])

    def libraries(self, platform: str) -> Mapping[str, Path]:
        return {"libncnn.so": android_library()} if platform == "android" else {"python.sh": python_script()}
