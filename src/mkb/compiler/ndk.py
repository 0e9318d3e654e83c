"""The Android NDK, as a toolchain for arm64-v8a."""

import os
import platform
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mkb.compiler.device import ANDROID_API
from mkb.compiler.toolchain import Toolchain, identify
from mkb.errors import MkbError
from mkb.system.kits import Kit

_OLDEST = 27
_COMPILER = "toolchains/llvm/prebuilt/linux-x86_64/bin/clang++"
_TARGET = (f"--target=aarch64-linux-android{ANDROID_API}",)
_LINK = ("-Wl,-z,max-page-size=16384",)  # Some phones have pages of 16 KiB, and r27 aligns to them only when asked.


def _release(folder: Path) -> str:
    return f"NDK {'.'.join(map(str, _revision(folder)))}"


def _revision(folder: Path) -> tuple[int, ...]:
    properties = folder / "source.properties"
    match = properties.is_file() and re.search(r"Pkg\.Revision *= *(\d+)\.(\d+)\.(\d+)", properties.read_text())
    if not match or int(match[1]) < _OLDEST:
        raise MkbError(
            "no_ndk",
            f"{folder} is not NDK r{_OLDEST} or later; name a newer one in ANDROID_NDK_HOME, or unset that and run "
            "`mkb toolchain ndk`",
        )
    return tuple(map(int, match.groups()))


def _users_own() -> Path | None:
    """Returns the NDK named in the environment or, unless we installed an NDK, the newest in the usual places."""
    if named := os.environ.get("ANDROID_NDK_HOME") or os.environ.get("ANDROID_NDK_ROOT"):
        return Path(named).expanduser().absolute()
    if NDK.folder.exists():
        return None
    sdks = [os.environ.get("ANDROID_HOME"), os.environ.get("ANDROID_SDK_ROOT"), "~/Android/Sdk", "/usr/lib/android-sdk"]
    found = [path for sdk in sdks if sdk for path in Path(sdk).expanduser().absolute().glob("ndk/*")]
    usable = {}
    for folder in (*found, Path("/opt/android-ndk")):
        with suppress(MkbError):
            usable[_revision(folder)] = folder
    return usable[max(usable)] if usable else None


NDK: Kit = Kit(
    name="ndk",
    title="the Android NDK for Linux",
    origin="https://dl.google.com/android/repository/android-ndk-r30-linux.zip",
    sha256="753611f410d002cfcd3f3dc2ef49aad532089d3180b436c060a90bf0fcb64df2",
    landmark=_COMPILER,
    check=_release,
    elsewhere=_users_own,
)


def _identify(compiler: Path) -> Toolchain:
    try:
        return identify(compiler)
    except MkbError:
        cure = (
            "run `mkb toolchain ndk`, or name another NDK in ANDROID_NDK_HOME"
            if platform.machine() == "x86_64"
            else f"the NDK is for x86-64, and this machine is {platform.machine()}; build on an x86-64 machine, which "
            "can reach this machine's phones through ANDROID_ADB_SERVER_PORT or a farm"
        )
        raise MkbError("no_ndk", f"the NDK's compiler {compiler} does not run; {cure}") from None


def find_ndk() -> Toolchain:
    folder = NDK.find()
    compiler = folder / _COMPILER
    # Android gives our programs no C++ library. The runner and its kernel must share one copy, as must the baseline and
    # its engine.
    cxx_library = compiler.parents[1] / "sysroot/usr/lib/aarch64-linux-android/libc++_shared.so"
    return replace(
        _identify(compiler), target_flags=_TARGET, link_flags=_LINK, kit=_release(folder), libraries=(cxx_library,)
    )
