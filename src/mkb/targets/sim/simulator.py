"""The `sim:` targets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from mkb.compiler.build import check_compiles
from mkb.compiler.device import QEMU, Binary, Device
from mkb.compiler.runtime import host_sandbox
from mkb.compiler.toolchain import Toolchain, find_arm64_toolchain
from mkb.errors import Checks, MkbError
from mkb.system.sandbox import Guard
from mkb.targets.limits import estimated_limits
from mkb.targets.loops.llvm import find_llvm
from mkb.targets.observation import Observation, Side
from mkb.targets.plan import Plan
from mkb.targets.sim.cores import CORES, Core
from mkb.targets.sim.llvm import Llvm
from mkb.targets.sim.pricing import price
from mkb.targets.sim.qemu import COUNTING_QEMU, counting_emulation


class Simulator:
    def __init__(self, name: str, core: Core, required: Guard) -> None:
        sandbox = host_sandbox(required)
        self.name, self.device = name, _device(core)
        self._emulation = counting_emulation(core, sandbox.guards)
        self._llvm = Llvm(find_llvm(), core, sandbox)

    @classmethod
    def open(cls, argument: str, required: Guard) -> Self:
        return cls(f"sim:{argument}", _core(argument), required)

    @staticmethod
    def platform() -> str:
        return QEMU

    @staticmethod
    def toolchain() -> Toolchain:
        return find_arm64_toolchain()

    @staticmethod
    def checks(argument: str) -> Checks:
        device = _device(_core(argument))
        return {
            "arm64 compiler": lambda: check_compiles(find_arm64_toolchain(), device),
            "qemu": lambda: str(COUNTING_QEMU.find()),
            "llvm": lambda: str(find_llvm()),
        }

    def run(self, plan: Plan, binary: Binary, model: bytes | None, libraries: Mapping[str, Path]) -> Observation:
        seen = self._emulation.run(plan, binary, model, libraries).with_sides(self._with_estimate)
        return seen.model_copy(update={"limits": plan.work and estimated_limits(self._llvm.core, plan.work)})

    def _with_estimate(self, side: Side) -> Side:
        """Prices the longest of the counted calls, so that a kernel gains nothing by hurrying through only one."""
        if side.failure or not side.traces:
            return side
        longest = max(side.traces, key=lambda trace: trace.instructions)
        return side.model_copy(update={"estimate": price(longest, self._llvm)})


def _core(name: str) -> Core:
    if name not in CORES:
        targets = ", ".join(f"sim:{each}" for each in CORES)
        raise MkbError("unknown_target", f"there is no simulated core '{name}'; there are {targets}")
    return CORES[name]


def _device(core: Core) -> Device:
    return Device(
        arch=core.arch,
        model=f"Simulated {core.title}",
        features=core.features,
        cache_bytes={1: core.l1.kib << 10, 2: core.l2.kib << 10},
        emulated=True,
        timing="estimated",
    )
