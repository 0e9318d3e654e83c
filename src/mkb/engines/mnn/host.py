"""MNN as a host for kernels. What needs ONNX is imported on use, so that a kernel can compile meanwhile."""

from collections.abc import Mapping, Sequence

from mkb.compiler.device import Device
from mkb.compiler.runtime import CompileSetup
from mkb.compiler.toolchain import Toolchain
from mkb.engines.engine import Conversion, FormHost, Judged, KernelHost, Outline, Printer, Region
from mkb.engines.mnn import building
from mkb.engines.mnn.adapter import adapt
from mkb.engines.mnn.assignment import assign, encode_assignments
from mkb.engines.mnn.model_file import read_outline
from mkb.engines.mnn.placement import Placement, place
from mkb.engines.regions.bundle import bundle
from mkb.kernels.kernel import Kernel
from mkb.system.sandbox import Sandbox
from mkb.tasks.task import Task


class MnnHost(KernelHost, FormHost):
    suffix = ".mnn"
    has_low_precision = True

    def check_ready(self, platform: str) -> None:
        building.sdk_for(platform)

    def compile_setup(self, toolchain: Toolchain, device: Device) -> CompileSetup:
        return building.compile_setup(toolchain, device, building.sdk_for(device.platform))

    def as_compiled(self, kernel: Kernel) -> Kernel:
        return adapt(kernel) if kernel.form == "portable" else kernel

    def placement(self, task: Task, sandbox: Sandbox) -> tuple[str, Placement]:
        placement = place(task, sandbox)
        return "\n  ".join(map(str, (placement, *(() if placement.custom else placement.graph)))), placement

    def assign_task(self, task: Task, kernel: Kernel, sandbox: Sandbox) -> bytes:
        return encode_assignments(assign(task, sandbox, adapted=kernel.form == "portable"))

    def convert_model(self, onnx: bytes, sandbox: Sandbox) -> Conversion:
        from mkb.engines.mnn.whole import convert_whole

        return convert_whole(onnx, sandbox)

    def tuned_model(self, onnx: bytes, regions: Sequence[Region], sandbox: Sandbox) -> Conversion:
        from mkb.engines.mnn.regions.writing import write_tuned
        from mkb.engines.mnn.whole import convert_whole

        return write_tuned(onnx, regions, lambda part, custom: convert_whole(part, sandbox, custom_nodes=custom))

    def app_folder(self, regions: Sequence[Region], device: Device) -> dict[str, bytes]:
        from mkb.engines.mnn.export.folder import files_for_regions

        return files_for_regions(regions, device)

    def outline(self, model: bytes) -> Outline:
        return read_outline(model)

    def bundle(self, kernels: Mapping[str, Kernel]) -> Kernel:
        return bundle(kernels)

    def bundle_setup(self, toolchain: Toolchain, device: Device) -> CompileSetup:
        return building.bundle_setup(toolchain, device, building.sdk_for(device.platform))

    def export_tasks(
        self, kernels: Sequence[Judged], device: Device, sandbox: Sandbox, printed_by: Printer
    ) -> dict[str, bytes]:
        from mkb.engines.mnn.export.folder import export_files
        from mkb.engines.mnn.export.shipping import ship

        shipped = [ship(judged, device, sandbox, printed_by) for judged in kernels]
        return export_files([each for each, _ in shipped], {f"{each.name}.mnn": model for each, model in shipped})
