"""Builds our own C++, once for each compiler and kind of device."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mkb.compiler.diagnostics import ENTRY_POINT
from mkb.compiler.toolchain import Toolchain, cpu_flags
from mkb.errors import MkbError
from mkb.frozen import digest
from mkb.home import cached
from mkb.targets.device import Device
from mkb.targets.sandbox import Sandbox

NATIVE = Path(__file__).parents[1] / "native"
KERNEL_HEADER = NATIVE / "include/mkb/kernel.hpp"
_SHARED = ("include", "protocol", "sandbox", "worker")
SANITIZE = ["-fsanitize=address", "-fno-omit-frame-pointer"]

# A kernel can open no library, so the runner brings those that it may need.
LOADER = ["-Wl,--no-as-needed", "-ldl", "-lm"]
_RUNNER = ["worker/runner.cpp", "-O2", "-pthread", *LOADER]
_SUPERVISOR = ["supervisor/supervisor.cpp", "-O3", "-ffp-contract=off"]
# MNN's wheel is built with libstdc++'s older std::string.
_BASELINE = ["baseline/baseline.cpp", "-O2", "-shared", "-fPIC", "-D_GLIBCXX_USE_CXX11_ABI=0"]


@dataclass(frozen=True)
class Setting:
    """What a kernel of one form is compiled with."""

    flags: Sequence[str]
    link_flags: Sequence[str]
    readable: Sequence[Path]


def kernel_flags(device: Device) -> list[str]:
    # -g1 gives the linker's errors their lines.
    return [
        "-std=c++17",
        "-O3",
        "-g1",
        "-fPIC",
        "-fvisibility=hidden",
        "-fno-math-errno",
        "-fopenmp-simd",
        *cpu_flags(device),
    ]


def build_sandbox(toolchain: Toolchain) -> Sandbox:
    return Sandbox(build(toolchain, {"confine": ["sandbox/confine.cpp", "-O0"]}) / "confine")


def build_programs(toolchain: Toolchain, device: Device, mnn: Path | None = None) -> Path:
    """A folder with the supervisor, the kernel's runner and MNN's. `mnn` is the library, where it is not the wheel."""
    recipes = {"supervisor": [*_SUPERVISOR, *cpu_flags(device)], "runner": _RUNNER, "baseline.so": _BASELINE}
    if mnn:
        recipes["baseline"] = ["baseline/main.cpp", "-O2", *LOADER]
        recipes["baseline.so"] = [*_BASELINE, "-Wl,--no-as-needed", f"-L{mnn.parent}", "-lMNN"]
        # Workers have no environment, so they find their libraries beside them.
        recipes = {name: [*recipe, "-Wl,-rpath,$ORIGIN"] for name, recipe in recipes.items()}
    return build(toolchain, recipes)


def build_emulator_tools(toolchain: Toolchain) -> Path:
    """A folder with what runs outside an emulator: the supervisor, and the launcher that confines it."""
    return build(toolchain, {"supervisor": _SUPERVISOR, "emulate": ["sandbox/emulate.cpp", "-O0"]})


def build_sanitized_runner(toolchain: Toolchain) -> Path:
    return build(toolchain, {"runner": [*_RUNNER, *SANITIZE, "-O0", "-DMKB_SANITIZE"]}) / "runner"


def portable_setting(toolchain: Toolchain, device: Device) -> Setting:
    headers, flags = precompile(toolchain, "mkb/kernel.hpp", ["include/mkb"], kernel_flags(device))
    # A missing MKB_KERNEL is then an error of the build, and not a crash on the target.
    return Setting(flags, [f"-Wl,--defsym=mkb_required={ENTRY_POINT}"], [headers])


def precompile(
    toolchain: Toolchain, header: str, folders: Sequence[str], flags: Sequence[str]
) -> tuple[Path, list[str]]:
    """A copy of `folders` of native/, with the precompiled form of one header in them, and the flags that use them."""
    precompiled = header + (".gch" if toolchain.family == "gcc" else ".pch")

    def make(folder: Path) -> None:
        for name in folders:
            shutil.copytree(NATIVE / name, folder / Path(name).name, copy_function=shutil.copyfile)
        _compile(toolchain, [*flags, f"-I{folder}", "-x", "c++-header", folder / header, "-o", folder / precompiled])

    # clang refuses a precompiled header once an upgrade has touched a system header in it.
    system = str(Path("/usr/include").stat().st_mtime_ns) if Path("/usr/include").exists() else ""
    folder = cached("header", digest(toolchain.identity, system, header, _sources_digest(*folders), *flags), make)
    use = (
        ["-include", f"{folder}/{header}"] if toolchain.family == "gcc" else ["-include-pch", f"{folder}/{precompiled}"]
    )
    return folder, [*flags, f"-I{folder}", *use]


def build(toolchain: Toolchain, recipes: Mapping[str, Sequence[str]], also: Sequence[str] = ()) -> Path:
    """A folder with a program for each recipe: a source under native/, then flags.

    A source may include its own folder, those that all share, and `also`.
    """

    def make(folder: Path) -> None:
        def build_one(name: str) -> None:
            source, *flags = *recipes[name], *toolchain.link_flags
            includes = [f"-I{NATIVE}", f"-I{NATIVE}/include"]
            _compile(toolchain, ["-std=c++17", "-s", *includes, NATIVE / source, *flags, "-o", folder / name])

        with ThreadPoolExecutor() as pool:
            list(pool.map(build_one, recipes))

    folders = sorted({*_SHARED, *also, *(recipe[0].partition("/")[0] for recipe in recipes.values())})
    return cached("programs", digest(toolchain.identity, _sources_digest(*folders), repr(recipes)), make)


@cache
def _sources_digest(*folders: str) -> str:
    return digest(*(path.read_bytes() for folder in folders for path in sorted((NATIVE / folder).rglob("*.[ch]pp"))))


def _compile(toolchain: Toolchain, arguments: Sequence[str | Path]) -> None:
    result = subprocess.run(
        [*toolchain.command, *arguments],
        env=toolchain.environment,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode != 0:
        raise MkbError(
            "broken_compiler",
            f"{toolchain.path} cannot build our own code. Check that the disk has room and that the C++ standard "
            f"library's headers are installed, or name another compiler in CXX. It said:\n{result.stderr[:2000]}",
        )
