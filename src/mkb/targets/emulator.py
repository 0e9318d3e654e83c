"""Runs an arm64 binary on this machine under qemu-user, which can tell right from wrong but not fast from slow."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from mkb.errors import MkbError
from mkb.targets.cpu import best_cores
from mkb.targets.device import Binary, Device
from mkb.targets.host import install, supervise
from mkb.targets.observation import CaseObservation, Observation
from mkb.targets.plan import MEMORY_LIMIT, OUTPUT_LIMIT, Launch, Plan, encode_plan
from mkb.targets.sandbox import SYSTEM, Guard

# Where Debian keeps the cross compiler's C library.
ARM64_ROOT = Path("/usr/aarch64-linux-gnu")
DEVICE = Device(
    arch="arm64", model="QEMU arm64", features=("asimd", "asimddp", "asimdhp", "bf16", "i8mm"), emulated=True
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
    guards: Guard  # Those that this machine gives the launcher. The runner cannot see them from inside.

    def run(self, plan: Plan, binary: Binary, baseline_model: bytes | None) -> Observation:
        """MNN is not run, since there is no time to compare."""
        runner = install({"runner": binary.runner}) / "runner"
        limits = (MEMORY_LIMIT + _QEMU_MEMORY, OUTPUT_LIMIT)
        confined = (self.tools / "emulate", *limits, *SYSTEM, ARM64_ROOT, self.qemu, runner, "kernel.so", "--")
        emulated = (self.qemu, "-cpu", "max", "-L", ARM64_ROOT, runner, "./kernel.so")
        launch = Launch([str(word) for word in (*confined, *emulated)], [], best_cores(plan.threads), Guard(0))
        # The fewest timed calls are still made, because their outputs are verified too.
        request = encode_plan(replace(plan, budget_ns=0), launch)
        seen = supervise(self.tools / "supervisor", request, {"kernel.so": binary.kernel})
        guarded = [case.kernel.model_copy(update={"guards": self.guards}) for case in seen.cases]
        cases = tuple(CaseObservation(kernel=kernel, baseline=None) for kernel in guarded)
        return seen.model_copy(update={"cases": cases})
