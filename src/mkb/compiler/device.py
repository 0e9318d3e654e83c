"""The data that a builder and a target exchange. They may be on different machines, so nothing here is a path."""

from collections import Counter
from typing import Literal, Self

from pydantic import Field

from mkb.frozen import Frozen
from mkb.tasks.precision import Precision

Arch = Literal["x86_64", "arm64"]
# The instruction sets that a kernel may use: those that the engine's build can use, or all that the CPU has.
Isa = Literal["engine", "native"]
TimingKind = Literal["measured", "estimated", "none"]

QEMU = "qemu-arm64"
ANDROID_API = 28  # Android 9, the oldest that we build for.

_AFTER_AVX2 = ("avx512", "avx10", "avx_", "amx", "gfni", "vaes", "vpclmulqdq")


class Device(Frozen):
    arch: Arch
    model: str
    features: tuple[str, ...]  # As /proc/cpuinfo names them.
    cores: int = 1
    core_kinds: tuple[str, ...] = ()  # Of the cores in the order that threads get them. Empty where all are alike.
    cache_bytes: dict[int, int] = Field(default_factory=dict)  # The data cache at each level, as one big core sees it.
    system: Literal["linux", "android"] = "linux"
    emulated: bool = False
    timing: TimingKind = "measured"
    precision: Precision = "fp32"  # That of the kernels that are built for it.
    avx2_at_most: bool = False  # Whether a kernel is refused if it uses instructions newer than AVX2.
    engines: tuple[str, ...] = ()  # Those that can be timed on it. If empty, this machine's are meant.

    @property
    def platform(self) -> str:
        """The name of the toolchain that builds for this device. A machine's own compiler goes by its architecture."""
        return "android" if self.system == "android" else QEMU if self.emulated and self.arch == "arm64" else self.arch

    def cores_for(self, threads: int) -> str | None:
        """Returns the kinds of core that this many threads run on, or None where the device has only one kind."""
        counts = Counter(self.core_kinds[:threads])
        return " + ".join(f"{count} x {kind}" if count > 1 else kind for kind, count in counts.items()) or None

    def within_avx2(self) -> Self:
        """Returns the device without its features that are newer than AVX2."""
        features = tuple(name for name in self.features if not name.startswith(_AFTER_AVX2))
        return self.model_copy(update={"features": features, "avx2_at_most": self.arch == "x86_64"})


class PhoneState(Frozen):
    """A phone's state during one measurement. A value that the phone did not report is None."""

    soc: str
    android: str
    build: str
    core_khz: dict[int, int]  # The highest clock of every core.
    cores_used: tuple[int, ...]
    allowed_khz: int | None  # The highest clock that the system allowed on the first of `cores_used`.
    load: float | None  # The busy share of all cores, just before the measurement.
    cpu_celsius: float | None
    battery_celsius: float | None
    battery_percent: int | None
    thermal_status: int | None
    discarded: int  # How many earlier measurements were disturbed, and so discarded.


class Binary(Frozen):
    """A built kernel, with the programs that run it."""

    kernel: bytes  # Empty where the baseline runs alone.
    supervisor: bytes  # Empty for an emulator, which runs under its own machine's supervisor.
    runner: bytes
    probe: bytes = b""  # It measures the hardware's limits, on a device that is timed.
    baseline_runner: bytes = b""  # A library, which the launcher starts.
    launcher: bytes = b""
    assignments: bytes = b""  # The models that the runner runs, in the mnn form, where the runner is a library.
    tuned: bytes = b""  # A whole model that calls on the kernel, which the baseline's worker then runs too.
    parent: bytes = b""  # Another kernel, to time this one in turns with.
    parent_assignments: bytes = b""  # The parent's, where they differ.
    listing: bytes = b""  # The kernel's instructions with their source lines, for profiling it.
    # The libraries that the programs need and a phone lacks, by file name.
    companions: dict[str, bytes] = Field(default_factory=dict)

    @property
    def kernels(self) -> dict[str, bytes]:
        """The files that change with the kernel, by name."""
        parent = {"parent.so": self.parent, "parent_assignments": self.parent_assignments} if self.parent else {}
        return {"kernel.so": self.kernel, **parent}

    @property
    def programs(self) -> dict[str, bytes]:
        """The files that stay the same from one kernel to the next, by name."""
        own = {"supervisor": self.supervisor, "runner": self.runner, "launcher": self.launcher, "probe": self.probe}
        return {**self.companions, **own, "baseline.so": self.baseline_runner}
