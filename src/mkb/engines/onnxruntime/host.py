"""ONNX Runtime as a host for kernels. What needs ONNX is imported on use, so that a kernel can compile meanwhile."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mkb.compiler.device import Device
from mkb.compiler.runtime import CompileSetup, portable_setup
from mkb.compiler.toolchain import Toolchain
from mkb.engines.engine import Conversion, Judged, KernelHost, Outline, Printer, Region
from mkb.engines.onnxruntime.building import build_operators
from mkb.engines.onnxruntime.releases import library
from mkb.engines.regions.bundle import bundle
from mkb.kernels.kernel import Kernel
from mkb.system.sandbox import Sandbox

# The portable form's build asks for this function, and a bundle's kernels have other names.
_NO_DEFAULT = {"mkb_default.cpp": 'extern "C" mkb::Kernel* mkb_create_kernel() { return nullptr; }\n'}


class OnnxRuntimeHost(KernelHost):
    suffix = ".onnx"
    has_low_precision = False

    def check_ready(self, platform: str) -> None:
        library(platform)

    def convert_model(self, onnx: bytes, sandbox: Sandbox) -> Conversion:
        return Conversion(model=onnx)

    def tuned_model(self, onnx: bytes, regions: Sequence[Region], sandbox: Sandbox) -> Conversion:
        from mkb.engines.onnxruntime.writing import write_tuned

        return Conversion(model=write_tuned(onnx, regions))

    def app_folder(self, regions: Sequence[Region], device: Device) -> dict[str, bytes]:
        from mkb.engines.onnxruntime.folder import files_for_regions

        return files_for_regions(regions, device)

    def outline(self, model: bytes) -> Outline:
        from mkb.engines.onnxruntime.outline import outline_of

        return outline_of(model)

    def bundle(self, kernels: Mapping[str, Kernel]) -> Kernel:
        """A kernel that is alone is built just as for a task, so that the graph kernel is compiled once for both."""
        if len(kernels) == 1:
            return next(iter(kernels.values()))
        return Kernel.model_construct(files={**bundle(kernels).files, **_NO_DEFAULT})

    def bundle_setup(self, toolchain: Toolchain, device: Device) -> CompileSetup:
        return replace(portable_setup(toolchain, device), runner=build_operators(toolchain, device))

    def export_tasks(
        self, kernels: Sequence[Judged], device: Device, sandbox: Sandbox, printed_by: Printer
    ) -> dict[str, bytes]:
        from mkb.engines.onnxruntime.folder import files_for_tasks

        return files_for_tasks(kernels, device)
