"""The requests and responses of the API. docs/api.md describes them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import (
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
)

from mkb.compiler.device import Device
from mkb.frozen import Frozen
from mkb.judge.baseline import Baseline
from mkb.judge.evaluation import Conditions, Evaluation, Status
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Form
from mkb.pipeline.models import ModelTiming
from mkb.pipeline.options import MIN_TIMEOUT_S, Measuring, one_of
from mkb.reports import text
from mkb.runs.metrics import Report
from mkb.runs.settings import FREE_SETTINGS, Solving
from mkb.solvers.registry import SOLVERS
from mkb.tasks.catalog import SUITES

MAX_TASK_BYTES = 128 << 20
MAX_TIMEOUT_S = 120  # Other teams are waiting for the device.
MAX_WAIT_S = 30  # Within the time that a proxy allows by default.

JobKind = Literal["evaluation", "examination", "baseline", "race", "run"]
State = Literal["queued", "running", "done", "failed", "cancelled"]
WorkerRole = Literal["builder", "device", "agent"]
Stage = Literal[WorkerRole, "client"]  # Who has the job, or is to take it next.
ENDED: tuple[State, ...] = ("done", "failed", "cancelled")
_SOLVERS = (*SOLVERS, "client")
_RESULTS: dict[str, type[Frozen]] = {
    "evaluation": Evaluation,
    "examination": Findings,
    "baseline": Baseline,
    "race": ModelTiming,
    "run": Report,
}

# These strings are safe to store and to print.
Name = Annotated[str, Field(pattern=r"^[ -~]{1,200}$")]
JobId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
SuiteChoice = Annotated[str, one_of(tuple(SUITES)), Field(json_schema_extra={"enum": [*SUITES]})]
FileId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class FarmOptions(Measuring):
    """The options that say where and how kernels are measured."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=False)

    target: Name = Field(default="host", description="A device's name, its model, or its kind of target.")
    timeout: float = Field(default=10, ge=MIN_TIMEOUT_S, le=MAX_TIMEOUT_S)

    @classmethod
    def _refusal(cls, problem: str) -> str:
        return f"on a farm, {problem}"


class TaskRequest(FarmOptions):
    task: Name = Field(description="An id from the catalog, or from POST /tasks.", examples=["erf_gelu_encoder"])
    seed: int | None = Field(default=None, ge=0, lt=1 << 53)
    compiler: Name | None = Field(default=None, description="Wait for a builder that has this compiler.")
    run: JobId | None = Field(default=None, description="The `client` run that this belongs to.")


class BaselineRequest(TaskRequest):
    form: None = None


class KernelRequest(TaskRequest):
    files: dict[str, str] = Field(examples=[{"kernel.cpp": "#include <mkb/kernel.hpp>\n"}])


class EvaluationRequest(KernelRequest):
    # The files themselves, and not a hash or a job, so that a team can give only a kernel that it has read.
    parent: dict[str, str] | None = Field(default=None, description="The files of a kernel to time it in turns with.")


class ExaminationRequest(KernelRequest):
    correct: bool = Field(description="Whether the kernel's evaluation with this seed found it correct.")


class StoredFile(Frozen):
    id: FileId


class Finishing(Frozen):
    """What a client says when it finishes its run."""

    model_config = ConfigDict(extra="forbid")

    no_kernel: tuple[Name, ...] = Field(
        default=(), max_length=1000, description="The ids of the tasks that the solver finished without a kernel."
    )


class ModelFiles(Frozen):
    """The files of a model job, as ids from POST /race-files."""

    race: FileId = Field(description="The sample, the settings and the kernels, as the Python client writes them.")
    stock: FileId = Field(description="An .mnn file.")
    tuned: FileId | None = Field(default=None, description="Another, with custom nodes, to time in turns with it.")


class ModelRequest(FarmOptions):
    form: None = None
    files: ModelFiles


class RunRequest(FarmOptions, Solving):
    """A request for a run, with every setting that a client may choose. No setting is a path, a URL or a module."""

    model_config = FarmOptions.model_config  # Or the last base's would prevail.

    form: Form = "portable"
    solver: Annotated[str, one_of(_SOLVERS)] = Field(
        json_schema_extra={"enum": [*_SOLVERS]},
        description="With `client`, the solver stays with you, and the run groups the evaluations that it sends.",
    )
    tasks: tuple[Name, ...] | None = Field(
        default=None, min_length=1, max_length=1000, description="Default: the suite."
    )
    suite: SuiteChoice = "operators"
    resumes: JobId | None = Field(default=None, description="A run that has ended, whose steps this one starts from.")
    model: Name | None = None
    reasoning_effort: str | None = Field(default=None, pattern="^[a-z]{1,20}$")
    max_tokens: int | None = Field(default=None, ge=1, le=10**9)
    context_tokens: int | None = Field(default=None, ge=1, le=10**9)
    coder_model: Name | None = None
    debugger_model: Name | None = None
    accelerator_model: Name | None = None

    @property
    def approach(self) -> str:
        """The solver, with how many tries it gets."""
        parts: list[str] = [self.solver]
        if self.solver == "moka":
            parts.append(text.count(self.iterations, "iteration"))
            parts += filter(None, [self.strategy_title])
        return ", ".join(parts + [f"best of {self.samples}"] * (self.samples > 1))

    def differences(self, other: "RunRequest") -> list[str]:
        """Returns the names of the settings that keep one run from resuming the other."""
        free = {"resumes", "suite", *FREE_SETTINGS}
        return [name for name, value in self if name not in free and getattr(other, name) != value]


AnyRequest = TaskRequest | ModelRequest | RunRequest


class Problem(Frozen):
    code: str
    message: str


class Refusal(Frozen):
    error: Problem


class JobSummary(Frozen):
    id: str
    kind: JobKind
    team: str
    state: State
    stage: Stage
    run: str | None
    task: str | None
    task_name: str | None = Field(default=None, description="What results call the task.")
    recheck_of: str | None = Field(default=None, description="The job whose kernel this one measures again.")
    target: str
    device: str | None
    created: datetime
    finished: datetime | None
    device_seconds: float
    status: Status | None
    speedup: float | None
    estimated: bool = Field(default=False, description="The speedup is an estimate, from a simulated core.")
    error: Problem | None = Field(description="Why a job failed. That is never a verdict on a kernel.")


class Job(JobSummary):
    revision: int = Field(description="The number of its latest event.")
    waiting: str | None = Field(description="Why no worker can take a queued job.")
    result: Evaluation | Report | Findings | Baseline | ModelTiming | None

    @field_validator("result", mode="before")
    @classmethod
    def _by_kind(cls, result: object, info: ValidationInfo) -> object:
        """Parses the result by the job's kind.

        Left to guess, pydantic would take anything for Findings, whose fields are all optional.
        """
        model = _RESULTS.get(info.data.get("kind", ""))
        return model.model_validate(result) if model and result is not None else result

    @property
    def ended(self) -> bool:
        return self.state in ENDED


class JobPage(Frozen):
    jobs: tuple[JobSummary, ...]
    next: str | None = Field(description="Pass it as `before` for the next page.")


class JudgedKernel(Frozen):
    job: str
    team: str
    published: bool
    task: str = Field(description="The task's id on the farm. The evaluation has its name.")
    files: dict[str, str]
    evaluation: Evaluation


class KernelPage(Frozen):
    kernels: tuple[JudgedKernel, ...]
    next: str | None = Field(description="Pass it as `before` for the next page.")


class Publication(Frozen):
    published: bool
    kernels: int = Field(description="How many were published, or withdrawn.")


class Event(Frozen):
    number: int
    at: datetime
    state: State
    message: str
    task: str | None = Field(description="The task that a run has just finished with.")


class TaskInfo(Frozen):
    id: str
    name: str = Field(description="What results call it.")
    operator: str
    category: str


class Offer(Frozen):
    """The device and conditions that a target stands for at present.

    Ask for the offer's `target` and compiler, and results are comparable.
    """

    target: str
    device: Device
    conditions: Conditions


DeviceState = Literal["idle", "busy", "offline", "checking", "quarantined", "drained"]


class DeviceInfo(Frozen):
    name: str
    target: str
    pool: str | None
    state: DeviceState
    device: Device
    problem: str | None = None  # Why a phone is being checked, or is in quarantine.


class WorkerInfo(Frozen):
    id: str
    role: WorkerRole
    online: bool
    compilers: dict[str, str] = Field(default_factory=dict, description="By the platform that each builds for.")
    forms: tuple[Form, ...] = Field(default=(), description="Those that a builder can build.")
    models: tuple[str, ...]


class Quotas(Frozen):
    """A team's limits. None means no limit, and a day starts at midnight UTC."""

    queued_jobs: int
    requests_per_minute: int
    daily_device_seconds: float | None
    daily_tokens: int | None
    daily_usd: float | None
    stored_bytes: int | None


class Spending(Frozen):
    device_seconds: float = 0
    tokens: int = 0
    usd: float = 0


class TeamInfo(Frozen):
    name: str
    pools: tuple[str, ...]
    quotas: Quotas
    today: Spending
    stored_bytes: int = Field(description="Of its uploads, kernels, builds, jobs and runs.")
