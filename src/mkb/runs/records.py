"""The stored form of a run. Users keep these files, so a change must leave every older file readable."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Annotated, Any, Literal, Protocol, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from mkb.frozen import Frozen
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.kernels.kernel import Kernel
from mkb.runs.settings import Settings
from mkb.tasks import catalog
from mkb.tasks.yaml.task_file import TASK_ID

SCHEMA = 2

AgentRole = Literal["coder", "debugger", "accelerator"]


class TaskName(Frozen):
    id: Annotated[str, Field(pattern=f"^{TASK_ID.pattern}$")]  # The id is used in file names.
    operator: str
    category: str
    hash: str


class NamedTask(Protocol):
    """What a manifest needs of a task, which need not have been built."""

    @property
    def id(self) -> str: ...
    @property
    def operator(self) -> str: ...
    @property
    def category(self) -> str: ...
    @property
    def catalog_version(self) -> int | None: ...
    @property
    def hash(self) -> str: ...


# The suite that `catalog_version` is a version of. What was stored without a suite is of the only suite there was.
SuiteName = Annotated[
    str | None, Field(default_factory=lambda read: catalog.OPERATORS.name if read.get("catalog_version") else None)
]


class Manifest(Frozen):
    schema_version: Literal[1, 2] = Field(default=1, alias="schema")  # In a folder, the format of the whole folder.
    created: datetime
    versions: dict[str, str]
    settings: Settings
    conditions: Conditions
    catalog_version: int | None
    suite: SuiteName
    tasks: tuple[TaskName, ...]

    @model_validator(mode="before")
    @classmethod
    def _stored_without_isa(cls, stored: Any) -> Any:
        """Reads a missing `isa` as native, since a run stored without the setting had no limit on instruction sets."""
        if isinstance(stored, dict) and isinstance(stored.get("settings"), dict):
            return stored | {"settings": {"isa": "native"} | stored["settings"]}
        return stored

    @classmethod
    def of(cls, settings: Settings, conditions: Conditions, tasks: Sequence[NamedTask]) -> Self:
        listed = {(catalog.suite_of(t.category).name, t.catalog_version) for t in tasks if t.catalog_version}
        suite, catalog_version = listed.pop() if len(listed) == 1 else (None, None)  # A mix counts for no suite.
        return cls(
            created=datetime.now(UTC),
            versions={name: version(name) for name in ("mobilekernelbench", "onnxruntime", "litellm")},
            settings=settings,
            conditions=conditions,
            catalog_version=catalog_version,
            suite=suite,
            tasks=tuple(TaskName(id=t.id, operator=t.operator, category=t.category, hash=t.hash) for t in tasks),
        )


class Message(Frozen):
    role: Literal["system", "user", "assistant"]
    content: str


class Logged(Frozen):
    """An event in a run. An event gets its id as it enters the log, and has no id in a folder of format 1."""

    id: str = ""
    parents: tuple[str, ...] = ()  # The ids of the steps that led to this step.

    def after(self, *parents: "Logged") -> Self:
        """Returns a copy of this step with a new id, as a child of `parents`."""
        return self.model_copy(
            update={"id": secrets.token_hex(8), "parents": tuple(dict.fromkeys(step.id for step in parents))}
        )


class Reply(Logged):
    """One call of a model."""

    kind: Literal["reply"] = "reply"
    role: AgentRole
    iteration: int
    model: str
    prompt: tuple[Message, ...]
    text: str
    cut_off: bool
    filtered: bool = False  # Whether a content filter refused the prompt or stopped the reply.
    replayed: bool = False
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0  # Those of `prompt_tokens` that the provider read from its cache.
    estimated: bool = False  # Whether the tokens were estimated, as the server did not count them.
    cost_usd: float | None  # None where the model's price is not known.
    seconds: float

    @field_validator("cost_usd")
    @classmethod
    def _zero_is_unknown(cls, cost: float | None, info: ValidationInfo) -> float | None:
        """Reads a live reply's cost of 0 as unknown, since older records hold 0 where litellm had no price."""
        return cost if cost or info.data.get("replayed") or info.data.get("filtered") else None


class RevisionPlan(Logged):
    """A plan of what the next kernel is to change."""

    kind: Literal["plan"] = "plan"
    role: AgentRole
    iteration: int
    base: int  # The index, among the sample's trials, of the kernel that the plan starts from.
    content: dict[str, str | tuple[str, ...]]  # Empty where the planner gave no valid plan.

    @property
    def summary(self) -> str:
        return str(self.content.get("method") or self.content.get("diagnosis") or "no valid plan")


class Tuning(Frozen):
    """A search of a kernel's tunables."""

    start: str  # The hash of the kernel as it was written.
    tried: int
    values: dict[str, bool | int]  # The tunables that changed, with their new values.
    attempts: tuple[str, ...] = ()  # The values that were tried and what came of them, in words for the Accelerator.


class Trial(Logged):
    """A kernel and one evaluation of it."""

    kind: Literal["trial"] = "trial"
    kernel: Kernel
    evaluation: Evaluation
    seconds: float
    iteration: int | None = None  # MoKA's, which can have several trials.
    tuning: Tuning | None = None  # The search that ended with this kernel. `seconds` covers all of it.


Step = Annotated[Reply | RevisionPlan | Trial, Field(discriminator="kind")]


class Sample(Frozen):
    """One independent try at a task."""

    steps: tuple[Step, ...] = ()
    done: bool = False
    ending: str | None = None  # Why the try ended early, or with no kernel.

    @property
    def trials(self) -> list[Trial]:
        return [step for step in self.steps if isinstance(step, Trial)]

    @property
    def replies(self) -> list[Reply]:
        return [step for step in self.steps if isinstance(step, Reply)]

    def reply(self, role: AgentRole, iteration: int, attempt: int) -> Reply | None:
        """Returns a role's reply in an iteration, if recorded. `attempt` is 0, or 1 for a repeated request."""
        replies = [reply for reply in self.replies if (reply.role, reply.iteration) == (role, iteration)]
        return replies[attempt] if attempt < len(replies) else None


class TaskRecord(Frozen):
    """The state of a task in a run, which the task's log adds up to."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    task: TaskName
    samples: tuple[Sample, ...] = ()
    best: Trial | None = None  # The kernel that counts, measured once more where it was picked from several.
    done: bool = False
    fault: str | None = None  # What kept the task from being finished.
