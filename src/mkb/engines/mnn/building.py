"""What building a kernel of the mnn form adds: MNN's headers, its library, and our host between the two."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from mkb.compiler import runtime
from mkb.compiler.device import Device
from mkb.compiler.toolchain import Toolchain
from mkb.engines.mnn.headers import INCLUDE_FOLDERS, framework_headers
from mkb.engines.mnn.releases import engine_libraries
from mkb.frozen import digest
from mkb.kernels.kernel import HEADER_SUFFIXES, Kernel
from mkb.system.home import cached

PRELUDE = "in_mnn/prelude.hpp"
# The options of MNN's official builds that a class's layout depends on.
MNN_FLAGS = ("-fno-rtti", "-DMNN_USE_THREAD_POOL", "-DMNN_SUPPORT_QUANT_EXTEND")
# The wheel is built with libstdc++'s older std::string. Android's libc++ takes no notice.
_OLDER_STRINGS = "-D_GLIBCXX_USE_CXX11_ABI=0"
SIMD_DEFINES = {"x86_64": "MNN_USE_SSE", "arm64": "MNN_USE_NEON"}

OWN_HEADERS = "_as_in_tree"
_TREE_FOLDERS = ("backend/cpu", "geometry", "shape")


@dataclass(frozen=True)
class MnnSdk:
    headers: Path
    include_folders: tuple[str, ...]
    libraries: dict[str, Path]  # By the name that each has on the target.

    @property
    def flags(self) -> list[str]:
        return [*MNN_FLAGS, _OLDER_STRINGS, *(f"-isystem{self.headers / name}" for name in self.include_folders)]


def link_folder(libraries: Mapping[str, Path]) -> Path:
    def make(folder: Path) -> None:
        for name, path in libraries.items():
            (folder / name).symlink_to(path)

    return cached("mnn-links", digest(repr(libraries)), make)


def link_flags(libraries: Mapping[str, Path]) -> list[str]:
    return [f"-L{link_folder(libraries)}", "-Wl,--no-as-needed", *(f"-l:{name}" for name in libraries)]


def build_host(toolchain: Toolchain, mnn: MnnSdk) -> Path:
    """Builds the library that runs a kernel in a session, and has the functions through which the kernel registers."""
    recipe = ["mnn/host/host.cpp", "-O1", "-shared", "-fPIC", "-pthread", *mnn.flags]
    # The loader knows the host by this soname when the kernel asks for it, and finds MNN beside the host.
    links = [*link_flags(mnn.libraries), *runtime.LOADER, "-Wl,-soname,runner", "-Wl,-rpath,$ORIGIN"]
    return runtime.build(toolchain, {"runner": [*recipe, *links]}) / "runner"


def compile_setup(toolchain: Toolchain, device: Device, mnn: MnnSdk) -> runtime.CompileSetup:
    flags = [*runtime.kernel_flags(device), *mnn.flags, f"-D{SIMD_DEFINES[device.arch]}"]
    headers, flags = runtime.precompile(toolchain, PRELUDE, ["include/mkb", "mnn/in_mnn", "regions"], flags)
    host = build_host(toolchain, mnn)
    return runtime.CompileSetup(
        flags=[*flags, "-iquote", OWN_HEADERS],
        link_flags=[str(host), *link_flags(mnn.libraries), "-Wl,--allow-shlib-undefined"],
        readable=[headers, host, mnn.headers, link_folder(mnn.libraries), *mnn.libraries.values()],
        runner=host,
        extra_files=forwarding_headers,
    )


def bundle_setup(toolchain: Toolchain, device: Device, mnn: MnnSdk) -> runtime.CompileSetup:
    """Returns the setup for a tuned model's kernels. Its runner is the library that puts them into MNN's sessions."""
    flags = [*runtime.kernel_flags(device), _OLDER_STRINGS]
    headers, flags = runtime.precompile(toolchain, "mkb/kernel.hpp", ["include/mkb"], flags)
    recipe = ["mnn/regions/for_judge.cpp", "-O1", "-shared", "-fPIC", "-pthread", *mnn.flags]
    links = [*link_flags(mnn.libraries), *runtime.LOADER, "-Wl,-rpath,$ORIGIN"]
    runner = runtime.build(toolchain, {"runner": [*recipe, *links]}) / "runner"
    return runtime.CompileSetup(flags, link_flags=[], readable=[headers], runner=runner)


def forwarding_headers(kernel: Kernel) -> dict[str, str]:
    """Returns headers that let a kernel include its own header as in MNN's tree: "backend/cpu/CPUName.hpp"."""
    return {
        f"{OWN_HEADERS}/{folder}/{PurePosixPath(name).name}": f'#include "{"../" * (folder.count("/") + 2)}{name}"\n'
        for name in kernel.files
        if name.endswith(HEADER_SUFFIXES)
        for folder in _TREE_FOLDERS
    }


def sdk_for(platform: str) -> MnnSdk:
    return MnnSdk(framework_headers(), INCLUDE_FOLDERS, engine_libraries(platform))
