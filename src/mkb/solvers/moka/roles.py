"""The three roles: what each is shown, and what it must answer."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar

from mkb.errors import MkbError
from mkb.graphs.summary import onnx_nodes
from mkb.judge.evaluation import Evaluation
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Form, Kernel
from mkb.runs.records import AgentRole, Message, Reply, RevisionPlan
from mkb.solvers.chat import Chat, Prompt
from mkb.solvers.edits import has_edits
from mkb.solvers.journal import Journal
from mkb.solvers.moka.memory import recall, tuning_of
from mkb.solvers.moka.plans import Content, RepairPlan, SpeedPlan, limit_in, plan_in
from mkb.solvers.moka.tools.baselines import baseline_of
from mkb.solvers.moka.tools.building import build_evidence
from mkb.solvers.moka.tools.loops import remarks_worth_reading
from mkb.solvers.moka.tools.performance import Profile
from mkb.solvers.prompting import Prompts
from mkb.solvers.replies import Malformed, kernel_in, without_reasoning
from mkb.solvers.variants import Variant, variants_in
from mkb.tuning.tunables import tunables_of

_Parsed = TypeVar("_Parsed")
# Evidence can take a build to gather, so it is gathered only for a prompt that is really sent.
Evidence = Callable[[], dict[str, object]]

_QUOTED_REPLY = 1500
_APPROACH = re.compile(r"^[ \t]*//[ \t]*Approach:[ \t]*(\S.{0,299})", re.MULTILINE)


@dataclass(frozen=True)
class Candidate:
    index: int
    kernel: Kernel
    evaluation: Evaluation


@dataclass(frozen=True)
class Revision:
    """What a round of acceleration came to. Its plan is in the journal already."""

    plan: RevisionPlan  # Where the kernels have names, `content["variants"]` has them, in the kernels' order.
    kernels: tuple[Kernel, ...] = ()  # One for each variant, and none if no reply held usable code.
    at_limit: bool = False  # Whether the planner sees nothing more to gain. `plan.content["at_limit"]` says why.


def approach_of(kernel: Kernel) -> str | None:
    """Returns the approach that a kernel's author named in a comment, as `Roles.write` asks."""
    return next((match[1].strip() for source in kernel.files.values() if (match := _APPROACH.search(source))), None)


@dataclass(frozen=True)
class Roles:
    """Asks the roles. Each call needs an iteration of its own, by which the journal finds its replies again."""

    chats: Mapping[AgentRole, Chat]
    prompts: Prompts
    journal: Journal
    paper: bool = False  # Whether to ask as the paper does: a plan and then whole files, with no variants or tunables.

    def write(self, iteration: int, *, unlike: Sequence[str] = ()) -> Kernel | None:
        """Returns a new kernel. `unlike` has the approaches that it is to differ from, as `approach_of` gives them."""

        def evidence() -> dict[str, object]:
            # The paper's strategy gets the same prompt, so that all strategies can start from the same kernel.
            return {"baseline": baseline_of(self.journal.task, self.journal), "unlike": unlike, "paper": False}

        return self._ask("coder", iteration, "write", evidence, partial(kernel_in, form=self._form))

    def repair(self, iteration: int, base: Candidate) -> RevisionPlan:
        """Returns the Debugger's plan for a kernel that failed to build."""
        evidence = partial(build_evidence, base.evaluation, base.kernel.files, self.journal.device)
        return self._debug(iteration, "repair", base, evidence)

    def correct(self, iteration: int, base: Candidate) -> RevisionPlan:
        """Returns the Debugger's plan for a kernel that ran and failed."""

        def evidence() -> dict[str, object]:
            return {"findings": self._examine(base), "onnx_nodes": onnx_nodes(self.journal.task.onnx)}

        return self._debug(iteration, "correct", base, evidence)

    def revise(self, base: Candidate, plan: RevisionPlan) -> Kernel | None:
        """Returns the kernel that the Coder makes of the Debugger's plan."""
        variants = self._code(base, plan, dict)
        return variants[0].kernel if variants else None

    def improve(self, iteration: int, base: Candidate, profile: Profile) -> Revision:
        """Returns a plan to speed a correct kernel up, and the kernels that follow the plan.

        Where one model has both roles, the Accelerator is asked for the code too, and the Coder only if that gave none.
        """
        asks_once = self.chats["accelerator"] is self.chats["coder"] and not self.prompts.is_own("revise", self._form)
        writes = asks_once and not self.paper
        content: Content = {}

        @cache
        def measured() -> dict[str, object]:
            findings = self._examine(base)
            remarks = tuple(remarks_worth_reading(findings.remarks, base.kernel.files))
            return {
                "profile": profile,
                "findings": findings.model_copy(update={"remarks": remarks}),
                "tuning": tuning_of(base.kernel, self.journal.sample),
                "tunables_problem": _tunables_problem(base.kernel),
            }

        def evidence() -> dict[str, object]:
            return self._remembered("accelerator", base) | measured() | {"writes": writes}

        def read(reply: Reply) -> list[Variant]:
            nonlocal content
            with suppress(Malformed):  # The plan outlives edits that do not apply.
                content = plan_in(reply, SpeedPlan)
            variants = variants_in(reply, self._form, base.kernel) if writes else []
            if not (variants or content):
                content = (None if self.paper else limit_in(reply)) or plan_in(reply, SpeedPlan)
            return variants

        variants = self._ask("accelerator", iteration, "accelerate", evidence, read, writes=writes) or []
        if len(variants) > 1:
            content["variants"] = tuple(variant.name or str(number) for number, variant in enumerate(variants, 1))
        plan = self._note("accelerator", iteration, base, content)
        if "at_limit" in content:
            return Revision(plan, at_limit=True)
        variants = variants or self._code(base, plan, measured)
        return Revision(plan, tuple(variant.kernel for variant in variants))

    @property
    def _form(self) -> Form:
        return self.journal.conditions.form

    def _examine(self, base: Candidate) -> Findings:
        return self.journal.examine(self.journal.task, base.kernel, base.evaluation)

    def _remembered(self, role: AgentRole, base: Candidate) -> dict[str, object]:
        records = self.journal.records
        lessons = recall(role, records[self.journal.task.id].task, self.journal.sample, records.values())
        return {"base": base, "lessons": lessons}

    def _debug(self, iteration: int, template: str, base: Candidate, evidence: Evidence) -> RevisionPlan:
        def with_memory() -> dict[str, object]:
            return self._remembered("debugger", base) | evidence()

        content = self._ask("debugger", iteration, template, with_memory, partial(plan_in, kind=RepairPlan))
        return self._note("debugger", iteration, base, content or {})

    def _note(self, role: AgentRole, iteration: int, base: Candidate, content: Content) -> RevisionPlan:
        plan = RevisionPlan(role=role, iteration=iteration, base=base.index, content=content)
        self.journal.note(plan)
        return plan

    def _code(self, base: Candidate, plan: RevisionPlan, evidence: Evidence) -> list[Variant]:
        def read(reply: Reply) -> list[Variant]:
            variants = [] if self.paper else variants_in(reply, self._form, base.kernel)
            return variants or [Variant("", kernel_in(reply, self._form, base.kernel))]

        def with_plan() -> dict[str, object]:
            return {"base": base, "plan": plan} | evidence()

        return self._ask("coder", plan.iteration, "revise", with_plan, read) or []

    def _ask(
        self,
        role: AgentRole,
        iteration: int,
        template: str,
        evidence: Evidence,
        read: Callable[[Reply], _Parsed],
        *,
        writes: bool = False,
    ) -> _Parsed | None:
        """Returns a role's parsed reply, or None. A malformed reply is asked for once more, with the reason."""
        gathered = cache(lambda: {"paper": self.paper} | evidence())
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
                said = without_reasoning(reply.text).strip() or "(nothing)"
                mends = has_edits(said) and not (self.paper or reply.cut_off)  # Edits are mended, and not made anew.
                facts = {"role": role, "form": self._form, "problem": problem, "edits": mends, "writes": writes}
                again = self.prompts.text("again", self._form, **facts)
                quoted = said if mends else said[:_QUOTED_REPLY]
                follow_up = (Message(role="assistant", content=quoted), Message(role="user", content=again))
        return None


def _tunables_problem(kernel: Kernel) -> str | None:
    try:
        tunables_of(kernel)
    except MkbError as error:
        return error.message
    return None
