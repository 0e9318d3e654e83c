"""What a builder and a target tell each other. They may be different machines, so nothing here is a path."""

from typing import Literal, Self

from pydantic import Field

from mkb.frozen import Frozen

Arch = Literal["x86_64", "arm64"]
# The instruction sets that a kernel may use: those that the engine's build can use, or all that the CPU has.
Isa = Literal["engine", "native"]

QEMU = "qemu-arm64"
ANDROID_API = 28  # Android 9, the oldest that we build for.

_AFTER_AVX2 = ("avx512", "avx10", "avx_", "amx", "gfni", "vaes", "vpclmulqdq")


class Device(Frozen):
    arch: Arch
    model: str
    features: tuple[str, ...]  # As /proc/cpuinfo names them.
    cores: int = 1
    cache_bytes: dict[int, int] = Field(default_factory=dict)  # The data cache at each level, as one big core sees it.
    system: Literal["linux", "android"] = "linux"
    emulated: bool = False  # Its times say nothing of any real CPU.
    isa: Isa = "native"

    @property
    def platform(self) -> str:
        """Names the toolchain that builds for it. A machine's own compiler goes by its architecture."""
        return "android" if self.system == "android" else QEMU if self.emulated else self.arch

    @property
    def avx2_at_most(self) -> bool:
        """Whether kernels must keep to AVX2, as MNN's x86 build does. Its Arm build uses all that we compile for."""
        return self.isa == "engine" and self.arch == "x86_64"

    def under(self, isa: Isa) -> Self:
        """Returns the device as a kernel may use it, without the features that `isa` rules out."""
        device = self.model_copy(update={"isa": isa})
        features = [name for name in self.features if not (device.avx2_at_most and name.startswith(_AFTER_AVX2))]
        return device.model_copy(update={"features": tuple(features)})


class PhoneState(Frozen):
    """A phone as it was for one measurement. What it would not tell is None."""

    soc: str
    android: str
    build: str
    core_khz: dict[int, int]  # The highest clock of every core.
    cores_used: tuple[int, ...]
    allowed_khz: int | None  # The highest that the system allowed on the first of those.
    load: float | None  # The busy share of all cores, just before.
    cpu_celsius: float | None
    battery_celsius: float | None
    battery_percent: int | None
    thermal_status: int | None
    discarded: int  # Measurements before this one that were disturbed.


class Binary(Frozen):
    """A built kernel, with the programs that run it."""

    kernel: bytes
    supervisor: bytes
    runner: bytes
    baseline_runner: bytes
    assignments: bytes = b""  # In the mnn form, where the runner is a library: the models that it runs.
    companions: dict[str, bytes] = Field(default_factory=dict)  # By name, what they need and a phone lacks.
