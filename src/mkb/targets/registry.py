"""The registry of targets. Each target is named by its module, since importing a target can be slow."""

import pkgutil
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from mkb.errors import MkbError
from mkb.targets.sim.cores import CORES

if TYPE_CHECKING:
    from mkb.system.sandbox import Guard
    from mkb.targets.target import Target


class _Registration(NamedTuple):
    location: str
    argument: str = ""  # What may follow the target's name and a colon.
    choices: Collection[str] = ()  # The arguments, where one of a few must be given.


TARGETS = {
    "host": _Registration("mkb.targets.host:Host"),
    "android": _Registration("mkb.targets.android.phone:Phone", "SERIAL"),
    "qemu-arm64": _Registration("mkb.targets.emulator:Emulator"),
    "sim": _Registration("mkb.targets.sim.simulator:Simulator", "CORE", CORES),
}


def _spellings(name: str, kind: _Registration) -> list[str]:
    if kind.choices:
        return [f"{name}:{choice}" for choice in kind.choices]
    return [name, f"{name}:{kind.argument}"] if kind.argument else [name]


USAGE = ", ".join(spelling for name, kind in TARGETS.items() for spelling in _spellings(name, kind))


def target_class(name: str) -> type["Target"]:
    """Returns the class of a target, whose name is as --target takes it."""
    kind, colon, _ = name.partition(":")
    if kind not in TARGETS or (colon and not TARGETS[kind].argument):
        raise MkbError("unknown_target", f"there is no target '{name}'; there are {USAGE}")
    found: type[Target] = pkgutil.resolve_name(TARGETS[kind].location)
    return found


def open_target(name: str, required: "Guard") -> "Target":
    return target_class(name).open(name.partition(":")[2], required)


def builds_for(platform: str) -> type["Target"]:
    """Returns the kind of target whose toolchain builds for a platform."""
    return next(kind for kind in map(target_class, TARGETS) if kind.platform() == platform)
