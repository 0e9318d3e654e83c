"""The stored form of a run. Users keep these files, so a change must leave every older one readable."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_serializer, field_validator, model_validator

from mkb.frozen import Frozen
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.kernel import Kernel
from mkb.tasks.task import Task
from mkb.tasks.taskfile import TASK_ID

SCHEMA = 1

Role = Literal["coder", "debugger", "accelerator"]


class Settings(Frozen):
    """The options of `mkb run`."""

    solver: str
    model: str | None = None
    api_base: str | None = None
    samples: int = 1
    iterations: int = 10
    temperature: float | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None
    context_tokens: int | None = None
    prompts: str | None = None
    strategy: Literal["best", "paper"] = "best"
    coder_model: str | None = None
    debugger_model: str | None = None
    accelerator_model: str | None = None
    task_tokens: int | None = None
    task_usd: float | None = None
    task_seconds: float | None = None
    run_tokens: int | None = None
    run_usd: float | None = None
    run_seconds: float | None = None
    jobs: int = 1
    target: str = "host"
    form: str = "portable"
    isa: str = "engine"
    threads: int = 1
    timeout: float = 10
    allow_unsandboxed: bool = False

    @property
    def models(self) -> list[str]:
        """Returns the models that are named, with --model first."""
        named = (self.model, self.coder_model, self.debugger_model, self.accelerator_model)
        return list(dict.fromkeys(filter(None, named)))

    @field_serializer("api_base")
    def _without_credentials(self, url: str | None) -> str | None:
        return url and re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


class TaskName(Frozen):
    id: Annotated[str, Field(pattern=f"^{TASK_ID.pattern}$")]  # It names files.
    operator: str
    category: str
    hash: str


class Manifest(Frozen):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    created: datetime
    versions: dict[str, str]
    settings: Settings
    conditions: Conditions
    catalog_version: int | None
    tasks: tuple[TaskName, ...]

    @model_validator(mode="before")
    @classmethod
    def _stored_without_isa(cls, stored: Any) -> Any:
        """A run that was stored without the setting had no limit on instruction sets."""
        if isinstance(stored, dict) and isinstance(stored.get("settings"), dict):
            return stored | {"settings": {"isa": "native"} | stored["settings"]}
        return stored

    @classmethod
    def of(cls, settings: Settings, conditions: Conditions, tasks: Sequence[Task]) -> Self:
        return cls(
            created=datetime.now(UTC),
            versions={name: version(name) for name in ("mobilekernelbench", "onnxruntime", "litellm")},
            settings=settings,
            conditions=conditions,
            catalog_version=next((task.catalog_version for task in tasks if task.catalog_version), None),
            tasks=tuple(TaskName(id=t.id, operator=t.operator, category=t.category, hash=t.hash) for t in tasks),
        )


class Message(Frozen):
    role: Literal["system", "user", "assistant"]
    content: str


class Reply(Frozen):
    """One call of a model."""

    kind: Literal["reply"] = "reply"
    role: Role
    iteration: int
    model: str
    prompt: tuple[Message, ...]
    text: str
    cut_off: bool
    filtered: bool = False  # Whether a content filter refused the prompt or stopped the reply.
    replayed: bool = False
    prompt_tokens: int
    completion_tokens: int
    estimated: bool = False  # Whether the tokens were estimated, as the server did not count them.
    cost_usd: float | None  # None where the model's price is not known.
    seconds: float

    @field_validator("cost_usd")
    @classmethod
    def _zero_is_unknown(cls, cost: float | None, info: ValidationInfo) -> float | None:
        """Reads a live reply's cost of 0 as unknown, since older records hold 0 where litellm had no price."""
        return cost if cost or info.data.get("replayed") or info.data.get("filtered") else None


class Plan(Frozen):
    """What the next kernel is to change."""

    kind: Literal["plan"] = "plan"
    role: Role
    iteration: int
    base: int  # Which of the sample's trials it starts from.
    content: dict[str, str | tuple[str, ...]]  # Empty where the planner gave no valid plan.

    @property
    def summary(self) -> str:
        return str(self.content.get("method") or self.content.get("diagnosis") or "no valid plan")


class Trial(Frozen):
    """One evaluation."""

    kind: Literal["trial"] = "trial"
    kernel: Kernel
    evaluation: Evaluation
    seconds: float


Step = Annotated[Reply | Plan | Trial, Field(discriminator="kind")]


class Sample(Frozen):
    """One independent try at a task."""

    steps: tuple[Step, ...] = ()
    done: bool = False
    ending: str | None = None  # Why it ended early, or with no kernel.

    @property
    def trials(self) -> list[Trial]:
        return [step for step in self.steps if isinstance(step, Trial)]

    @property
    def replies(self) -> list[Reply]:
        return [step for step in self.steps if isinstance(step, Reply)]

    def reply(self, role: Role, iteration: int, attempt: int) -> Reply | None:
        """`attempt` is 0, or 1 for a reply that was asked for again."""
        replies = [reply for reply in self.replies if (reply.role, reply.iteration) == (role, iteration)]
        return replies[attempt] if attempt < len(replies) else None


class TaskRecord(Frozen):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    task: TaskName
    samples: tuple[Sample, ...] = ()
    best: Trial | None = None  # The kernel that counts, measured once more where it was picked from several.
    done: bool = False
    fault: str | None = None  # What kept the task from being finished.
