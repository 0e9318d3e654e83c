"""What `mkb doctor` checks for targets other than the host."""

import subprocess
from collections.abc import Callable
from functools import cache

from mkb.cli.doctor_host import compiles
from mkb.compiler.ndk import find_ndk
from mkb.compiler.runtime import build_programs
from mkb.compiler.toolchain import Toolchain, cpu_flags, find_arm64_toolchain
from mkb.errors import Fault, MkbError
from mkb.mnn.releases import android_library
from mkb.targets.android import adb, hygiene
from mkb.targets.android.readings import Description, describe
from mkb.targets.device import QEMU
from mkb.targets.emulator import DEVICE, find_qemu

Steps = dict[str, Callable[[], str]]


def steps(target: str) -> Steps:
    if target == QEMU:
        return {"arm64 compiler": lambda: compiles(find_arm64_toolchain(), DEVICE), "qemu": _qemu}
    kind, _, serial = target.partition(":")
    return _phone_steps(serial or None) if kind == "android" else {}


def attached_phones() -> dict[str, tuple[bool, str]]:
    """Starts no adb server, since most machines have no use for one."""
    try:
        phones = adb.attached() if adb.server_is_up() else []
    except Fault as error:
        return {"adb server": (False, error.message)}
    usable = "attached; `mkb doctor --target android` tries it"
    return {f"android:{phone.serial}": (not phone.problem, phone.problem or usable) for phone in phones}


def _qemu() -> str:
    qemu = find_qemu()
    ran = subprocess.run([qemu, "--version"], env={}, capture_output=True, text=True, errors="replace", check=False)
    if ran.returncode != 0:
        reason = ran.stderr.strip() or f"status {ran.returncode}"
        raise MkbError(
            "no_qemu", f"{qemu} does not run ({reason}); on Debian and Ubuntu, run `apt reinstall qemu-user`"
        )
    return str(qemu)


def _phone_steps(serial: str | None) -> Steps:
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

    def fitness() -> str:
        hygiene.wait_until_fit(link())
        return "idle, cool and charged"

    def build() -> str:
        build_programs(find_ndk(), description().device, android_library())
        return "the supervisor and the runners compile and link"

    return {
        "adb server": lambda: f"phones attached: {len(adb.attached())}",
        "phone": phone,
        "storage": storage,
        "fitness": fitness,
        "ndk": lambda: _where(find_ndk()),
        "mnn-android": lambda: str(android_library()),
        "build": build,
    }


def _where(toolchain: Toolchain) -> str:
    return f"{toolchain} at {toolchain.path}"
