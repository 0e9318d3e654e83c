"""The part of MNN's source tree that a kernel may include: the framework's headers, and no operator of MNN's own."""

import shutil
from functools import cache
from pathlib import Path

from mkb.engines.mnn.releases import TREE
from mkb.errors import MkbError
from mkb.frozen import digest
from mkb.system.home import cached

_CPU = "source/backend/cpu"
_OPTIMIZER = "tools/converter/source/optimizer"
_FRAMEWORK = (
    "include/MNN/**/*",
    "schema/current/*",
    "3rd_party/flatbuffers/include/flatbuffers/*",
    "3rd_party/half/*",
    "source/core/*",
    "source/geometry/*",
    "source/math/*",
    "source/shape/*",
    *(
        f"{_CPU}/{name}.hpp"
        for name in ("CPUBackend", "CPURuntime", "CPUTensorConvert", "CPUConvolution", "ThreadPool")
    ),
    *(f"{_CPU}/compute/{name}.h" for name in ("CommonOptFunction", "ConvOpt", "Int8FunctionsOpt")),
    "tools/converter/include/*",
    "tools/converter/source/common/*",
    f"{_OPTIMIZER}/*",
    f"{_OPTIMIZER}/onnxextra/OnnxExtraManager.hpp",
)
# The include folders of MNN's build, and then the folders where each kind of operator lies beside its framework's
# headers.
INCLUDE_FOLDERS = (
    "include",
    "source",
    "schema/current",
    "3rd_party/flatbuffers/include",
    "3rd_party/half",
    "tools/converter/include",
    "tools/converter/source/common",
    _CPU,
    "source/geometry",
    f"{_OPTIMIZER}/onnxextra",
)


def framework_headers() -> Path:
    """Returns a folder of the framework's headers, laid out like MNN's tree.

    Raises MkbError, with the cure, if there is no tree of the right version.
    """
    tree = TREE.find()
    names, key = _listing(tree)

    def copy(folder: Path) -> None:
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(tree / name, folder / name)

    return cached("mnn-headers", key, copy)


@cache
def _listing(tree: Path) -> tuple[tuple[str, ...], str]:
    names: list[str] = []
    for pattern in _FRAMEWORK:
        found = sorted(str(path.relative_to(tree)) for path in tree.glob(pattern) if path.suffix in (".h", ".hpp"))
        if not found:
            raise MkbError("no_mnn_tree", f"{tree} has no headers at {pattern}; run `mkb toolchain {TREE.name}`")
        names += found
    return tuple(names), digest(*(part for name in names for part in (name, (tree / name).read_bytes())))
