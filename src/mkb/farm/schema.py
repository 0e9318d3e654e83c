"""What clients and the API say to each other. docs/api.md describes it."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.judge.evaluation import Conditions, Evaluation, Status
from mkb.judge.findings import Findings
from mkb.kernel import Form
from mkb.optimize.race import RaceResult
from mkb.pipeline import MAX_THREADS, MIN_TIMEOUT_S
from mkb.reports import text
from mkb.reports.metrics import Report
from mkb.runs.folder import FREE_SETTINGS
from mkb.targets.device import Device, Isa

MAX_TASK_BYTES = 128 << 20
MAX_TIMEOUT_S = 120  # Other teams are waiting for the device.
MAX_WAIT_S = 4  # Within the time that any HTTP client allows by default.

Kind = Literal["evaluation", "examination", "race", "run"]
State = Literal["queued", "running", "done", "failed", "cancelled"]
Role = Literal["builder", "device", "agent"]
Stage = Literal[Role, "client"]  # Who has the job, or is to take it next.
ENDED: tuple[State, ...] = ("done", "failed", "cancelled")
_RESULTS: dict[str, type[Frozen]] = {
    "evaluation": Evaluation,
    "examination": Findings,
    "race": RaceResult,
    "run": Report,
}

# Safe to store and to print.
Name = Annotated[str, Field(pattern=r"^[ -~]{1,200}$")]
JobId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
FileId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Threads = Annotated[int, Field(ge=1, le=MAX_THREADS)]


class Measuring(Frozen):
    """Where and how kernels are measured."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=False)

    target: Name = Field(default="host", description="A device's name, its model, or its kind of target.")
    form: Form | None = Field(default=None, description="Default: the form that a kernel's source shows.")
    isa: Isa = Field(default="engine", description="Kernels may use the engine's instruction sets, or all the CPU's.")
    threads: Threads = 1
    timeout: float = Field(default=10, ge=MIN_TIMEOUT_S, le=MAX_TIMEOUT_S)

    @classmethod
    def of(cls, **fields: object) -> Self:
        """For values that a user chose, and so must be told about."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise MkbError("bad_option", f"on a farm, {first['loc'][0]}: {first['msg'].lower()}") from None


class EvaluationRequest(Measuring):
    task: Name = Field(description="An id from the catalog, or from POST /tasks.", examples=["erf_gelu_encoder"])
    files: dict[str, str] = Field(examples=[{"kernel.cpp": "#include <mkb/kernel.hpp>\n"}])
    seed: int | None = Field(default=None, ge=0, lt=1 << 53)
    compiler: Name | None = Field(default=None, description="Wait for a builder that has this compiler.")
    run: JobId | None = Field(default=None, description="The `client` run that this belongs to.")


class ExaminationRequest(EvaluationRequest):
    correct: bool = Field(description="Whether the kernel's evaluation with this seed found it correct.")


class StoredFile(Frozen):
    id: FileId


class RaceFiles(Frozen):
    """Ids from POST /race-files."""

    race: FileId = Field(description="The sample, the settings and the kernels, as the Python client writes them.")
    stock: FileId = Field(description="An .mnn file.")
    tuned: FileId | None = Field(default=None, description="Another, with custom nodes, to time in turns with it.")


class RaceRequest(Measuring):
    form: None = None
    files: RaceFiles


class RunRequest(Measuring):
    """Every setting that a client may choose. None of them is a path, a URL or a module."""

    form: Form = "portable"
    solver: Literal["library", "oneshot", "moka", "client"] = Field(
        description="With `client`, the solver stays with you, and the run groups the evaluations that it sends."
    )
    tasks: tuple[Name, ...] | None = Field(default=None, min_length=1, max_length=1000, description="Default: all.")
    resumes: JobId | None = Field(default=None, description="A run that has ended, whose steps this one starts from.")
    model: Name | None = None
    samples: int = Field(default=1, ge=1, le=1000)
    iterations: int = Field(default=10, ge=1, le=1000)
    temperature: float | None = Field(default=None, ge=0, le=2)
    reasoning_effort: str | None = Field(default=None, pattern="^[a-z]{1,20}$")
    max_tokens: int | None = Field(default=None, ge=1, le=10**9)
    context_tokens: int | None = Field(default=None, ge=1, le=10**9)
    strategy: Literal["best", "paper"] = "best"
    coder_model: Name | None = None
    debugger_model: Name | None = None
    accelerator_model: Name | None = None
    task_tokens: NonNegativeInt | None = None
    task_usd: NonNegativeFloat | None = None
    task_seconds: NonNegativeFloat | None = None
    run_tokens: NonNegativeInt | None = None
    run_usd: NonNegativeFloat | None = None
    run_seconds: NonNegativeFloat | None = None
    jobs: int = Field(default=4, ge=1, le=64)

    @property
    def models(self) -> list[str]:
        return sorted(filter(None, {self.model, self.coder_model, self.debugger_model, self.accelerator_model}))

    @property
    def approach(self) -> str:
        """The solver, with how many tries it gets."""
        parts: list[str] = [self.solver]
        if self.solver == "moka":
            parts.append(text.count(self.iterations, "iteration"))
            parts += ["the paper's strategy"] * (self.strategy == "paper")
        return ", ".join(parts + [f"best of {self.samples}"] * (self.samples > 1))

    def differences(self, other: "RunRequest") -> list[str]:
        """The settings that keep one run from resuming the other."""
        free = {"resumes", *FREE_SETTINGS}
        return [name for name, value in self if name not in free and getattr(other, name) != value]


AnyRequest = EvaluationRequest | RaceRequest | RunRequest


class Problem(Frozen):
    code: str
    message: str


class Refusal(Frozen):
    error: Problem


class JobSummary(Frozen):
    id: str
    kind: Kind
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
    error: Problem | None = Field(description="Why a job failed. That is never a verdict on a kernel.")


class Job(JobSummary):
    revision: int = Field(description="The number of its latest event.")
    waiting: str | None = Field(description="Why no worker can take a queued job.")
    result: Evaluation | Report | Findings | RaceResult | None

    @field_validator("result", mode="before")
    @classmethod
    def _by_kind(cls, result: object, info: ValidationInfo) -> object:
        """Left to guess, pydantic would take anything for Findings, whose fields are all optional."""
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
    """What a target stands for at present. Ask for its `target` and its compiler, and results are comparable."""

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
    role: Role
    online: bool
    compilers: dict[str, str] = Field(default_factory=dict, description="By the platform that each builds for.")
    forms: tuple[Form, ...] = Field(default=(), description="Those that a builder can build.")
    models: tuple[str, ...]


class Quotas(Frozen):
    """None is no limit. A day starts at midnight UTC."""

    queued_jobs: int
    requests_per_minute: int
    daily_device_seconds: float | None
    daily_tokens: int | None
    daily_usd: float | None


class Spending(Frozen):
    device_seconds: float = 0
    tokens: int = 0
    usd: float = 0


class TeamInfo(Frozen):
    name: str
    pools: tuple[str, ...]
    quotas: Quotas
    today: Spending
