"""The cores that can be simulated."""

from dataclasses import dataclass
from typing import NamedTuple

from mkb.compiler.device import Arch

# The cycles that moving one line of 64 bytes takes. They are assumed, and the same for every core.
L2_LINE_CYCLES, MEMORY_LINE_CYCLES = 2, 5

_ARMV9 = ("asimd", "asimddp", "asimdhp", "bf16", "i8mm")


class Cache(NamedTuple):
    kib: int
    ways: int


@dataclass(frozen=True)
class Core:
    title: str
    llvm_cpu: str  # The name under which LLVM has the closest model of the pipeline, which may be another core's.
    l1: Cache  # Chip makers choose the caches' sizes. These are common choices in phones.
    l2: Cache
    width: int  # The instructions that the core takes in each cycle. LLVM's models count only their parts.
    multipliers: int = 2  # The vector multiply-adds that it starts in each cycle, in that model.
    misprediction_cycles: int = 11
    arch: Arch = "arm64"
    features: tuple[str, ...] = _ARMV9


CORES = {
    "cortex-a510": Core("Cortex-A510", "cortex-a510", Cache(32, 4), Cache(256, 8), width=3, misprediction_cycles=8),
    "cortex-a715": Core("Cortex-A715", "cortex-a715", Cache(64, 4), Cache(512, 8), width=5),
    # LLVM 19's cortex-x3 has two multiply-add pipes. The core has four, like its server twin.
    "cortex-x3": Core("Cortex-X3", "neoverse-v2", Cache(64, 4), Cache(1024, 8), width=8, multipliers=4),
}
