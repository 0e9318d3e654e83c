"""Builds our own C++, once for each compiler and kind of device."""

import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mkb.compiler.device import QEMU, Device
from mkb.compiler.diagnostics import ENTRY_POINT
from mkb.compiler.toolchain import Toolchain, cpu_flags, find_toolchain
from mkb.errors import MkbError
from mkb.frozen import digest
from mkb.kernels.kernel import Kernel
from mkb.system.home import cached
from mkb.system.sandbox import Guard, Sandbox

NATIVE = Path(__file__).parents[1] / "native"
KERNEL_HEADER = NATIVE / "include/mkb/kernel.hpp"
_SHARED = ("include", "protocol", "regions", "sandbox", "worker")
SANITIZE = ["-fsanitize=address", "-fno-omit-frame-pointer"]

# A kernel cannot open a library, so the runner links the libraries that a kernel may need.
LOADER = ["-Wl,--no-as-needed", "-ldl", "-lm"]
_RUNNER = ["worker/runner.cpp", "-O2", "-pthread", *LOADER]
_SUPERVISOR = ["supervisor/supervisor.cpp", "-O3", "-ffp-contract=off"]


@dataclass(frozen=True)
class CompileSetup:
    """The flags and files with which kernels of one form are compiled."""

    flags: Sequence[str]
    link_flags: Sequence[str]
    readable: Sequence[Path]
    runner: Path | None = None  # Replaces the portable form's runner.
    extra_files: Callable[[Kernel], Mapping[str, str]] = lambda _: {}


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
        *_device_flags(device),
    ]


def _device_flags(device: Device) -> list[str]:
    return [*cpu_flags(device), *(["-DMKB_FP16"] if device.precision == "fp16" else [])]


def host_sandbox(required: Guard) -> Sandbox:
    """Returns this machine's sandbox. Raises MkbError if it lacks a guard that is required."""
    sandbox = build_sandbox(find_toolchain())
    if required:
        sandbox.require()
    return sandbox


def build_sandbox(toolchain: Toolchain) -> Sandbox:
    return Sandbox(build(toolchain, {"confine": ["sandbox/confine.cpp", "-O0"]}) / "confine")


def build_programs(toolchain: Toolchain, device: Device) -> dict[str, Path]:
    """Returns the runner of portable kernels, and the supervisor and the probe where the device has use for them."""
    recipes = {"runner": _RUNNER}
    if device.platform != QEMU:  # An emulator's supervisor runs outside it.
        recipes["supervisor"] = [*_SUPERVISOR, *cpu_flags(device)]
    if device.timing == "measured":
        recipes["probe"] = ["worker/probe.cpp", "-O2", "-ffp-contract=fast", "-pthread", *_device_flags(device)]
    return _build_apart(toolchain, recipes)


def build_emulator_tools(toolchain: Toolchain) -> Path:
    """Returns a folder with the programs outside an emulator: the supervisor, and the emulator's sandbox launcher."""
    return build(toolchain, {"supervisor": _SUPERVISOR, "emulate": ["sandbox/emulate.cpp", "-O0"]})


def build_engine_worker(toolchain: Toolchain, worker: Sequence[str], launcher_flags: Sequence[str] = ()) -> Path:
    """Returns a folder with `baseline.so`, which finds its engine beside it, and the `launcher` that starts it."""
    recipes = {
        "baseline.so": [*worker, "-O2", "-shared", "-fPIC", "-Wl,-rpath,$ORIGIN"],
        "launcher": ["worker/launcher.cpp", "-O2", "-pthread", "-rdynamic", *launcher_flags, *LOADER],
    }
    return build(toolchain, recipes)


def build_sanitized_runner(toolchain: Toolchain) -> Path:
    return build(toolchain, {"runner": [*_RUNNER, *SANITIZE, "-O0", "-DMKB_SANITIZE"]}) / "runner"


def portable_setup(toolchain: Toolchain, device: Device) -> CompileSetup:
    headers, flags = precompile(toolchain, "mkb/kernel.hpp", ["include/mkb"], kernel_flags(device))
    # The symbol makes a missing MKB_KERNEL a build error, and not a crash on the target.
    return CompileSetup(flags, [f"-Wl,--defsym=mkb_required={ENTRY_POINT}"], [headers])


def precompile(
    toolchain: Toolchain, header: str, folders: Sequence[str], flags: Sequence[str]
) -> tuple[Path, list[str]]:
    """Returns a copy of `folders` of native/ in which `header` is precompiled, and the flags that use the copy."""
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


def build(toolchain: Toolchain, recipes: Mapping[str, Sequence[str]]) -> Path:
    """Returns a folder with a program for each recipe. A recipe is a source under native/, followed by flags.

    A source may include files from its own top folder, and from the folders that all programs share.
    """

    def make(folder: Path) -> None:
        # Workers have no environment, so they find their libraries beside them.
        beside = ["-Wl,-rpath,$ORIGIN"] if toolchain.libraries else []

        def build_one(name: str) -> None:
            source, *flags = *recipes[name], *toolchain.link_flags, *beside
            includes = [f"-I{NATIVE}", f"-I{NATIVE}/include", f"-I{NATIVE / source.partition('/')[0]}"]
            _compile(toolchain, ["-std=c++17", "-s", *includes, NATIVE / source, *flags, "-o", folder / name])

        with ThreadPoolExecutor() as pool:
            list(pool.map(build_one, recipes))

    folders = sorted({*_SHARED, *(recipe[0].partition("/")[0] for recipe in recipes.values())})
    return cached("programs", digest(toolchain.identity, _sources_digest(*folders), repr(recipes)), make)


def _build_apart(toolchain: Toolchain, recipes: Mapping[str, Sequence[str]]) -> dict[str, Path]:
    """Gives each program its own entry in the cache, so that devices share the programs that are the same for them."""
    with ThreadPoolExecutor() as pool:
        folders = pool.map(lambda name: build(toolchain, {name: recipes[name]}), recipes)
        return {name: folder / name for name, folder in zip(recipes, folders, strict=True)}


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
