"""What MNN's makers publish besides the wheel: the source tree, for its headers, and the library for Android."""

import os
import re
from pathlib import Path

from mkb.engines.mnn.wheel import VERSION
from mkb.errors import MkbError
from mkb.system.kits import Kit

_PROJECT = "https://github.com/alibaba/MNN"
_DEFINES = "include/MNN/MNNDefine.h"
_LIBRARY = "arm64-v8a/libMNN.so"


def _check_tree(folder: Path) -> str:
    defines = (folder / _DEFINES).read_text(errors="replace")
    found = ".".join(re.findall(r"#define MNN_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", defines))
    if found != VERSION:
        cure = "unset MKB_MNN_TREE and run" if folder == _named_tree() else "run"
        raise MkbError(
            "no_mnn_tree",
            f"{folder} holds MNN {found or 'of no known version'}, not {VERSION}; "
            f"{cure} `mkb toolchain {TREE.name}`, which gets {TREE.url}",
        )
    return f"MNN {VERSION}"


def _check_android(folder: Path) -> str:
    # The string that getVersion() returns. The baseline asks again on the phone.
    if f"{VERSION}\0".encode() not in (folder / _LIBRARY).read_bytes():
        raise MkbError("no_mnn_android", f"{folder / _LIBRARY} is not MNN {VERSION}; get {ANDROID.url}")
    return f"MNN {VERSION}"


def _named_tree() -> Path | None:
    named = os.environ.get("MKB_MNN_TREE")
    return Path(named).expanduser().absolute() if named else None


TREE: Kit = Kit(
    name="mnn-tree",
    title="MNN's source tree",
    url=f"{_PROJECT}/archive/refs/tags/{VERSION}.tar.gz",
    sha256=None,  # GitHub makes this archive on request, and its bytes may change.
    landmark=_DEFINES,
    check=_check_tree,
    elsewhere=_named_tree,
)
ANDROID: Kit = Kit(
    name="mnn-android",
    title="MNN's release for Android",
    url=f"{_PROJECT}/releases/download/{VERSION}/mnn_{VERSION}_android_armv7_armv8_cpu_opencl_vulkan.zip",
    sha256="46dc7e86d45b8d4e957db81d2603e0b7f6c9ce9b84092ffdcee1b843cbfc9d71",
    landmark=_LIBRARY,
    check=_check_android,
)


def android_library() -> Path:
    return ANDROID.find() / _LIBRARY


def android_libraries() -> tuple[Path, ...]:
    """Returns MNN's libraries for Android, with the Express API, which a release may keep in a library of its own."""
    core = android_library()
    return (core, *core.parent.glob("libMNN_Express.so"))
