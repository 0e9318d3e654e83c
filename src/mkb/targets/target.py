"""What a target is: a place where the supervisor runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol, Self

from mkb.compiler.device import Binary, Device
from mkb.compiler.toolchain import Toolchain
from mkb.errors import Checks
from mkb.system.sandbox import Guard
from mkb.targets.observation import Observation
from mkb.targets.plan import Plan


class Target(Protocol):
    @property
    def name(self) -> str:
        """The target's full name, as an evaluation records it."""

    @property
    def device(self) -> Device:
        """The target's CPU, which also says whether its timing is measured, estimated or none."""

    @classmethod
    def open(cls, argument: str, required: Guard) -> Self:
        """Connects to a target of this kind. `argument` is what follows the colon in the target's name."""

    @staticmethod
    def platform() -> str:
        """Returns the `platform` of the target's devices."""

    @staticmethod
    def toolchain() -> Toolchain:
        """Returns the compiler that builds for the target. Raises MkbError, with the cure, if there is none."""

    @staticmethod
    def checks(argument: str) -> Checks:
        """Returns the checks of what the target needs, besides what this machine needs anyway."""

    def run(self, plan: Plan, binary: Binary, model: bytes | None, libraries: Mapping[str, Path]) -> Observation:
        """Runs a kernel, the engine's `model`, or both in turns. Raises Fault if the device fails.

        `libraries` are the engine's, on this machine, by the names under which the workers look for them.
        """
