"""Lays out an export for ONNX Runtime: the sources for an app's CMake build and, for this machine, the libraries."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from mkb.compiler import runtime
from mkb.compiler.build import Builder
from mkb.compiler.device import Device
from mkb.compiler.toolchain import find_toolchain, required_features
from mkb.engines.engine import Judged, Region
from mkb.engines.onnxruntime.building import KEEP_LOADED, OPERATORS, build_operators
from mkb.engines.onnxruntime.writing import write_tuned
from mkb.engines.regions.exporting import PROCESSORS, kernel_name, shapes_taken
from mkb.errors import MkbError
from mkb.kernels.kernel import Kernel
from mkb.targets.cpu import host_device

_TEMPLATES = Path(__file__).with_name("templates")
_RUNTIME = (
    "onnxruntime/operators/*",
    "onnxruntime/ort_abi.hpp",
    "regions/*",
    "include/mkb/*",
    "protocol/wire.hpp",
    "protocol/operation.hpp",
)


def files_for_regions(regions: Sequence[Region], device: Device, model: str = "../model.onnx") -> dict[str, bytes]:
    """Returns an export's files, by their paths. `model` is the one that its README loads."""
    kernels = {region.kernel_name: region.kernel for region in regions}
    files = _built(kernels, device) if device.platform == host_device().platform else {}
    taken = {name: shapes_taken([each for each in regions if each.kernel_name == name]) for name in kernels}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"kernels": kernels, "taken": taken, "model": model, "is_built": bool(files)}
    environment.globals |= {"arch": device.arch, "processors": PROCESSORS[device.arch], "keep_loaded": KEEP_LOADED}
    environment.globals |= {"features": required_features(device), "flags": runtime.kernel_flags(device)}
    files |= {
        name: environment.get_template(f"{name}.j2").render().encode() for name in ("CMakeLists.txt", "README.md")
    }
    for path in (path for pattern in _RUNTIME for path in sorted(runtime.NATIVE.glob(pattern))):
        files[f"runtime/{path.relative_to(runtime.NATIVE)}"] = path.read_bytes()
    for name, kernel in kernels.items():
        files |= {f"kernels/{name}/{path}": text.encode() for path, text in kernel.files.items()}
    return files


def files_for_tasks(kernels: Sequence[Judged], device: Device) -> dict[str, bytes]:
    """Returns an export that has each kernel's task as a tuned model."""
    by_name = {kernel_name(each.task.id): each for each in kernels}
    if len(by_name) < len(kernels):
        raise MkbError("bad_option", "two of the kernels are for tasks of the same name; export one for each task")
    files, regions = {}, []
    for name, judged in by_name.items():
        task, kernel, result = judged.task, judged.kernel, judged.evaluation
        if not result.correct or result.kernel_hash != kernel.hash:
            raise MkbError("not_correct", f"{name} has no evaluation that shows it correct: {result.message}")
        case, resizable = task.case, bool(result.general and task.other_cases)
        own = f"{name[:55]}_{kernel.hash[:8]}"  # A model must never meet another version of its kernel.
        regions.append(Region(own, kernel, case.inputs, case.outputs, case.nodes, case.attributes, resizable=resizable))
        files[f"{name}.onnx"] = write_tuned(task.onnx, regions[-1:])
        files[f"kernels/{own}/evaluation.json"] = (json.dumps(result.model_dump(mode="json"), indent=2) + "\n").encode()
    return files | files_for_regions(regions, device, f"{next(iter(by_name))}.onnx")


def _built(kernels: Mapping[str, Kernel], device: Device) -> dict[str, bytes]:
    toolchain = find_toolchain()
    builder = Builder(toolchain, runtime.build_sandbox(toolchain))
    files = {f"lib/{OPERATORS}": build_operators(toolchain, device).read_bytes()}
    for name, kernel in kernels.items():
        build = builder.build(kernel, device)
        if not build.binary:
            raise MkbError("not_correct", f"{name} does not compile on this machine: {build.problem}")
        files[f"lib/libmkb_{name}.so"] = build.binary.kernel
    return files
