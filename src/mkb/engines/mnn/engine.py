"""MNN as an engine."""

from mkb.compiler import runtime
from mkb.compiler.device import QEMU, Device
from mkb.compiler.ndk import find_ndk
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import Toolchain, find_toolchain
from mkb.engines.engine import BaselineRunner, Conversion, Engine
from mkb.engines.mnn import wheel
from mkb.engines.mnn.convert import convert, convert_model, dump_json
from mkb.engines.mnn.edges import convert_for_timing
from mkb.engines.mnn.host import MnnHost
from mkb.engines.mnn.nodes import mnn_nodes
from mkb.engines.mnn.releases import ANDROID, TREE, android_library
from mkb.errors import Checks, MkbError
from mkb.graphs.summary import NodeSummary
from mkb.system.sandbox import Sandbox
from mkb.targets.target import Loader
from mkb.tasks.reference import small_model
from mkb.tasks.task import Task

# MNN's wheel is built with libstdc++'s older std::string.
_BASELINE = ["mnn/baseline/baseline.cpp", "-O2", "-shared", "-fPIC", "-D_GLIBCXX_USE_CXX11_ABI=0"]


class Mnn(Engine):
    title = "MNN"
    avx2_at_most = True
    kits = (ANDROID, TREE)
    host = MnnHost()

    def version(self) -> str:
        wheel.check_installed()
        return wheel.VERSION

    def runs_on(self, platform: str) -> bool:
        return platform != QEMU

    def check_ready(self, platform: str) -> None:
        wheel.check_installed()
        if platform == "android":
            android_library()

    def checks(self, platform: str) -> Checks:
        if platform == "android":
            return {"mnn-android": self._check_android}
        return {"mnn": _check_engine, "converter": _check_converter}

    def convert(self, task: Task, sandbox: Sandbox) -> Conversion:
        return convert_for_timing(task, sandbox)

    def nodes(self, task: Task, sandbox: Sandbox) -> tuple[NodeSummary, ...]:
        model = convert(task, sandbox).model
        dump = model and dump_json(model, sandbox)
        return mnn_nodes(dump) if dump else ()

    def runner(self, toolchain: Toolchain, device: Device) -> BaselineRunner:
        if device.platform != "android":
            return BaselineRunner(runtime.build(toolchain, {"baseline.so": _BASELINE}) / "baseline.so")
        library = android_library()
        recipes = {
            "baseline": ["mnn/baseline/main.cpp", "-O2", *runtime.LOADER],
            "baseline.so": [*_BASELINE, "-Wl,--no-as-needed", f"-L{library.parent}", "-lMNN"],
        }
        folder = runtime.build(toolchain, recipes)
        return BaselineRunner(folder / "baseline.so", [folder / "baseline", library])

    def loader(self) -> Loader:
        return Loader(wheel.baseline_loader(), {"libMNN.so": wheel.engine()})

    def _check_android(self) -> str:
        """Returns where MNN's Android library is, once the baseline has been linked against it."""
        library = android_library()
        self.runner(find_ndk(), Device(arch="arm64", model="any", features=(), system="android"))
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
