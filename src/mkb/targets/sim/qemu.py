"""The qemu that counts: release 7.2, built with plugins, as Debian 12 has it.

Debian 13 builds its qemu without plugins. Later releases also have Arm's memory copy instructions, which glibc uses
and a plugin cannot follow, so that a copy of any length would cost three instructions.
"""

import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from mkb.compiler import runtime
from mkb.compiler.toolchain import ARM64_ROOT, find_toolchain
from mkb.errors import MkbError
from mkb.system.debian import unpack_package
from mkb.system.downloads import Progress
from mkb.system.kits import Kit
from mkb.system.sandbox import Guard
from mkb.targets.emulator import CPU, Emulation, guest_root
from mkb.targets.sim.cores import Core

VERSION = "7.2"

_PROGRAMS = {"arm64": "qemu-aarch64", "x86_64": "qemu-x86_64"}
_LIBRARIES = "qemu-libraries"
# The program's addresses stay below this, and the plugin ends it if it reaches beyond 4 GiB, where qemu's memory is.
_ADDRESS_SPACE = 4 << 30
# Without these features glibc copies with vectors. qemu would run its `rep movsb` as a loop over single bytes.
_X86_CPU = "max,erms=off,fsrm=off"


def counting_emulation(core: Core, guards: Guard) -> Emulation:
    folder = COUNTING_QEMU.find()
    flags = ["-O2", "-shared", "-fPIC", f"-DMKB_GUEST_{core.arch.upper()}"]
    plugin = runtime.build(find_toolchain(), {"plugin.so": ["sim/plugin.cpp", *flags]}) / "plugin.so"
    caches = f"l1={core.l1.kib << 10},l1_ways={core.l1.ways},l2={core.l2.kib << 10},l2_ways={core.l2.ways}"
    # qemu's options double a comma that is part of a value.
    command = [*_command(folder, core.arch), "-plugin", f"file={str(plugin).replace(',', ',,')},{caches}"]
    if core.arch == "x86_64":
        return Emulation([*command, "-cpu", _X86_CPU], [folder, plugin], guards)
    root = guest_root()
    command += ["-cpu", CPU, "-L", str(root), "-R", str(_ADDRESS_SPACE)]
    return Emulation(command, [folder, plugin, root, ARM64_ROOT], guards, _ADDRESS_SPACE)


def _command(folder: Path, arch: str = "arm64") -> list[str]:
    program, libraries = str(folder / _PROGRAMS[arch]), folder / _LIBRARIES
    if not libraries.exists():
        return [program]
    # Workers have no environment. With -U, the emulated program still has none.
    return ["/usr/bin/env", f"LD_LIBRARY_PATH={libraries}", program, "-U", "LD_LIBRARY_PATH"]


def _check(folder: Path) -> str:
    def printed(option: str) -> str:
        try:
            ran = subprocess.run(
                [*_command(folder), option], env={}, capture_output=True, errors="replace", check=False
            )
        except OSError as error:
            return str(error)
        return ran.stdout + ran.stderr

    about = printed("--version").partition("\n")[0]
    if not re.search(rf"version {re.escape(VERSION)}\b", about) or "-plugin" not in printed("-help"):
        problem = f"{folder / _PROGRAMS['arm64']} is not {COUNTING_QEMU.title} ({about})"
        raise MkbError("no_qemu", f"{problem}; run `mkb toolchain {COUNTING_QEMU.name}`")
    return about


def _of_the_system() -> Path | None:
    """Returns the folder of the qemu on the PATH, if that qemu can count."""
    if found := shutil.which(_PROGRAMS["arm64"]):
        with suppress(MkbError):
            _check(folder := Path(found).resolve().parent)
            return folder
    return None


def _download(origin: str, folder: Path, progress: Progress) -> Path:
    """Returns a folder with Debian 12's qemu and its libraries, apart from the C and C++ runtimes."""
    progress("downloading", 0, None)
    root, kit = unpack_package("qemu-user", "bookworm", folder / "apt"), folder / "qemu"
    (kit / _LIBRARIES).mkdir(parents=True)
    for name in _PROGRAMS.values():
        shutil.copy(root / "usr/bin" / name, kit)
    # Those runtimes are in /lib. They must be the system's, since its loader starts qemu and its compiler the plugin.
    for library in root.glob("usr/lib/*-linux-gnu/lib*.so.*"):
        shutil.copy(library, kit / _LIBRARIES, follow_symlinks=False)
    return kit


COUNTING_QEMU: Kit = Kit(
    name="qemu",
    title=f"qemu {VERSION} with plugins",
    origin="Debian 12's package qemu-user",
    sha256=None,  # Debian updates the package, and signs each update.
    landmark=_PROGRAMS["arm64"],
    check=_check,
    elsewhere=_of_the_system,
    download=_download,
)
