"""Fills in the templates in prompts/, or the templates that a user has put in their place.

In the mnn form, a template in the subfolder mnn overrides the template of the same name outside the subfolder.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2

from mkb.compiler.runtime import KERNEL_HEADER, kernel_flags
from mkb.compiler.toolchain import instruction_sets
from mkb.errors import MkbError, did_you_mean
from mkb.kernels.kernel import Form
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.records import Message
from mkb.solvers.chat import Prompt
from mkb.solvers.mnn_form.facts import facts_about
from mkb.tasks.channels import packable
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Task

PROMPTS = Path(__file__).with_name("prompts")


class Prompts:
    def __init__(self, overrides: str | None) -> None:
        folders = [_checked(Path(overrides).expanduser()), PROMPTS] if overrides else [PROMPTS]
        self._own = folders[:-1]
        self._templates = {
            "portable": _environment(folders),
            "mnn": _environment([*(folder / "mnn" for folder in folders), *folders]),
        }
        for path in PROMPTS.rglob("*.*"):  # So that a mistake shows before any reply is paid for.
            self._template(path.name, "portable" if path.parent == PROMPTS else "mnn")

    def render(
        self, name: str, task: Task, evaluator: Evaluator, evidence: Mapping[str, Any] | None = None
    ) -> Iterator[Prompt]:
        """Yields ever shorter forms of a prompt, dropping lessons, least relevant first, then reference material."""
        form, task = evaluator.conditions.form, at_precision(task, evaluator.conditions.precision)
        facts: dict[str, Any] = {
            "task": task,
            "conditions": evaluator.conditions,
            "device": evaluator.device,
            "flags": " ".join(kernel_flags(evaluator.device)),
            "instruction_sets": instruction_sets(evaluator.device),
            "header": KERNEL_HEADER.read_text(),
            "packable": packable(task.case),
            "tolerance": task.case.tolerance.relative,
            "mnn": facts_about(task, evaluator.device) if form == "mnn" else None,
            "paper": True,  # Outside MoKA's own search, nothing tunes a kernel or applies edits to it.
            "unlike": (),
            "baseline": None,
            "profile": None,
            **(evidence or {}),
        }
        lessons = facts.pop("lessons", ())
        for dropped in range(len(lessons) + 2):
            text = self.text(name, form, **facts, lessons=lessons[dropped:], short=dropped > len(lessons))
            yield (Message(role="user", content=text),)

    def is_own(self, name: str, form: Form) -> bool:
        """Returns whether a template is the user's."""
        file = Path(self._template(f"{name}.md.j2", form).filename or "")
        return any(file.is_relative_to(folder) for folder in self._own)

    def text(self, name: str, form: Form = "portable", /, **facts: object) -> str:
        try:
            return self._template(f"{name}.md.j2", form).render(facts)
        except jinja2.TemplateError as error:
            raise MkbError(
                "bad_prompt", f"the prompt {name}.md.j2 cannot be filled in: {error}; it is given {', '.join(facts)}"
            ) from None

    def _template(self, file: str, form: Form) -> jinja2.Template:
        try:
            return self._templates[form].get_template(file)
        except jinja2.TemplateSyntaxError as error:
            raise MkbError("bad_prompt", f"{error.filename}:{error.lineno}: {error.message}") from None
        except UnicodeDecodeError:
            raise MkbError("bad_prompt", f"the prompt {file} is not UTF-8; save it as that") from None


def _environment(folders: list[Path]) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders, encoding="utf-8-sig"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _checked(folder: Path) -> Path:
    ours = sorted(path.name for path in PROMPTS.iterdir())
    theirs = sorted(path.name for path in folder.glob("*") if not path.name.startswith("."))
    if not set(ours) & set(theirs):
        hint = did_you_mean(theirs[0], ours) if theirs else ""
        raise MkbError(
            "bad_prompt", f"{folder} holds none of the prompts; copy those that you want to change from {PROMPTS}{hint}"
        )
    return folder
