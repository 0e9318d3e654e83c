"""Lays out an export. native/mnn/app has the code that runs in the app."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from mkb.compiler import runtime
from mkb.compiler.device import Device
from mkb.compiler.toolchain import required_features
from mkb.engines.mnn import building, wheel
from mkb.engines.mnn.adapter import adapt
from mkb.engines.mnn.headers import INCLUDE_FOLDERS
from mkb.engines.mnn.placement import CUSTOM
from mkb.errors import MkbError
from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel

FORMAT = 1

_TEMPLATES = Path(__file__).with_name("templates")
_PROCESSORS = {"x86_64": "x86_64|AMD64", "arm64": "aarch64|arm64"}  # As CMake names them.


@dataclass(frozen=True)
class Verified:
    """An operator of MNN's that a kernel was verified on, as native/mnn/app/signature.hpp describes it."""

    operation: str
    extents: str
    pattern: str


@dataclass(frozen=True)
class Shipped:
    """A kernel as an export holds it. By default, the kernel runs the custom nodes that bear its name."""

    name: str
    kernel: Kernel
    evaluation: Evaluation
    device: Device
    replaces: str = CUSTOM
    onnx_operator: str = ""  # For a composite kernel.
    verified: tuple[Verified, ...] = ()
    any_size: bool = False  # Whether the kernel is general, on a task that has other shapes.

    @property
    def pack(self) -> int:
        """How many channels MNN packed together on the device. The wheel has no AVX-512 code, which would pack 16."""
        return 8 if "avx2" in self.device.features else 4

    @property
    def as_built(self) -> Kernel:
        return adapt(self.kernel) if self.kernel.form == "portable" else self.kernel


def kernel_name(task_id: str) -> str:
    """Returns a task's id in a form that can name a library and a namespace."""
    return re.sub(r"\W", "_", task_id, flags=re.ASCII)[:64]


def export_files(kernels: Sequence[Shipped], models: Mapping[str, bytes]) -> dict[str, bytes]:
    """Returns an export's files, by their paths in the folder."""
    _check(kernels)
    files = dict(models)
    for folder in (runtime.NATIVE / "mnn/app", runtime.NATIVE / "mnn/in_mnn", runtime.KERNEL_HEADER.parent):
        files |= {f"runtime/{folder.name}/{path.name}": path.read_bytes() for path in sorted(folder.iterdir())}
    files["include/mkb_kernels.hpp"] = files.pop("runtime/app/mkb_kernels.hpp")
    for shipped in kernels:
        forwarding = building.forwarding_headers(shipped.kernel) if shipped.kernel.form == "mnn" else {}
        sources = {**shipped.as_built.files, **forwarding}
        sources["evaluation.json"] = json.dumps(shipped.evaluation.model_dump(mode="json"), indent=2) + "\n"
        files |= {f"kernels/{shipped.name}/{name}": text.encode() for name, text in sources.items()}
    for path in ("CMakeLists.txt", "README.md", "runtime/kernels.inc"):
        files[path] = _render(Path(path).name, kernels, models).encode()
    return files


def _check(kernels: Sequence[Shipped]) -> None:
    for shipped in kernels:
        result = shipped.evaluation
        if not result.correct or result.kernel_hash != shipped.kernel.hash:
            raise MkbError("not_correct", f"{shipped.name} has no evaluation that shows it correct: {result.message}")
        if shipped.kernel.kind == "composite" and shipped.device.precision == "fp16":
            raise MkbError(
                "bad_option",
                f"{shipped.name} is composite, which an app runs only in fp32; export it without --precision",
            )
    if len({shipped.name for shipped in kernels}) < len(kernels):
        raise MkbError("bad_option", "two of the kernels are for tasks of the same name; export one for each task")


def _render(name: str, kernels: Sequence[Shipped], models: Mapping[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"literal": json.dumps, "features": required_features, "flags": runtime.kernel_flags}
    arch = kernels[0].device.arch
    return environment.get_template(f"{name}.j2").render(
        format=FORMAT,
        kernels=kernels,
        models=list(models),
        version=wheel.VERSION,
        processors=_PROCESSORS[arch],
        mnn_flags=[*building.MNN_FLAGS, f"-D{building.SIMD_DEFINES[arch]}"],
        include_folders=INCLUDE_FOLDERS,
        prelude=building.PRELUDE,
        own_headers=building.OWN_HEADERS,
    )
