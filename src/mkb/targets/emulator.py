"""Runs an arm64 binary on this machine under qemu-user, which can tell right from wrong but not fast from slow."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from mkb.compiler.build import check_compiles
from mkb.compiler.device import QEMU, Binary, Device
from mkb.compiler.runtime import build_emulator_tools, host_sandbox
from mkb.compiler.toolchain import ARM64_ROOT, Toolchain, find_arm64_toolchain, find_toolchain
from mkb.errors import Checks, MkbError
from mkb.frozen import digest
from mkb.system.home import cached
from mkb.system.sandbox import SYSTEM, Guard
from mkb.targets.host import install, job_files, supervise
from mkb.targets.observation import Observation
from mkb.targets.plan import OUTPUT_LIMIT, Plan, Workers, encode_plan, worker_commands

DEVICE = Device(
    arch="arm64",
    model="QEMU arm64",
    features=("asimd", "asimddp", "asimdhp", "bf16", "i8mm"),
    emulated=True,
    timing="none",
)

# Phones leave SVE off. Pointer authentication is slow to emulate, and changes nothing here.
CPU = "max,sve=off,sme=off,pauth=off"

_QEMU_MEMORY = 512 << 20
# An engine reads about the CPU to choose its code, and this machine's own files would tell it of another architecture.
_CPU_FILES = {
    "proc/cpuinfo": "processor : 0\nCPU implementer : 0x41\nCPU architecture: 8\nCPU variant : 0x0\n"
    "CPU part : 0xd4d\nCPU revision : 0\n",
    **{f"sys/devices/system/cpu/{name}": "0\n" for name in ("kernel_max", "possible", "present")},
}


def find_qemu() -> Path:
    if found := shutil.which("qemu-aarch64") or shutil.which("qemu-aarch64-static"):
        return Path(found).resolve()
    raise MkbError("no_qemu", "qemu-aarch64 was not found; on Debian and Ubuntu, run `apt install qemu-user`")


def guest_root() -> Path:
    """Returns the folder in which qemu first looks for an emulated program's files. It links into ARM64_ROOT."""

    def make(folder: Path) -> None:
        (folder / "lib").symlink_to(Path(ARM64_ROOT) / "lib")
        for name, text in _CPU_FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    return cached("guest-root", digest(str(ARM64_ROOT), repr(_CPU_FILES)), make)


@dataclass(frozen=True)
class Emulation:
    """A command of qemu's, and the sandbox around it."""

    command: Sequence[str | Path]  # To be followed by the emulated program.
    readable: Sequence[Path]
    guards: Guard  # The guards that this machine gives the sandbox. The worker cannot see them from inside.
    reserved_bytes: int = 0  # The addresses that qemu reserves for the emulated program.

    def run(self, plan: Plan, binary: Binary, model: bytes | None, libraries: Mapping[str, Path]) -> Observation:
        """Runs the workers in qemu, under this machine's own supervisor."""
        tools, folder = build_emulator_tools(find_toolchain()), install(binary.programs, libraries)
        kernel, baseline = worker_commands(binary, str(folder), bool(model))
        engine: tuple[str | Path, ...] = (folder, *libraries.values())

        def confined(worker: Sequence[str], *readable: str | Path) -> list[str]:
            limits = (plan.memory_limit + _QEMU_MEMORY, OUTPUT_LIMIT, self.reserved_bytes)
            words = (tools / "emulate", *limits, *SYSTEM, *self.readable, *readable, "--", *self.command, *worker)
            return list(map(str, words)) if worker else []

        for_kernel = (*engine, "assignments", "tuned") if binary.assignments or binary.tuned else (folder / "runner",)
        workers = Workers(
            confined(kernel, "kernel.so", *for_kernel), confined(baseline, "model", *engine), [], Guard(0)
        )
        seen = supervise(tools / "supervisor", encode_plan(plan, workers), job_files(binary, model), timed=False)
        return seen.with_sides(lambda side: side.model_copy(update={"guards": self.guards}))


@dataclass(frozen=True)
class Emulator:
    emulation: Emulation
    device: Device = DEVICE
    name: str = QEMU

    @classmethod
    def open(cls, argument: str, required: Guard) -> Self:
        qemu, root = find_qemu(), guest_root()
        return cls(Emulation([qemu, "-cpu", CPU, "-L", root], [qemu, root, ARM64_ROOT], host_sandbox(required).guards))

    @staticmethod
    def platform() -> str:
        return QEMU

    @staticmethod
    def toolchain() -> Toolchain:
        return find_arm64_toolchain()

    @staticmethod
    def checks(argument: str) -> Checks:
        return {"arm64 compiler": lambda: check_compiles(find_arm64_toolchain(), DEVICE), "qemu": _check_qemu}

    def run(self, plan: Plan, binary: Binary, model: bytes | None, libraries: Mapping[str, Path]) -> Observation:
        # The fewest timed calls are still made, because their outputs are verified too.
        return self.emulation.run(replace(plan, budget_ns=0, profiles=0), binary, model, libraries)


def _check_qemu() -> str:
    qemu = find_qemu()
    ran = subprocess.run([qemu, "--version"], env={}, capture_output=True, text=True, errors="replace", check=False)
    if ran.returncode != 0:
        reason = ran.stderr.strip() or f"status {ran.returncode}"
        raise MkbError(
            "no_qemu", f"{qemu} does not run ({reason}); on Debian and Ubuntu, run `apt reinstall qemu-user`"
        )
    return str(qemu)
