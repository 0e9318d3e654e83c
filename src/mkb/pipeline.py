"""Build, run, judge: in a builder's stage and a device's, which may be on one machine or on two."""

import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol, Self, cast, get_args

from mkb.compiler.against_mnn import Mnn
from mkb.compiler.build import Build, Builder
from mkb.compiler.ndk import find_ndk
from mkb.compiler.runtime import build_emulator_tools, build_sandbox
from mkb.compiler.toolchain import find_arm64_toolchain, find_toolchain
from mkb.errors import Fault, MkbError
from mkb.frozen import Frozen
from mkb.judge.crash import read_crash
from mkb.judge.evaluation import JUDGE_VERSION, Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.judge.verdict import judge
from mkb.kernel import Form, Kernel
from mkb.mnn import wheel
from mkb.mnn.adapter import adapt
from mkb.mnn.assignment import Assignment, assign, encode_assignments
from mkb.mnn.convert import Conversion, convert, convert_model, dump_json
from mkb.mnn.headers import INCLUDE_FOLDERS, framework_headers
from mkb.mnn.nodes import mnn_nodes
from mkb.mnn.placement import Placement, place
from mkb.mnn.releases import android_libraries, android_library
from mkb.targets import emulator
from mkb.targets.cpu import host_device
from mkb.targets.device import QEMU, Binary, Device
from mkb.targets.host import Host
from mkb.targets.observation import Observation
from mkb.targets.plan import Plan
from mkb.targets.sandbox import ALL_GUARDS, Guard
from mkb.tasks.task import Task

MAX_THREADS = 64
MIN_TIMEOUT_S, MAX_TIMEOUT_S = 0.01, 3600


class Evaluator(Protocol):
    @property
    def conditions(self) -> Conditions:
        """The device, threads and tools that every evaluation will use."""

    @property
    def device(self) -> Device:
        """The CPU that kernels are built for."""

    def evaluate(self, task: Task, kernel: Kernel) -> Evaluation:
        """Whatever the kernel does is a verdict. Raises MkbError only when it could not be judged."""

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        """Looks into why the kernel got that evaluation: where it crashed, or which of its loops are vectorised."""


class Runner(Protocol):
    def run(self, plan: Plan, binary: Binary, baseline_model: bytes | None) -> Observation:
        """Raises Fault if the device fails. Whatever the kernel does is in the observation."""


class Built(Frozen):
    """All that a device needs of a kernel. It holds no source."""

    kernel_hash: str
    files: tuple[str, ...]
    compiler: str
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

    def compiler(self, platform: str, form: Form = "portable") -> str:
        """Raises MkbError if something is missing to build that form for that platform."""
        return str(self._builder(platform, form).toolchain)

    def build(self, task: Task, kernel: Kernel, device: Device, form: Form = "portable") -> Built:
        built = self.compile(kernel, device, form)
        if not built.build.binary or device.platform == QEMU:
            return built
        if form == "mnn":
            built = self.assign(task, built, adapted=kernel.form == "portable")
        return built.model_copy(update={"conversion": self.convert(task)})

    def compile(self, kernel: Kernel, device: Device, form: Form = "portable", *, parts: int = 1) -> Built:
        """The part of `build` that is the same for every task. A kernel made of several `parts` has time for each."""
        builder = self._builder(device.platform, form)
        builder = replace(builder, limits=replace(builder.limits, seconds=parts * builder.limits.seconds))
        return self._built(kernel, device, builder.build(_as_compiled(kernel, form), device), form)

    def assign(self, task: Task, built: Built, *, adapted: bool) -> Built:
        return built.assigned(assign(task, self._sandbox, adapted=adapted))

    def convert(self, task: Task) -> Conversion:
        return convert(task, self._sandbox)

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


class DeviceStage:
    """The part of the work that needs the device."""

    def __init__(self, target: str, *, allow_unsandboxed: bool) -> None:
        self.target, self.device, self._runner = _open(target, Guard(0) if allow_unsandboxed else ALL_GUARDS)

    def evaluate(self, plan: Plan, built: Built) -> Evaluation:
        return verdict_on(plan, built, self.observe(plan, built), self.target, self.device)

    def observe(self, plan: Plan, built: Built) -> Observation | None:
        binary = built.build.binary
        return self._runner.run(plan, binary, built.conversion.model) if binary else None

    def examine(self, plan: Plan, sanitized: Built, findings: Findings) -> Findings:
        """Adds where the kernel crashes."""
        binary = sanitized.build.binary
        assert binary
        failure = self._runner.run(replace(plan, checks_only=True), binary, None).cases[0].kernel.failure
        crash = read_crash(failure.note, binary.kernel, sanitized.files) if failure else None
        return findings.model_copy(update={"crash": crash})


def _open(target: str, required: Guard) -> tuple[str, Device, Runner]:
    """A target's full name, its device, and what runs binaries there."""
    if target == "host":
        wheel.check_installed()
        return target, host_device(), Host(required, wheel.baseline_loader(), wheel.engine())
    if target == QEMU:
        qemu, toolchain = emulator.find_qemu(), find_toolchain()
        sandbox = build_sandbox(toolchain)
        if required:
            sandbox.require()
        return target, emulator.DEVICE, emulator.Emulator(qemu, build_emulator_tools(toolchain), sandbox.guards)
    kind, _, serial = target.partition(":")
    if kind == "android":
        from mkb.targets.android.phone import Phone  # adbutils is slow to import.

        phone = Phone(serial or None, required & Guard.SECCOMP)  # Few phones have Landlock.
        return f"android:{phone.link.serial}", phone.description.device, phone
    raise MkbError(
        "unknown_target", f"there is no target '{target}'; there are host, android, android:SERIAL and {QEMU}"
    )


def verdict_on(plan: Plan, built: Built, observation: Observation | None, target: str, device: Device) -> Evaluation:
    """A kernel that did not compile has no observation, and can be judged far from the device."""
    return judge(
        plan,
        built.build,
        observation,
        kernel_hash=built.kernel_hash,
        target=target,
        conditions=conditions_of(device, plan.threads, built.compiler, built.form),
        conversion_problem=built.conversion.problem,
    )


def conditions_of(device: Device, threads: int, compiler: str, form: Form = "portable") -> Conditions:
    return Conditions(
        form=form,
        device=device.model,
        threads=threads,
        mnn=wheel.VERSION,
        compiler=compiler,
        judge=JUDGE_VERSION,
        emulated=device.emulated,
    )


def known_form(name: str) -> Form:
    if name not in get_args(Form):
        raise MkbError("unknown_form", f"there is no form '{name}'; there are {' and '.join(get_args(Form))}")
    return cast(Form, name)


def check_options(form: str | None, threads: int, timeout: float) -> None:
    if form is not None:
        known_form(form)
    if not 1 <= threads <= MAX_THREADS:
        raise MkbError("bad_option", f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    if not MIN_TIMEOUT_S <= timeout <= MAX_TIMEOUT_S:
        raise MkbError("bad_option", f"timeout must be from {MIN_TIMEOUT_S} to {MAX_TIMEOUT_S} seconds, not {timeout}")


def choose_seed(wanted: int | None) -> int:
    if wanted is not None and wanted < 0:
        raise MkbError("bad_option", f"a seed cannot be negative, as {wanted} is")
    # 53 bits survive every JSON parser.
    return secrets.randbits(53) if wanted is None else wanted


def worth_examining(evaluation: Evaluation) -> bool:
    return evaluation.compiled and evaluation.status != "timeout"


@contextmanager
def system_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Fault("system_error", f"the system refused an operation: {error}") from error


class LocalEvaluator:
    """Evaluates kernels here or on an attached phone. Several threads may share one; their evaluations take turns.

    With no `form`, each kernel is judged in the form that its source shows, and `conditions` is the portable form's.
    """

    def __init__(
        self,
        *,
        target: str = "host",
        form: str | None = None,
        threads: int = 1,
        timeout: float = 10,
        allow_unsandboxed: bool = False,
    ) -> None:
        check_options(form, threads, timeout)
        self._threads, self._timeout = threads, timeout
        self._form = None if form is None else known_form(form)
        self._device_stage = DeviceStage(target, allow_unsandboxed=allow_unsandboxed)
        self._build_stage = BuildStage(allow_unsandboxed=allow_unsandboxed)
        self._compiler = self._build_stage.compiler(self.device.platform, self._form or "portable")
        self._turn = threading.Lock()  # A compiler at work would disturb a timing.

    @property
    def conditions(self) -> Conditions:
        return conditions_of(self.device, self._threads, self._compiler, self._form or "portable")

    @property
    def device(self) -> Device:
        return self._device_stage.device

    def evaluate(self, task: Task, kernel: Kernel, *, seed: int | None = None) -> Evaluation:
        """Passing an earlier evaluation's `seed` repeats its inputs."""
        plan = Plan(task, choose_seed(seed), self._threads, self._timeout)
        with self._turn, system_faults():
            built = self._build_stage.build(task, kernel, self.device, self._form or kernel.form)
            return self._device_stage.evaluate(plan, built)

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        if not worth_examining(evaluation):
            return Findings()
        plan = Plan(task, evaluation.seed, self._threads, self._timeout)
        with self._turn, system_faults():
            findings, sanitized = self._build_stage.examine(
                task, kernel, self.device, correct=evaluation.correct, form=evaluation.conditions.form
            )
            return self._device_stage.examine(plan, sanitized, findings) if sanitized else findings
