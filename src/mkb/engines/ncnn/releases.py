"""ncnn as its makers publish it: the wheels of the engine and of its converter, pnnx, and the release for Android."""

import importlib.metadata
import shlex
from pathlib import Path

from mkb.errors import MkbError
from mkb.frozen import digest
from mkb.system.home import cached
from mkb.system.kits import Kit
from mkb.system.python import script_command

RELEASE = "20261020"
VERSION = f"1.0.{RELEASE}"

# Only the wheels' binaries are used. pnnx's own requirement would bring in PyTorch.
INSTALL = f"run `pip install --no-deps ncnn=={VERSION} pnnx=={RELEASE}`"

_CHILD = Path(__file__).with_name("child.py")
_ANDROID_LIBRARY = "arm64-v8a/lib/libncnn.so"


def _check_android(folder: Path) -> str:
    if f"{RELEASE}\0".encode() not in (folder / _ANDROID_LIBRARY).read_bytes():
        raise MkbError("no_ncnn_android", f"{folder / _ANDROID_LIBRARY} is not ncnn {VERSION}; get {ANDROID.origin}")
    return f"ncnn {VERSION}"


ANDROID: Kit = Kit(
    name="ncnn-android",
    title="ncnn's release for Android",
    origin=f"https://github.com/Tencent/ncnn/releases/download/{RELEASE}/ncnn-{RELEASE}-android-shared.zip",
    sha256=None,
    landmark=_ANDROID_LIBRARY,
    check=_check_android,
)


def android_library() -> Path:
    return ANDROID.find() / _ANDROID_LIBRARY


def module() -> Path:
    return _installed("ncnn", VERSION, "ncnn/ncnn.*.so")


def converter() -> Path:
    return _installed("pnnx", RELEASE, "pnnx/pnnx")


def python_script() -> Path:
    """Returns the shell script that starts child.py in this machine's Python, for native/ncnn/wheel.cpp."""
    text = f'exec {shlex.join(script_command(_CHILD, module()))} "$@"\n'
    return cached("ncnn-python", digest(text), lambda folder: (folder / "python.sh").write_text(text)) / "python.sh"


def _installed(package: str, version: str, pattern: str) -> Path:
    try:
        found = importlib.metadata.distribution(package)
    except importlib.metadata.PackageNotFoundError:
        raise MkbError("no_ncnn", f"{package} is not installed; {INSTALL}") from None
    if found.version != version:
        raise MkbError("no_ncnn", f"{package} {version} is needed, and {found.version} is installed; {INSTALL}")
    for path in Path(str(found.locate_file(""))).glob(pattern):
        return path
    raise MkbError("no_ncnn", f"{package}'s wheel lacks {pattern}; uninstall it, and {INSTALL}")
