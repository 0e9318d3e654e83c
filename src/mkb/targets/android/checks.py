"""What `mkb doctor` checks for a phone."""

from functools import cache

from mkb.compiler.ndk import find_ndk
from mkb.compiler.runtime import build_programs
from mkb.compiler.toolchain import Toolchain, cpu_flags
from mkb.errors import Checks
from mkb.targets.android import adb, fitness
from mkb.targets.android.readings import Description, describe


def phone_checks(serial: str | None) -> Checks:
    def link() -> adb.Link:
        return adb.Link(adb.choose(serial))

    @cache
    def description() -> Description:
        return describe(link())

    def phone() -> str:
        device = description().device
        return f"{device.model}, Android {description().android}; kernels get {' '.join(cpu_flags(device))}"

    def storage() -> str:
        with link().turn():
            link().push(bytes(1 << 20), "job/probe")
            link().run("clear")
        return f"{adb.FOLDER} can be written"

    def fit() -> str:
        fitness.wait_until_fit(link())
        return "idle, cool and charged"

    def build() -> str:
        build_programs(find_ndk(), description().device)
        return "the supervisor and the runner compile and link"

    return {
        "adb server": lambda: f"phones attached: {len(adb.attached())}",
        "phone": phone,
        "storage": storage,
        "fitness": fit,
        "ndk": lambda: _where(find_ndk()),
        "build": build,
    }


def _where(toolchain: Toolchain) -> str:
    return f"{toolchain} at {toolchain.path}"
