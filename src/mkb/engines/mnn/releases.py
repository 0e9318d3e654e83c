"""What MNN's makers publish besides this machine's wheel: the source tree, and builds for Android and Arm Linux."""

import os
import re
from pathlib import Path

from mkb.compiler.device import QEMU
from mkb.engines.mnn import wheel
from mkb.engines.mnn.wheel import VERSION
from mkb.errors import MkbError
from mkb.system.downloads import download_wheel
from mkb.system.kits import Kit

_PROJECT = "https://github.com/alibaba/MNN"
_DEFINES = "include/MNN/MNNDefine.h"
_LIBRARY = "arm64-v8a/libMNN.so"
_ARM64_ENGINE = "_mnncengine.cpython-311-aarch64-linux-gnu.so"


def _check_tree(folder: Path) -> str:
    defines = (folder / _DEFINES).read_text(errors="replace")
    found = ".".join(re.findall(r"#define MNN_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", defines))
    if found != VERSION:
        cure = "unset MKB_MNN_TREE and run" if folder == _named_tree() else "run"
        raise MkbError(
            "no_mnn_tree",
            f"{folder} holds MNN {found or 'of no known version'}, not {VERSION}; "
            f"{cure} `mkb toolchain {TREE.name}`, which gets {TREE.origin}",
        )
    return f"MNN {VERSION}"


def _check_android(folder: Path) -> str:
    # The string that getVersion() returns. The baseline asks again on the phone.
    if f"{VERSION}\0".encode() not in (folder / _LIBRARY).read_bytes():
        raise MkbError("no_mnn_android", f"{folder / _LIBRARY} is not MNN {VERSION}; get {ANDROID.origin}")
    return f"MNN {VERSION}"


def _check_arm64(folder: Path) -> str:
    if not (folder / f"mnn-{VERSION}.dist-info").is_dir():
        raise MkbError("no_mnn_arm64", f"{folder} is not MNN {VERSION}; run `mkb toolchain {ARM64.name}`")
    return f"MNN {VERSION}"


def _named_tree() -> Path | None:
    named = os.environ.get("MKB_MNN_TREE")
    return Path(named).expanduser().absolute() if named else None


TREE: Kit = Kit(
    name="mnn-tree",
    title="MNN's source tree",
    origin=f"{_PROJECT}/archive/refs/tags/{VERSION}.tar.gz",
    sha256=None,  # GitHub makes this archive on request, and its bytes may change.
    landmark=_DEFINES,
    check=_check_tree,
    elsewhere=_named_tree,
)
ANDROID: Kit = Kit(
    name="mnn-android",
    title="MNN's release for Android",
    origin=f"{_PROJECT}/releases/download/{VERSION}/mnn_{VERSION}_android_armv7_armv8_cpu_opencl_vulkan.zip",
    sha256="46dc7e86d45b8d4e957db81d2603e0b7f6c9ce9b84092ffdcee1b843cbfc9d71",
    landmark=_LIBRARY,
    check=_check_android,
)

# The wheel is only unpacked, so its version of Python does not matter.
ARM64: Kit = Kit(
    name="mnn-arm64",
    title="MNN's wheel for Arm Linux",
    origin=f"mnn-{VERSION}-cp311-cp311-manylinux2014_aarch64.manylinux_2_17_aarch64.whl",
    sha256="7f8fbf264047e81bf66f0b04ef95a8c83b8d5ca0a3670afcf3c0c3b6861de4a5",
    landmark=_ARM64_ENGINE,
    check=_check_arm64,
    download=download_wheel,
)


def wheel_engine(platform: str) -> Path:
    """Returns the library in the wheel that runs on a platform other than Android."""
    return wheel.loadable_copy(ARM64.find() / _ARM64_ENGINE) if platform == QEMU else wheel.engine()


def engine_libraries(platform: str) -> dict[str, Path]:
    """Returns the libraries that a worker links to, by the name that each has on the target."""
    if platform == "android":
        return {path.name: path for path in android_libraries()}
    return {"libMNN.so": wheel_engine(platform)}


def android_library() -> Path:
    return ANDROID.find() / _LIBRARY


def android_libraries() -> tuple[Path, ...]:
    """Returns MNN's libraries for Android, with the Express API, which a release may keep in a library of its own."""
    core = android_library()
    return (core, *core.parent.glob("libMNN_Express.so"))
