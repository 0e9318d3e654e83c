"""Works out what an app needs to run one task's kernel, and to do without it."""

from pathlib import Path
from string import Template

from mkb.compiler.runtime import NATIVE
from mkb.errors import Fault, MkbError
from mkb.export.folder import Shipped, Verified, kernel_name
from mkb.judge.evaluation import Evaluation
from mkb.kernel import Kernel
from mkb.mnn.custom import as_custom_node
from mkb.pipeline import BuildStage, DeviceStage
from mkb.targets.device import Device
from mkb.targets.plan import Plan
from mkb.tasks.task import Task

_DESCRIBER = Path(__file__).with_name("templates") / "describer.cpp.in"


class Shipper:
    """It works on this machine, wherever the kernels were judged."""

    def __init__(self, *, allow_unsandboxed: bool) -> None:
        self._stage = BuildStage(allow_unsandboxed=allow_unsandboxed)
        self._host = DeviceStage("host", allow_unsandboxed=allow_unsandboxed)

    def ship(self, task: Task, kernel: Kernel, evaluation: Evaluation, device: Device) -> tuple[Shipped, bytes]:
        """With the task as a model in which the kernel takes hold."""
        placement, stock, name = self._stage.place(task), self._stage.convert(task).model, kernel_name(task.id)
        any_size = bool(evaluation.general and task.other_cases)
        if stock and kernel.form == "mnn" and not placement.custom:
            covered = task if evaluation.general else task.model_copy(update={"other_cases": ()})
            verified = self._operators_met(covered, placement.replaces)
            return Shipped(
                name, kernel, evaluation, device, placement.replaces, verified=verified, any_size=any_size
            ), stock

        # An app must not fall back on an operator that is wrong.
        fallback = None if evaluation.baseline_problem else stock
        node = as_custom_node(task.case, placement.onnx_operator, kernel=name, stock=fallback)
        conversion = self._stage.convert_custom(node)
        if not conversion.model:
            raise MkbError("bad_task", f"{task.id} cannot be made a custom node. {conversion.problem}")
        return Shipped(
            name, kernel, evaluation, device, onnx_operator=placement.onnx_operator, any_size=any_size
        ), conversion.model

    def _operators_met(self, task: Task, replaces: str) -> tuple[Verified, ...]:
        """Only a session knows the tensors that reach an operator, so a kernel of ours runs in one and prints them."""
        describer = Kernel(
            files={
                "describer.cpp": Template(_DESCRIBER.read_text()).substitute(type=replaces),
                "signature.hpp": (NATIVE / "app/signature.hpp").read_text(),
            }
        )
        built = self._stage.build(task, describer, self._host.device, "mnn")
        seen = self._host.observe(Plan(task, seed=0, threads=1, timeout_s=60, budget_ns=0), built)
        lines = [line for case in (seen.cases if seen else ()) for line in case.kernel.printed.splitlines()]
        verified = [Verified(*line.split("|")[1:4]) for line in lines if line.startswith("|") and line.endswith("|")]
        if not verified:
            reason = built.build.diagnostics or lines
            raise Fault("export_failed", f"the operators of {task.id} could not be described: {reason}")
        return tuple(dict.fromkeys(verified))
