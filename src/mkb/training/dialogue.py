"""The prompts that solvers send and the replies that they read, so that a model is trained as it will be asked."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from mkb.kernels.copies import fingerprint
from mkb.kernels.kernel import Form, Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.records import Reply, RevisionPlan, Trial
from mkb.solvers.prompting import Prompts
from mkb.solvers.replies import Malformed, kernel_in
from mkb.tasks.task import Task

Messages = list[dict[str, str]]

_OWN_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"[^\n]*\n?', re.MULTILINE)
_PRAGMA_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once[^\n]*\n?", re.MULTILINE)


@dataclass(frozen=True)
class PromptMaker:
    prompts: Prompts
    evaluator: Evaluator

    def to_write(self, task: Task) -> Messages:
        """Returns the prompt that the oneshot solver sends."""
        return [message.model_dump() for message in next(self.prompts.render("write", task, self.evaluator))]

    def to_revise(self, task: Task, base: Trial, plan: RevisionPlan | None) -> Messages:
        """Returns the prompt that asks MoKA's Coder to revise a kernel."""
        evidence = {"base": base, "plan": plan or RevisionPlan(role="coder", iteration=0, base=0, content={})}
        forms = self.prompts.render("revise", task, self.evaluator, evidence)
        return [message.model_dump() for message in next(forms)]


def prompt_rows(tasks: Iterable[Task], evaluator: Evaluator, *, prompts: str | None = None) -> list[dict[str, object]]:
    """Returns GRPO's data set: each task's oneshot `prompt`, and its id as `task` for the reward function."""
    prompt_maker = PromptMaker(Prompts(prompts), evaluator)
    return [{"prompt": prompt_maker.to_write(task), "task": task.id} for task in tasks]


def kernel_of(text: str, form: Form) -> Kernel | None:
    reply = Reply(
        role="coder",
        iteration=1,
        model="",
        prompt=(),
        text=text,
        cut_off=False,
        prompt_tokens=0,
        completion_tokens=0,
        cost_usd=None,
        seconds=0,
    )
    try:
        return kernel_in(reply, form)
    except Malformed:
        return None


def reply_with(kernel: Kernel, form: Form) -> str | None:
    """Returns a reply from which a solver would read this very kernel, or None if there is no such reply."""
    named = form == "mnn"
    files = sorted(kernel.files.items(), key=lambda file: file[0] in kernel.sources)  # Headers first.
    text = "\n\n".join(f"{name}\n" * named + f"```cpp\n{source.strip()}\n```" for name, source in files)
    read = kernel_of(text, form)
    if not read or (named and read.files.keys() != kernel.files.keys()):
        return None
    return text if fingerprint(read) == fingerprint(kernel) else None


def as_one_file(kernel: Kernel) -> Kernel:
    """Returns the kernel as one file, with each header inlined where first included. The result is not yet judged."""
    seen = set(kernel.sources)

    def expand(name: str) -> str:
        def include(line: re.Match[str]) -> str:
            header = posixpath.normpath(posixpath.join(posixpath.dirname(name), line[1]))
            if header not in kernel.files:
                return line[0]
            if header in seen:
                return ""
            seen.add(header)
            return expand(header)

        return _OWN_INCLUDE.sub(include, _PRAGMA_ONCE.sub("", kernel.files[name])).strip() + "\n"

    return Kernel.from_source("\n".join(map(expand, kernel.sources)))
