"""The three roles: what each is shown, and what it must answer. Only the Coder writes code."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar

from mkb.compiler.device import Device
from mkb.compiler.diagnostics import Diagnostic
from mkb.graphs.summary import onnx_nodes
from mkb.judge.evaluation import Evaluation
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Kernel
from mkb.runs.records import AgentRole, Message, Reply, RevisionPlan
from mkb.solvers.chat import Chat, Prompt
from mkb.solvers.journal import Journal
from mkb.solvers.mnn_form.framework import stock_framework
from mkb.solvers.mnn_form.lookup import look_up
from mkb.solvers.moka.memory import recall
from mkb.solvers.moka.plans import RepairPlan, SpeedPlan, plan_in
from mkb.solvers.moka.tools.errors import extract_errors, names_mnn
from mkb.solvers.moka.tools.performance import Profile
from mkb.solvers.moka.tools.repository import Files, framework_files, render_tree
from mkb.solvers.moka.tools.symbols import look_up_invented
from mkb.solvers.prompting import Prompts
from mkb.solvers.replies import Malformed, kernel_in, without_reasoning

_Parsed = TypeVar("_Parsed")
# Evidence can take a build to gather, so it is gathered only for a prompt that is really sent.
Evidence = Callable[[], dict[str, object]]

_QUOTED_REPLY = 1500


@dataclass(frozen=True)
class Candidate:
    index: int
    kernel: Kernel
    evaluation: Evaluation


@dataclass(frozen=True)
class Roles:
    chats: Mapping[AgentRole, Chat]
    prompts: Prompts
    journal: Journal

    def write(self, iteration: int) -> Kernel | None:
        return self._ask("coder", iteration, "write", dict, partial(kernel_in, form=self.journal.conditions.form))

    def revise(self, base: Candidate, plan: RevisionPlan) -> Kernel | None:
        read = partial(kernel_in, form=self.journal.conditions.form, base=base.kernel)
        return self._ask("coder", plan.iteration, "revise", lambda: {"base": base, "plan": plan}, read)

    def repair(self, iteration: int, base: Candidate) -> RevisionPlan:
        """Returns the Debugger's plan for a kernel that failed to build."""
        gather = _mnn_build_evidence if self.journal.conditions.form == "mnn" else _build_evidence
        evidence = partial(gather, base.evaluation.diagnostics, base.kernel.files, self.journal.device)
        return self._plan("debugger", iteration, "repair", base, evidence, RepairPlan)

    def correct(self, iteration: int, base: Candidate) -> RevisionPlan:
        """Returns the Debugger's plan for a kernel that ran and failed."""

        def evidence() -> dict[str, object]:
            return {"findings": self._examine(base), "onnx_nodes": onnx_nodes(self.journal.task.onnx)}

        return self._plan("debugger", iteration, "correct", base, evidence, RepairPlan)

    def accelerate(self, iteration: int, base: Candidate, profile: Profile) -> RevisionPlan:
        def evidence() -> dict[str, object]:
            return {"findings": self._examine(base), "profile": profile}

        return self._plan("accelerator", iteration, "accelerate", base, evidence, SpeedPlan)

    def _examine(self, base: Candidate) -> Findings:
        return self.journal.examine(self.journal.task, base.kernel, base.evaluation)

    def _plan(
        self,
        role: AgentRole,
        iteration: int,
        template: str,
        base: Candidate,
        evidence: Evidence,
        kind: type[RepairPlan | SpeedPlan],
    ) -> RevisionPlan:
        def with_memory() -> dict[str, object]:
            records = self.journal.records
            lessons = recall(role, records[self.journal.task.id].task, self.journal.sample, records.values())
            return {"base": base, "lessons": lessons, **evidence()}

        content = self._ask(role, iteration, template, with_memory, partial(plan_in, kind=kind))
        plan = RevisionPlan(role=role, iteration=iteration, base=base.index, content=content or {})
        self.journal.note(plan)
        return plan

    def _ask(
        self, role: AgentRole, iteration: int, template: str, evidence: Evidence, read: Callable[[Reply], _Parsed]
    ) -> _Parsed | None:
        """Returns a role's parsed reply, or None. A malformed reply is asked for once more, with the reason."""
        gathered = cache(evidence)
        follow_up: Prompt = ()

        def prompts() -> Iterator[Prompt]:
            forms = self.prompts.render(template, self.journal.task, self.journal, gathered())
            return (form + follow_up for form in forms)

        for attempt in range(2):
            reply = self.journal.ask(self.chats[role], role, iteration, prompts, attempt)
            if not reply:
                break  # On this device the kernel fared differently, so the recording has another role's plan.
            try:
                return read(reply)
            except Malformed as problem:
                said = without_reasoning(reply.text).strip()[:_QUOTED_REPLY] or "(nothing)"
                again = self.prompts.text("again", self.journal.conditions.form, role=role, problem=problem)
                follow_up = (Message(role="assistant", content=said), Message(role="user", content=again))
        return None


def _build_evidence(diagnostics: Sequence[Diagnostic], kernel: Files, device: Device) -> dict[str, object]:
    framework = framework_files()
    return {
        "errors": extract_errors(diagnostics, kernel, framework),
        "invented": look_up_invented(diagnostics, {**framework, **kernel}, device),
        "tree": render_tree({"kernel": kernel, "include": framework}),
    }


def _mnn_build_evidence(diagnostics: Sequence[Diagnostic], kernel: Files, device: Device) -> dict[str, object]:
    framework = stock_framework(device.platform)
    return {
        "errors": extract_errors(diagnostics, kernel, framework.headers, partial(names_mnn, kernel=kernel)),
        "invented": look_up(diagnostics, kernel, framework, device),
        "tree": render_tree({"kernel": kernel, "MNN": framework.headers}),
    }
