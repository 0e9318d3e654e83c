"""ONNX Runtime's library as its makers publish it: in this machine's wheel, for Arm Linux, and for Android."""

import importlib.util
from pathlib import Path

from mkb.compiler.device import QEMU
from mkb.errors import MkbError
from mkb.system.downloads import download_maven, download_wheel
from mkb.system.kits import Kit

VERSION = "1.32.0"
LIBRARY = "libonnxruntime.so"
INSTALL = f"run `pip install --force-reinstall onnxruntime=={VERSION}`"

_IN_WHEEL = f"onnxruntime/capi/{LIBRARY}.{VERSION}"
_IN_ARCHIVE = f"jni/arm64-v8a/{LIBRARY}"


def _check_android(folder: Path) -> str:
    if f"{VERSION}\0".encode() not in (folder / _IN_ARCHIVE).read_bytes():
        raise MkbError(
            "no_onnxruntime_android", f"{folder / _IN_ARCHIVE} is not ONNX Runtime {VERSION}; get {ANDROID.origin}"
        )
    return f"ONNX Runtime {VERSION}"


# The wheel is only unpacked, so its version of Python does not matter. The landmark's name has the release's version.
ARM64: Kit = Kit(
    name="onnxruntime-arm64",
    title="ONNX Runtime's wheel for Arm Linux",
    origin=f"onnxruntime-{VERSION}-cp311-cp311-manylinux_2_28_aarch64.whl",
    sha256="2303372a85299b6757b0e11e1cbf13e410ddf7e10c37f4b37e99d1c90e7daf7c",
    landmark=_IN_WHEEL,
    check=lambda _: f"ONNX Runtime {VERSION}",
    download=download_wheel,
)
ANDROID: Kit = Kit(
    name="onnxruntime-android",
    title="ONNX Runtime's release for Android",
    origin=f"com.microsoft.onnxruntime:onnxruntime-android:{VERSION}:aar",
    sha256=None,
    landmark=_IN_ARCHIVE,
    check=_check_android,
    download=download_maven,
)


def library(platform: str) -> Path:
    """Returns the library for a platform. Raises MkbError, with the cure, if it is not installed."""
    if platform == "android":
        return ANDROID.find() / _IN_ARCHIVE
    if platform == QEMU:
        return ARM64.find() / _IN_WHEEL
    spec = importlib.util.find_spec("onnxruntime")
    if spec and spec.origin and (path := Path(spec.origin).parents[1] / _IN_WHEEL).exists():
        return path
    raise MkbError("no_onnxruntime", f"ONNX Runtime {VERSION} is not installed; {INSTALL}")
