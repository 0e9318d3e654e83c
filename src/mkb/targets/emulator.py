"""Runs an arm64 binary on this machine under qemu-user, which can tell right from wrong but not fast from slow."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from mkb.compiler.build import check_compiles
from mkb.compiler.device import QEMU, Binary, Device
from mkb.compiler.runtime import build_emulator_tools, host_sandbox
from mkb.compiler.toolchain import ARM64_ROOT, Toolchain, find_arm64_toolchain, find_toolchain
from mkb.errors import Checks, MkbError
from mkb.system.sandbox import SYSTEM, Guard
from mkb.targets.cpu import best_cores
from mkb.targets.host import install, supervise
from mkb.targets.observation import CaseObservation, Observation
from mkb.targets.plan import MEMORY_LIMIT, OUTPUT_LIMIT, Plan, Workers, encode_plan
from mkb.targets.target import Loader

DEVICE = Device(
    arch="arm64",
    model="QEMU arm64",
    features=("asimd", "asimddp", "asimdhp", "bf16", "i8mm"),
    emulated=True,
    timing="none",
)

_QEMU_MEMORY = 512 << 20


def find_qemu() -> Path:
    if found := shutil.which("qemu-aarch64") or shutil.which("qemu-aarch64-static"):
        return Path(found).resolve()
    raise MkbError("no_qemu", "qemu-aarch64 was not found; on Debian and Ubuntu, run `apt install qemu-user`")


@dataclass(frozen=True)
class Emulator:
    qemu: Path
    tools: Path  # This machine's own supervisor, and the launcher that confines qemu.
    guards: Guard  # The guards that this machine gives the launcher. The runner cannot see them from inside.
    device: Device = DEVICE
    name: str = QEMU

    @classmethod
    def open(cls, argument: str, required: Guard) -> Self:
        qemu, guards = find_qemu(), host_sandbox(required).guards
        return cls(qemu, build_emulator_tools(find_toolchain()), guards)

    @staticmethod
    def platform() -> str:
        return QEMU

    @staticmethod
    def toolchain() -> Toolchain:
        return find_arm64_toolchain()

    @staticmethod
    def checks(argument: str) -> Checks:
        return {"arm64 compiler": lambda: check_compiles(find_arm64_toolchain(), DEVICE), "qemu": _check_qemu}

    def run(self, plan: Plan, binary: Binary, model: bytes | None, loader: Callable[[], Loader]) -> Observation:
        """Runs the kernel alone, since there is no time to compare."""
        runner = install({"runner": binary.runner}) / "runner"
        limits = (MEMORY_LIMIT + _QEMU_MEMORY, OUTPUT_LIMIT)
        confined = (self.tools / "emulate", *limits, *SYSTEM, ARM64_ROOT, self.qemu, runner, "kernel.so", "--")
        emulated = (self.qemu, "-cpu", "max", "-L", ARM64_ROOT, runner, "./kernel.so")
        workers = Workers([str(word) for word in (*confined, *emulated)], [], best_cores(plan.threads), Guard(0))
        # The fewest timed calls are still made, because their outputs are verified too.
        request = encode_plan(replace(plan, budget_ns=0), workers)
        seen = supervise(self.tools / "supervisor", request, {"kernel.so": binary.kernel})
        guarded = [case.kernel.model_copy(update={"guards": self.guards}) for case in seen.cases]
        cases = tuple(CaseObservation(kernel=kernel, baseline=None) for kernel in guarded)
        return seen.model_copy(update={"cases": cases})


def _check_qemu() -> str:
    qemu = find_qemu()
    ran = subprocess.run([qemu, "--version"], env={}, capture_output=True, text=True, errors="replace", check=False)
    if ran.returncode != 0:
        reason = ran.stderr.strip() or f"status {ran.returncode}"
        raise MkbError(
            "no_qemu", f"{qemu} does not run ({reason}); on Debian and Ubuntu, run `apt reinstall qemu-user`"
        )
    return str(qemu)
