"""Finds a C++ compiler, and the flags that fit a device."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from mkb.compiler.device import Device
from mkb.errors import MkbError

# Where Debian keeps the cross compiler's C library.
ARM64_ROOT = Path("/usr/aarch64-linux-gnu")

_OLDEST = {"gcc": 9, "clang": 10}
_CURE = "install one (Debian and Ubuntu: apt install g++; Fedora: dnf install gcc-c++), or name one in CXX"

# Maps /proc/cpuinfo's name of an extension to the compilers' name.
_X86 = {
    **{name: name for name in ("ssse3", "popcnt", "avx", "avx2", "fma", "f16c", "bmi2")},
    **{name: name for name in ("avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd")},
    "sse4_1": "sse4.1",
    "sse4_2": "sse4.2",
    "bmi1": "bmi",
    "abm": "lzcnt",
}
_ARM = {"asimdhp": "fp16", "asimddp": "dotprod", "i8mm": "i8mm", "bf16": "bf16"}


@dataclass(frozen=True)
class Toolchain:
    path: Path
    family: Literal["gcc", "clang"]
    version: str
    machine: str
    target_flags: tuple[str, ...] = ()  # The flags that make the compiler build for another machine.
    link_flags: tuple[str, ...] = ()
    kit: str = ""  # The compiler's release, such as an NDK, if that fixes the system's headers and libraries too.
    libraries: tuple[Path, ...] = ()  # The libraries that compiled programs need and the device lacks.

    def __str__(self) -> str:
        return f"{self.family} {self.version}" + (f" ({self.kit})" if self.kit else "")

    @property
    def command(self) -> list[str | Path]:
        return [self.path, *self.target_flags]

    @property
    def identity(self) -> str:
        """A text that changes whenever the compiler does, even by a rebuild that keeps its version."""
        status = self.path.stat()
        return f"{self.path} {self} {self.target_flags} {status.st_size} {status.st_mtime_ns}"

    @property
    def folders(self) -> list[Path]:
        """The paths that the compiler may read: its own parts, and the system's headers."""
        prefixes = dict.fromkeys([self.path.parents[1], self.path.resolve().parents[1]])
        parts = ("bin", "include", "lib", "lib64", "libexec", "sysroot", self.machine)
        own = [prefix / part for prefix in prefixes for part in parts]
        return [self.path.resolve(), *own, Path("/usr/include"), ARM64_ROOT]

    @property
    def environment(self) -> dict[str, str]:
        return {"PATH": f"{self.path.parent}:/usr/bin:/bin"}


def find_toolchain() -> Toolchain:
    chosen = os.environ.get("CXX", "").removeprefix("ccache ").strip()
    for path in _candidates([chosen] if chosen else ["g++", "clang++", "c++"]):
        return identify(path)
    raise MkbError(
        "no_compiler", f"{f'CXX names {chosen}, which is' if chosen else 'a C++ compiler was'} not found; {_CURE}"
    )


def find_arm64_toolchain() -> Toolchain:
    """Returns the cross gcc or, if this machine's own compiler is clang, that clang with the cross gcc's libraries."""
    for path in _candidates(["aarch64-linux-gnu-g++"]):
        own = find_toolchain()
        return replace(own, target_flags=("--target=aarch64-linux-gnu",)) if own.family == "clang" else identify(path)
    raise MkbError(
        "no_compiler", "there is no compiler for arm64; on Debian and Ubuntu, run `apt install g++-aarch64-linux-gnu`"
    )


def cpu_flags(device: Device) -> list[str]:
    extensions = instruction_sets(device)[1:]
    if device.arch == "x86_64":
        return ["-march=x86-64", *(f"-m{name}" for name in extensions)]
    return ["+".join(["-march=armv8.2-a", *extensions]) if extensions else "-march=armv8-a"]


def instruction_sets(device: Device) -> list[str]:
    """Returns the instruction sets that `cpu_flags` lets a kernel use."""
    base, extensions = ("sse2", _X86) if device.arch == "x86_64" else ("neon", _ARM)
    return [base, *(flag for name, flag in extensions.items() if name in device.features)]


def required_features(device: Device) -> list[str]:
    """Returns the features that a CPU needs to run code built with `cpu_flags`, as /proc/cpuinfo names them."""
    used = [name for name in (_X86 if device.arch == "x86_64" else _ARM) if name in device.features]
    of_armv8_2 = [name for name in ("atomics", "asimdrdm", "crc32") if name in device.features]
    return used + of_armv8_2 if used and device.arch == "arm64" else used


def _candidates(names: list[str]) -> Iterator[Path]:
    for name in names:
        for folder in os.get_exec_path():
            found = shutil.which(name, path=folder)
            # ccache poses as the compiler, and could not reach its store from the sandbox.
            if found and Path(found).resolve().name != "ccache":
                yield Path(found).absolute()


def identify(path: Path) -> Toolchain:
    try:
        report = subprocess.run(
            [path, "-v"],
            capture_output=True,
            text=True,
            errors="replace",
            env={"LC_ALL": "C", "PATH": os.defpath},
            timeout=30,
            check=False,
        ).stderr
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MkbError("no_compiler", f"{path} does not run ({error}); {_CURE}") from None
    version = re.search(r"\b(gcc|clang) version (\d+)([\d.]*)", report)
    machine = re.search(r"^Target: (\S+)", report, re.MULTILINE)
    if not version or not machine or int(version[2]) < _OLDEST[version[1]]:
        raise MkbError("no_compiler", f"{path} is not gcc 9 or later, or clang 10 or later; {_CURE}")
    return Toolchain(path, "gcc" if version[1] == "gcc" else "clang", version[2] + version[3], machine[1])
