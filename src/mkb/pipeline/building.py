"""The build stage: the part of an evaluation that needs a compiler."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from mkb.compiler.build import Build, Builder, RecentBuilds
from mkb.compiler.device import QEMU, Device
from mkb.compiler.isa import beyond_avx2
from mkb.compiler.listing import list_code
from mkb.compiler.runtime import host_sandbox, portable_setup
from mkb.compiler.toolchain import Toolchain
from mkb.engines.engine import Conversion
from mkb.engines.registry import BEST, engine_named, form_host_of, host_of
from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Kernel
from mkb.pipeline.conditions import as_kernels_see, engines_for
from mkb.pipeline.options import Measuring
from mkb.system.sandbox import ALL_GUARDS, Guard
from mkb.targets.registry import builds_for
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Task

# A kernel that runs any graph is far larger than the kernel of a task.
_BUNDLE_PATIENCE = 5


class Built(Frozen):
    """All that a device needs of a kernel. It holds no source."""

    options: Measuring
    kernel_hash: str = ""
    files: tuple[str, ...] = ()
    compiler: str
    build: Build
    conversion: Conversion = Conversion()
    # For the best of several engines, the same kernel with each engine's baseline. This build then has none.
    beside_each: tuple["Built", ...] = ()
    parent_hash: str | None = None  # Of the kernel to compare with. The binary lacks it if it did not build.

    def with_parts(self, **parts: object) -> Self:
        """Returns a copy with the given parts of the binary replaced."""
        assert self.build.binary
        binary = self.build.binary.model_copy(update=parts)
        return self.model_copy(update={"build": self.build.model_copy(update={"binary": binary})})

    def with_one_engine(self) -> "Built":
        """Returns the build beside the last of its engines, whose files a phone still has after an evaluation."""
        return self.beside_each[-1] if self.beside_each else self


class BuildStage:
    def __init__(self, required: Guard = ALL_GUARDS) -> None:
        self.sandbox = host_sandbox(required)
        self._toolchains: dict[str, Toolchain] = {}
        self._latest: tuple[object, Built] | None = None  # A kernel is often tried on several tasks in a row.
        self._recent = RecentBuilds()

    def compiler(self, platform: str, options: Measuring) -> str:
        """Returns the compiler's name. Raises MkbError if something is missing to build for that platform."""
        return str(self._builder(platform, options).toolchain)

    def build(self, task: Task, kernel: Kernel, device: Device, options: Measuring) -> Built:
        return self.complete(task, kernel, device, self.compile(kernel, device, options))

    def compile(self, kernel: Kernel, device: Device, options: Measuring) -> Built:
        """Does the part of `build` that is the same for every task."""
        options, device = _for_kernel(options, kernel), as_kernels_see(device, options)
        builder, wanted = self._builder(device.platform, options), (kernel.hash, device, options.form, options.engine)
        if (latest := self._latest) and latest[0] == wanted:
            return _under(options, latest[1])
        built = _built(builder, builder.build(_as_compiled(kernel, options), device), kernel, options)
        if built.build.binary:  # A failure is not kept, since a compiler that ran out of time may not do so again.
            built = _with_baseline(built, builder.toolchain, device)
            self._latest = wanted, built
        return built

    def compile_bundle(self, kernels: Mapping[str, Kernel], device: Device, options: Measuring) -> Built:
        """Compiles a tuned model's kernels into one library."""
        host, device = host_of(options.engine, options.precision), as_kernels_see(device, options)
        builder, bundle = self._builder(device.platform, options), host.bundle(kernels)
        limits = replace(builder.limits, seconds=_BUNDLE_PATIENCE * max(len(kernels), 1) * builder.limits.seconds)
        builder = replace(builder, setup=host.bundle_setup, limits=limits)
        built = _built(builder, builder.build(bundle, device), bundle, options)
        return _with_baseline(built, builder.toolchain, device) if built.build.binary else built

    def complete(self, task: Task, kernel: Kernel, device: Device, built: Built) -> Built:
        """Does the rest of `build`: adds the task's models to what `compile` gave."""
        options = built.options
        if built.beside_each:
            completed = tuple(self.complete(task, kernel, device, each) for each in built.beside_each)
            return built.model_copy(update={"beside_each": completed})
        if not built.build.binary or not built.build.binary.baseline_runner:
            return built
        task = at_precision(task, options.precision)
        if options.form == "mnn":
            built = built.with_parts(assignments=form_host_of(options.engine).assign_task(task, kernel, self.sandbox))
        conversion = engine_named(options.engine).convert(task, self.sandbox, device.arch)
        return built.model_copy(update={"conversion": conversion})

    def with_parent(self, task: Task, parent: Kernel | None, device: Device, built: Built) -> Built:
        """Adds a parent to a complete build, in the kernel's form."""
        if not parent or not built.build.binary:
            return built
        options, built = built.options, built.model_copy(update={"parent_hash": parent.hash})
        if device.timing == "none":
            return built
        builder = replace(self._builder(device.platform, options), cached_source=0)  # A parent has several children.
        binary = builder.build(_as_compiled(parent, options), as_kernels_see(device, options)).binary
        if not binary:
            return built
        assert built.build.binary
        if ours := built.build.binary.assignments:
            theirs = form_host_of(options.engine).assign_task(
                at_precision(task, options.precision), parent, self.sandbox
            )
            built = built.with_parts(parent_assignments=b"" if theirs == ours else theirs)
        return built.with_parts(parent=binary.kernel)

    def baseline(self, task: Task, device: Device, options: Measuring) -> Built:
        """Returns what a device needs to run a task in the engine, or in each of the engines, with no kernel."""
        built, task = self.baseline_alone(Conversion(), device, options), at_precision(task, options.precision)
        return self.complete(task, Kernel.from_source(""), device, built)

    def baseline_alone(self, conversion: Conversion, device: Device, options: Measuring) -> Built:
        """Returns what a device needs to run a converted model in its engine, with no kernel."""
        options, device = Measuring(**options.measuring | {"form": "portable"}), as_kernels_see(device, options)
        builder = self._builder(device.platform, options)
        build = Build(binary=builder.binary(b"", device), diagnostics=())
        built = Built(options=options, compiler=str(builder.toolchain), build=build, conversion=conversion)
        return _with_baseline(built, builder.toolchain, device)

    def examine(
        self, task: Task, kernel: Kernel, device: Device, options: Measuring, *, correct: bool
    ) -> tuple[Findings, Built | None]:
        """Returns what can be found without the device, and a build to run there: to sample, or with a sanitizer."""
        options, device = _for_kernel(options, kernel), as_kernels_see(device, options)
        builder = self._builder(device.platform, options)
        if correct:
            return self._for_profiling(task, kernel, builder, device, options)
        engine = engine_named(engines_for(device, options)[0])
        findings = Findings(mnn_nodes=engine.nodes(task, self.sandbox))
        try:
            binary = builder.build_sanitized(kernel, device)
        except MkbError as error:
            if error.code != "no_sanitizer":
                raise
            return findings.model_copy(update={"sanitizer_problem": error.message}), None
        return findings, _built(builder, Build(binary=binary, diagnostics=()), kernel, options) if binary else None

    def _for_profiling(
        self, task: Task, kernel: Kernel, builder: Builder, device: Device, options: Measuring
    ) -> tuple[Findings, Built | None]:
        library, remarks = builder.build_for_profiling(_as_compiled(kernel, options), device)
        findings = Findings(remarks=tuple(remark for remark in remarks if remark.file in kernel.files))
        if device.timing != "measured":
            return findings, None
        try:
            # A farm has only its client's word that the kernel is correct.
            if not library or (device.avx2_at_most and beyond_avx2(library)):
                raise MkbError("no_listing", "the kernel does not build")
            listing = list_code(library, kernel.files, builder.toolchain, device, self.sandbox)
        except MkbError as error:
            return findings.model_copy(update={"profile_problem": error.message}), None
        built = _built(builder, Build(binary=builder.binary(library, device), diagnostics=()), kernel, options)
        built = self.complete(task, kernel, device, _with_baseline(built, builder.toolchain, device).with_one_engine())
        return findings, built.with_parts(listing=listing.model_dump_json().encode())

    def _builder(self, platform: str, options: Measuring) -> Builder:
        host = form_host_of(options.engine) if options.form == "mnn" else None
        if host:
            host.check_ready(platform)
        if platform not in self._toolchains:
            self._toolchains[platform] = builds_for(platform).toolchain()
        if platform != QEMU and options.engine != BEST:  # An emulator that gives no speed can do without the engine.
            engine_named(options.engine).check_ready(platform)
        setup = host.compile_setup if host else portable_setup
        return Builder(self._toolchains[platform], self.sandbox, setup=setup, recent=self._recent)


def _for_kernel(options: Measuring, kernel: Kernel) -> Measuring:
    return Measuring(**options.measuring | {"form": options.form or kernel.form})


def _under(options: Measuring, built: Built) -> Built:
    beside_each = tuple(_under(options.changed(engine=each.options.engine), each) for each in built.beside_each)
    return built.model_copy(update={"options": options, "beside_each": beside_each})


def _as_compiled(kernel: Kernel, options: Measuring) -> Kernel:
    return form_host_of(options.engine).as_compiled(kernel) if options.form == "mnn" else kernel


def _built(builder: Builder, build: Build, kernel: Kernel, options: Measuring) -> Built:
    compiler = str(builder.toolchain)
    return Built(options=options, kernel_hash=kernel.hash, files=tuple(kernel.files), compiler=compiler, build=build)


def _with_baseline(built: Built, toolchain: Toolchain, device: Device) -> Built:
    assert built.build.binary
    if built.options.engine == BEST:
        alone = (_under(built.options.changed(engine=name), built) for name in engines_for(device, built.options))
        beside_each = tuple(_with_baseline(each, toolchain, device) for each in alone)
        return built.model_copy(update={"beside_each": beside_each})
    engine = engine_named(built.options.engine)
    try:
        engine.check_ready(device.platform)
    except MkbError as error:
        if device.timing != "none":
            raise
        return built.model_copy(update={"conversion": Conversion(problem=error.message)})
    folder = engine.worker(toolchain, device.platform)
    sent = engine.libraries(device.platform) if device.system == "android" else {}  # Other targets have their own.
    return built.with_parts(
        baseline_runner=(folder / "baseline.so").read_bytes(),
        launcher=(folder / "launcher").read_bytes(),
        companions=built.build.binary.companions | {name: path.read_bytes() for name, path in sent.items()},
    )
