"""The stored form of a data set. docs/training.md describes it."""

from typing import Literal

from pydantic import Field

from mkb.frozen import Frozen
from mkb.judge.evaluation import Conditions
from mkb.kernels.kernel import Form
from mkb.training.dialogue import Messages
from mkb.training.sources import Source
from mkb.training.splits import Split


class Origin(Source):
    """Where a kernel came from, and the evaluation that vouches for it."""

    kernel_hash: str
    seed: int
    conditions: Conditions


class DatasetRow(Frozen):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    task: str
    task_hash: str
    operator: str
    category: str
    form: Form
    split: Split
    speedup: float | None
    origin: Origin


class AlpacaRow(DatasetRow):
    instruction: str
    input: str = ""
    output: str


class ChatRow(DatasetRow):
    messages: Messages


class StepRow(ChatRow):
    kind: Literal["repair", "acceleration"]
    before: str  # The status of the kernel in the prompt.
    has_plan: bool


class PreferenceRow(DatasetRow):
    """A prompt with a faster and a slower kernel. `speedup` and `origin` are the chosen kernel's."""

    prompt: Messages
    chosen: Messages
    rejected: Messages
    rejected_speedup: float
    rejected_origin: Origin


class Summary(Frozen):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    split: Split
    conditions: Conditions  # The conditions that the prompts state.
    kernels: int  # The number of judged kernels that were read.
    left_out: dict[str, int]
    tasks: int
    rows: dict[str, int]  # By file.
