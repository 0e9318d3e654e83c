"""The stage that needs a compiler."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from mkb.compiler.against_mnn import Mnn
from mkb.compiler.build import Build, Builder
from mkb.compiler.ndk import find_ndk
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import find_arm64_toolchain, find_toolchain
from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.judge.findings import Findings
from mkb.kernel import Form, Kernel
from mkb.mnn import wheel
from mkb.mnn.adapter import adapt
from mkb.mnn.assignment import Assignment, assign, encode_assignments
from mkb.mnn.convert import Conversion, convert, convert_model, dump_json
from mkb.mnn.edges import convert_for_timing
from mkb.mnn.headers import INCLUDE_FOLDERS, framework_headers
from mkb.mnn.nodes import mnn_nodes
from mkb.mnn.placement import Placement, place
from mkb.mnn.releases import android_libraries, android_library
from mkb.targets.cpu import host_device
from mkb.targets.device import QEMU, Device, Isa
from mkb.tasks.task import Task


class Built(Frozen):
    """All that a device needs of a kernel. It holds no source."""

    kernel_hash: str
    files: tuple[str, ...]
    compiler: str
    isa: Isa = "native"
    build: Build
    conversion: Conversion
    form: Form = "portable"

    def assigned(self, assignments: Iterable[Assignment]) -> Self:
        """A kernel of the mnn form, with the models that it is to run in."""
        assert self.build.binary
        binary = self.build.binary.model_copy(update={"assignments": encode_assignments(assignments)})
        return self.model_copy(update={"build": self.build.model_copy(update={"binary": binary})})


class BuildStage:
    """The part of the work that needs a compiler."""

    def __init__(self, *, allow_unsandboxed: bool) -> None:
        wheel.check_installed()
        toolchain = find_toolchain()
        self._sandbox = build_sandbox(toolchain)
        if not allow_unsandboxed:
            self._sandbox.require()
        self._builders = {host_device().platform: Builder(toolchain, self._sandbox)}
        self._latest: tuple[object, Built] | None = None  # A kernel is often tried on several tasks in a row.

    def compiler(self, platform: str, form: Form = "portable") -> str:
        """Raises MkbError if something is missing to build that form for that platform."""
        return str(self._builder(platform, form).toolchain)

    def build(self, task: Task, kernel: Kernel, device: Device, form: Form = "portable") -> Built:
        return self.complete(task, kernel, device, self.compile(kernel, device, form))

    def compile(self, kernel: Kernel, device: Device, form: Form = "portable", *, parts: int = 1) -> Built:
        """The part of `build` that is the same for every task. A kernel made of several `parts` has time for each."""
        builder, wanted = self._builder(device.platform, form), (kernel.hash, device, form)
        if (latest := self._latest) and latest[0] == wanted:
            return latest[1]
        builder = replace(builder, limits=replace(builder.limits, seconds=parts * builder.limits.seconds))
        built = self._built(kernel, device, builder.build(_as_compiled(kernel, form), device), form)
        if built.build.binary:  # A compiler that ran out of time may not do so again.
            self._latest = wanted, built
        return built

    def complete(self, task: Task, kernel: Kernel, device: Device, built: Built) -> Built:
        """The rest of `build`: adds the task's models to what `compile` gave."""
        if not built.build.binary or device.platform == QEMU:
            return built
        if built.form == "mnn":
            built = self.assign(task, built, adapted=kernel.form == "portable")
        return built.model_copy(update={"conversion": self.convert_for_timing(task)})

    def assign(self, task: Task, built: Built, *, adapted: bool) -> Built:
        return built.assigned(assign(task, self._sandbox, adapted=adapted))

    def convert(self, task: Task) -> Conversion:
        return convert(task, self._sandbox)

    def convert_for_timing(self, task: Task) -> Conversion:
        return convert_for_timing(task, self._sandbox)

    def convert_custom(self, model: bytes) -> Conversion:
        """An ONNX model with custom nodes."""
        return convert_model(model, self._sandbox, custom_nodes=True)

    def place(self, task: Task) -> Placement:
        return place(task, self._sandbox)

    def examine(
        self, task: Task, kernel: Kernel, device: Device, *, correct: bool, form: Form = "portable"
    ) -> tuple[Findings, Built | None]:
        """What can be found without the device and, of a kernel that failed, a sanitized build to run there."""
        builder = self._builder(device.platform, form)
        if correct:
            remarks = builder.remarks(_as_compiled(kernel, form), device)
            return Findings(remarks=tuple(remark for remark in remarks if remark.file in kernel.files)), None
        model = self.convert(task).model
        dump = model and dump_json(model, self._sandbox)
        binary = builder.build_sanitized(kernel, device)
        sanitized = self._built(kernel, device, Build(binary=binary, diagnostics=()), form) if binary else None
        return Findings(mnn_nodes=mnn_nodes(dump) if dump else ()), sanitized

    def _builder(self, platform: str, form: Form) -> Builder:
        if form == "mnn":
            against = _mnn_for(platform)
            return replace(self._builder(platform, "portable"), against=against)
        if platform not in self._builders:
            self._builders[platform] = (
                Builder(find_ndk(), self._sandbox, mnn=android_library())
                if platform == "android"
                else Builder(find_arm64_toolchain(), self._sandbox)
            )
        return self._builders[platform]

    def _built(self, kernel: Kernel, device: Device, build: Build, form: Form) -> Built:
        return Built(
            kernel_hash=kernel.hash,
            files=tuple(kernel.files),
            compiler=self.compiler(device.platform),
            isa=device.isa,
            build=build,
            conversion=Conversion(),
            form=form,
        )


def _mnn_for(platform: str) -> Mnn:
    if platform == QEMU:
        raise MkbError("unknown_form", f"the mnn form needs MNN, which {QEMU} lacks; use the host or a phone")
    headers = framework_headers()
    on_android = platform == "android"
    libraries = {path.name: path for path in android_libraries()} if on_android else {"libMNN.so": wheel.engine()}
    return Mnn(headers, INCLUDE_FOLDERS, libraries)


def _as_compiled(kernel: Kernel, form: Form) -> Kernel:
    return adapt(kernel) if form == "mnn" and kernel.form == "portable" else kernel
