"""This machine's CPU, as Linux describes it."""

import os
import platform
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mkb.compiler.device import Arch, Device
from mkb.errors import MkbError
from mkb.targets.core_kinds import CoreKind, common_features, core_kinds, on_cores, processors

CPUS = Path("/sys/devices/system/cpu")

_ARCHES: dict[str, Arch] = {"x86_64": "x86_64", "aarch64": "arm64"}
_SIZES = ("cpu_capacity", "cpufreq/cpuinfo_max_freq")


def host_device() -> Device:
    if sys.platform != "linux" or platform.machine() not in _ARCHES:
        raise MkbError(
            "unsupported_system",
            f"kernels run on Linux on x86-64 or arm64, and this is {platform.system()} on {platform.machine()}; "
            "use a Linux virtual machine or container",
        )
    if sys.maxsize < 1 << 32:  # The 32-bit Raspberry Pi OS has a 64-bit Linux, which says that it is aarch64.
        raise MkbError("unsupported_system", "this system's programs are 32-bit; install its 64-bit edition")
    return describe_cpu(_ARCHES[platform.machine()], Path("/proc/cpuinfo").read_text(), os.sched_getaffinity(0))


def describe_cpu(arch: Arch, cpuinfo: str, usable: Iterable[int], cpus: Path = CPUS) -> Device:
    """Returns the device that /proc/cpuinfo and a folder like CPUS describe, of which we may use some cores."""
    cores = _ranked(usable, cpus)
    # In a container, /proc/cpuinfo may list other cores than those that we are given.
    known = {*processors(cpuinfo), *cores}
    kinds = core_kinds(cpuinfo, *({core: _number(cpus, core, name, 0) for core in known} for name in _SIZES))
    device = Device(
        arch=arch,
        model=_model(cpuinfo, max(kinds.values())),
        features=common_features(cpuinfo),
        cache_bytes=_caches(cpus, cores[0]),
    )
    return on_cores(device, kinds, cores)


def best_cores(count: int) -> list[int]:
    """Returns up to `count` usable cores: the biggest, on different physical cores where there are enough."""
    return _ranked(os.sched_getaffinity(0), CPUS)[:count]


def _ranked(cores: Iterable[int], cpus: Path) -> list[int]:
    def rank(core: int) -> tuple[int, ...]:
        first_sibling = _number(cpus, core, "topology/thread_siblings_list", core)
        # The highest-numbered core wins a tie, because core 0 tends to serve the interrupts.
        return first_sibling == core, *(_number(cpus, core, name, 0) for name in _SIZES), core

    return sorted(cores, key=rank, reverse=True)


def _model(cpuinfo: str, biggest: CoreKind) -> str:
    fields = next(reversed(processors(cpuinfo).values()), {})  # A board's name follows the last core.
    if biggest.name:  # An Arm CPU. Its "model name", where it has one, says no more than "ARMv8 Processor".
        return f"{fields['Model']} ({biggest})" if "Model" in fields else str(biggest)
    name = fields.get("model name", "Unknown CPU")
    # Virtual machines give one name to several generations.
    return f"{name} (family {fields['cpu family']}, model {fields.get('model')})" if "cpu family" in fields else name


def _caches(cpus: Path, core: int) -> dict[int, int]:
    sizes = {}
    for cache in sorted((cpus / f"cpu{core}/cache").glob("index*")):
        with suppress(OSError, ValueError):  # Many Arm systems leave these files out.
            if (cache / "type").read_text().strip() != "Instruction":
                sizes[int((cache / "level").read_text())] = int((cache / "size").read_text().strip("K\n")) << 10
    return sizes


def _number(cpus: Path, core: int, name: str, fallback: int) -> int:
    """Returns the first number in one of a core's files."""
    try:
        return int((cpus / f"cpu{core}" / name).read_text().replace("-", ",").split(",")[0])
    except (OSError, ValueError):
        return fallback
