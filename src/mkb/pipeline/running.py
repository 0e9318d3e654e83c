"""The stage that needs the device, and the verdict on what it saw."""

from dataclasses import replace
from typing import Protocol

from mkb.compiler.runtime import build_emulator_tools, build_sandbox
from mkb.compiler.toolchain import find_toolchain
from mkb.errors import MkbError
from mkb.judge.crash import read_crash
from mkb.judge.evaluation import JUDGE_VERSION, Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.judge.verdict import judge
from mkb.kernel import Form
from mkb.mnn import wheel
from mkb.pipeline.building import Built
from mkb.targets import emulator
from mkb.targets.cpu import host_device
from mkb.targets.device import QEMU, Binary, Device
from mkb.targets.host import Host
from mkb.targets.observation import Observation
from mkb.targets.plan import Plan
from mkb.targets.sandbox import ALL_GUARDS, Guard


class Runner(Protocol):
    def run(self, plan: Plan, binary: Binary, baseline_model: bytes | None) -> Observation:
        """Raises Fault if the device fails. Whatever the kernel does is in the observation."""


class DeviceStage:
    """The part of the work that needs the device."""

    def __init__(self, target: str, *, allow_unsandboxed: bool) -> None:
        self.target, self.device, self._runner = _open(target, Guard(0) if allow_unsandboxed else ALL_GUARDS)

    def evaluate(self, plan: Plan, built: Built) -> Evaluation:
        return verdict_on(plan, built, self.observe(plan, built), self.target, self.device)

    def observe(self, plan: Plan, built: Built) -> Observation | None:
        binary = built.build.binary
        plan = replace(plan, packed=built.conversion.packed, kernel_may_pack=built.form == "mnn")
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
        conditions=conditions_of(device.under(built.isa), plan.threads, built.compiler, built.form),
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
        isa=device.isa,
    )
