"""The qemu that counts, which must be able to load our plugin."""

import re
import shutil
import subprocess
from pathlib import Path

from mkb.compiler import runtime
from mkb.compiler.device import Arch
from mkb.compiler.toolchain import ARM64_ROOT, find_toolchain
from mkb.errors import MkbError
from mkb.system.sandbox import Guard
from mkb.targets.emulator import CPU, Emulation
from mkb.targets.sim.cores import Core

_PROGRAMS = {"arm64": "qemu-aarch64", "x86_64": "qemu-x86_64"}
# The program's addresses stay below this, and the plugin ends it if it reaches beyond 4 GiB, where qemu's memory is.
_ADDRESS_SPACE = 4 << 30
# Without these features glibc copies with vectors. qemu would run its `rep movsb` as a loop over single bytes.
_X86_CPU = "max,erms=off,fsrm=off"


def find_counting_qemu(arch: Arch) -> Path:
    found = shutil.which(_PROGRAMS[arch])
    if not found:
        raise MkbError("no_qemu", f"{_PROGRAMS[arch]} was not found; on Debian and Ubuntu, run `apt install qemu-user`")
    if "-plugin" not in _printed(Path(found), "-help"):
        raise MkbError("no_qemu", f"{found} was built without plugins, so it cannot count instructions")
    return Path(found).resolve()


def counting_emulation(core: Core, guards: Guard) -> Emulation:
    qemu = find_counting_qemu(core.arch)
    plugin = _build_plugin(qemu, core.arch)
    caches = f"l1={core.l1.kib << 10},l1_ways={core.l1.ways},l2={core.l2.kib << 10},l2_ways={core.l2.ways}"
    # qemu's options double a comma that is part of a value.
    counting = ["-plugin", f"file={str(plugin).replace(',', ',,')},{caches}"]
    if core.arch == "x86_64":
        return Emulation([qemu, "-cpu", _X86_CPU, *counting], [qemu, plugin], guards)
    command: list[str | Path] = [qemu, "-cpu", CPU, "-L", ARM64_ROOT, "-R", str(_ADDRESS_SPACE), *counting]
    return Emulation(command, [qemu, plugin, ARM64_ROOT], guards, _ADDRESS_SPACE)


def _build_plugin(qemu: Path, arch: Arch) -> Path:
    release = re.search(r"version (\d+)", _printed(qemu, "--version"))
    interface = 2 if release and int(release[1]) >= 9 else 1  # The oldest that each release accepts.
    flags = ["-O2", "-shared", "-fPIC", f"-DMKB_PLUGIN_VERSION={interface}", f"-DMKB_GUEST_{arch.upper()}"]
    return runtime.build(find_toolchain(), {"plugin.so": ["sim/plugin.cpp", *flags]}) / "plugin.so"


def _printed(qemu: Path, option: str) -> str:
    return subprocess.run([qemu, option], env={}, capture_output=True, text=True, errors="replace", check=False).stdout
