"""This machine's CPU, as Linux describes it."""

import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

from mkb.compiler.device import Arch, Device
from mkb.errors import MkbError

CPUS = Path("/sys/devices/system/cpu")

_ARCHES: dict[str, Arch] = {"x86_64": "x86_64", "aarch64": "arm64"}


def host_device() -> Device:
    if sys.platform != "linux" or platform.machine() not in _ARCHES:
        raise MkbError(
            "unsupported_system",
            f"kernels run on Linux on x86-64 or arm64, and this is {platform.system()} on {platform.machine()}; "
            "use a Linux virtual machine or container",
        )
    device = parse_cpuinfo(_ARCHES[platform.machine()], Path("/proc/cpuinfo").read_text())
    return device.model_copy(update={"cores": len(os.sched_getaffinity(0)), "cache_bytes": _caches(best_cores(1)[0])})


def parse_cpuinfo(arch: Arch, text: str) -> Device:
    fields = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in text.splitlines())}
    model = fields.get("model name") or f"Arm CPU {fields.get('CPU implementer')}:{fields.get('CPU part')}"
    if "cpu family" in fields:  # Virtual machines give one name to several generations.
        model += f" (family {fields['cpu family']}, model {fields.get('model')})"
    return Device(
        arch=arch, model=model, features=tuple(sorted((fields.get("flags") or fields.get("Features", "")).split()))
    )


def best_cores(count: int) -> list[int]:
    """Returns up to `count` usable cores: the biggest, on different physical cores where there are enough."""

    def rank(core: int) -> tuple[bool, int, int, int]:
        first_sibling = _number(core, "topology/thread_siblings_list", core)
        # The highest-numbered core wins a tie, because core 0 tends to serve the interrupts.
        return (
            first_sibling == core,
            _number(core, "cpu_capacity", 0),
            _number(core, "cpufreq/cpuinfo_max_freq", 0),
            core,
        )

    return sorted(os.sched_getaffinity(0), key=rank, reverse=True)[:count]


def _caches(core: int) -> dict[int, int]:
    sizes = {}
    for cache in sorted((CPUS / f"cpu{core}/cache").glob("index*")):
        with suppress(OSError, ValueError):  # Many Arm systems leave these files out.
            if (cache / "type").read_text().strip() != "Instruction":
                sizes[int((cache / "level").read_text())] = int((cache / "size").read_text().strip("K\n")) << 10
    return sizes


def _number(core: int, name: str, fallback: int) -> int:
    """Returns the first number in one of a core's files."""
    try:
        return int((CPUS / f"cpu{core}" / name).read_text().replace("-", ",").split(",")[0])
    except (OSError, ValueError):
        return fallback
