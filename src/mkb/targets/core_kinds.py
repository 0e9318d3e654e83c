"""Tells a CPU's kinds of core apart. A kernel's speedup on one kind says little about another."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mkb.compiler.device import Device

# By the implementer and the part that /proc/cpuinfo gives, since on Arm it gives no name.
_ARM_CORES = {
    0x41: {
        0xD03: "Cortex-A53",
        0xD04: "Cortex-A35",
        0xD05: "Cortex-A55",
        0xD46: "Cortex-A510",
        0xD80: "Cortex-A520",
        0xD07: "Cortex-A57",
        0xD08: "Cortex-A72",
        0xD09: "Cortex-A73",
        0xD0A: "Cortex-A75",
        0xD0B: "Cortex-A76",
        0xD0D: "Cortex-A77",
        0xD41: "Cortex-A78",
        0xD47: "Cortex-A710",
        0xD4D: "Cortex-A715",
        0xD81: "Cortex-A720",
        0xD87: "Cortex-A725",
        0xD44: "Cortex-X1",
        0xD48: "Cortex-X2",
        0xD4E: "Cortex-X3",
        0xD82: "Cortex-X4",
        0xD85: "Cortex-X925",
        0xD0C: "Neoverse N1",
        0xD49: "Neoverse N2",
        0xD40: "Neoverse V1",
        0xD4F: "Neoverse V2",
    },
    0x51: {0x001: "Oryon"},
}
_MAKERS = {0x41: "Arm", 0x48: "HiSilicon", 0x4E: "Nvidia", 0x51: "Qualcomm", 0x53: "Samsung", 0x61: "Apple"}


class CoreKind(NamedTuple):
    """A kind of core. A bigger kind compares greater, and what the system does not tell is 0 or empty."""

    capacity: int
    khz: int
    name: str

    def __str__(self) -> str:
        return (self.name or "core") + (f" at {self.khz // 1000} MHz" if self.khz else "")


def processors(cpuinfo: str) -> dict[int, dict[str, str]]:
    """Returns the fields that /proc/cpuinfo has for each core."""
    found: dict[int, dict[str, str]] = {}
    fields: dict[str, str] = {}
    for name, value in re.findall(r"^(.+?)[ \t]*: *(.*)", cpuinfo, re.MULTILINE):
        if name == "processor" and value.isdigit():
            fields = found.setdefault(int(value), {})
        fields[name] = value.strip()
    return found


def common_features(cpuinfo: str) -> tuple[str, ...]:
    """Returns the features that every core has. Only those count, since a thread can be moved."""
    each = [set(line.split()) for line in re.findall(r"^(?:flags|Features)\s*:(.*)", cpuinfo, re.MULTILINE)]
    return tuple(sorted(set.intersection(*each))) if each else ()


def core_kinds(cpuinfo: str, capacity: Mapping[int, int], khz: Mapping[int, int]) -> dict[int, CoreKind]:
    names = {core: _name(fields) for core, fields in processors(cpuinfo).items()}
    unlisted = min(names.values()) if len(set(names.values())) == 1 else ""
    return {
        core: CoreKind(capacity.get(core, 0), khz.get(core, 0), names.get(core, unlisted)) for core in (*names, *khz)
    }


def on_cores(device: Device, kinds: Mapping[int, CoreKind], cores: Sequence[int]) -> Device:
    """Returns the device as it is when its threads get `cores`, in that order.

    Without its biggest kind of core it is another model, so that a farm never takes one for the other.
    """
    if len(set(map(str, kinds.values()))) <= 1:
        return device.model_copy(update={"cores": len(cores)})
    given = tuple(str(kinds[core]) for core in cores)
    model = device.model if given[0] == str(max(kinds.values())) else f"{device.model} on its {given[0]}"
    return device.model_copy(update={"model": model, "cores": len(cores), "core_kinds": given})


def _name(fields: Mapping[str, str]) -> str:
    if "CPU part" not in fields:
        return ""
    maker, part = int(fields.get("CPU implementer", "0"), 16), int(fields["CPU part"], 16)
    return _ARM_CORES.get(maker, {}).get(part) or f"{_MAKERS.get(maker, f'Maker {maker:#x}')} core {part:#05x}"
