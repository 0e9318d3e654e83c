"""Lays out an export. native/mnn/app has the code that runs in the app."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from mkb.compiler import runtime
from mkb.compiler.device import Device
from mkb.compiler.toolchain import required_features
from mkb.engines.engine import Region
from mkb.engines.mnn import building, wheel
from mkb.engines.mnn.adapter import adapt
from mkb.engines.mnn.edges import pack_on
from mkb.engines.mnn.headers import INCLUDE_FOLDERS
from mkb.engines.mnn.placement import CUSTOM
from mkb.engines.regions.bundle import bundle
from mkb.engines.regions.exporting import PROCESSORS, shapes_taken
from mkb.errors import MkbError
from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel

FORMAT = 2

_TEMPLATES = Path(__file__).with_name("templates")
_RUNTIME = (
    "mnn/app/*",
    "mnn/in_mnn/*",
    "mnn/regions/*",
    "regions/*",
    "include/mkb/*",
    "protocol/wire.hpp",
    "protocol/operation.hpp",
)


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
    evaluation: Evaluation | None  # None for a tuned model's kernel, which is verified in the whole model.
    device: Device
    replaces: str = CUSTOM
    onnx_operator: str = ""  # For a composite kernel.
    verified: tuple[Verified, ...] = ()
    any_size: bool = False  # Whether the kernel is general, on a task that has other shapes.
    regions: tuple[Region, ...] = ()  # The regions of a tuned model that the kernel computes.

    @property
    def pack(self) -> int:
        """How many channels MNN packed together on the device, at fp32."""
        return pack_on(self.device, "fp32")

    @property
    def as_built(self) -> Kernel:
        if self.regions:
            return bundle({self.name: self.kernel})
        return adapt(self.kernel) if self.kernel.form == "portable" else self.kernel

    @property
    def shapes_taken(self) -> str:
        return shapes_taken(self.regions)


def export_files(kernels: Sequence[Shipped], models: Mapping[str, bytes]) -> dict[str, bytes]:
    """Returns an export's files, by their paths in the folder."""
    _check(kernels)
    files = dict(models)
    for pattern in _RUNTIME:
        paths = (path for path in sorted(runtime.NATIVE.glob(pattern)) if path.stem != "for_judge")
        files |= {f"runtime/{path.parent.name}/{path.name}": path.read_bytes() for path in paths}
    files["include/mkb_kernels.hpp"] = files.pop("runtime/app/mkb_kernels.hpp")
    for shipped in kernels:
        forwarding = building.forwarding_headers(shipped.kernel) if shipped.kernel.form == "mnn" else {}
        sources = {**shipped.as_built.files, **forwarding}
        if shipped.evaluation:
            sources["evaluation.json"] = json.dumps(shipped.evaluation.model_dump(mode="json"), indent=2) + "\n"
        files |= {f"kernels/{shipped.name}/{name}": text.encode() for name, text in sources.items()}
    readme = "tuned.md" if kernels[0].regions else "README.md"
    for path, name in (
        ("CMakeLists.txt", "CMakeLists.txt"),
        ("README.md", readme),
        ("runtime/kernels.inc", "kernels.inc"),
    ):
        files[path] = _render(name, kernels, models).encode()
    return files


def files_for_regions(regions: Sequence[Region], device: Device) -> dict[str, bytes]:
    """Returns the files of a tuned model's export. A kernel that computes several regions is there once."""
    return export_files(
        [
            Shipped(name, kernel, None, device, regions=tuple(each for each in regions if each.kernel_name == name))
            for name, kernel in {region.kernel_name: region.kernel for region in regions}.items()
        ],
        {},
    )


def _check(kernels: Sequence[Shipped]) -> None:
    for shipped in kernels:
        result = shipped.evaluation
        if result and (not result.correct or result.kernel_hash != shipped.kernel.hash):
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
        processors=PROCESSORS[arch],
        mnn_flags=[*building.MNN_FLAGS, f"-D{building.SIMD_DEFINES[arch]}"],
        include_folders=INCLUDE_FOLDERS,
        prelude=building.PRELUDE,
        own_headers=building.OWN_HEADERS,
    )
