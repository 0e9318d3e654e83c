"""The verdict on one kernel, as users see and store it."""

from typing import Annotated, Any, Literal

from pydantic import Field, computed_field, model_validator

from mkb.compiler.device import Isa, PhoneState, TimingKind
from mkb.compiler.diagnostics import Diagnostic
from mkb.frozen import SPELLED_OUT, Frozen
from mkb.judge.compare import Mismatch
from mkb.kernels.kernel import Form
from mkb.targets.limits import HardwareLimits, Limiter
from mkb.targets.sim.estimate import CycleEstimate
from mkb.tasks.precision import Precision

# The version goes up with any change that could alter a verdict or a time.
JUDGE_VERSION = 3

_TIE = 1.02

Status = Literal["correct", "compile_error", "wrong_result", "crashed", "timeout", "rejected"]
SamplingEnd = Literal["precise", "time_limit"]


def bounds_of(speedup: float | None, interval: tuple[float, float] | None) -> tuple[float, float] | None:
    """Returns the range within which a speedup ties with another figure.

    An estimate has no interval. It gets the margin of a precise timing, or two sides that both wait for memory would be
    ranked by a few cycles of overhead.
    """
    return (interval or (speedup / _TIE, speedup * _TIE)) if speedup else None


class Conditions(Frozen):
    """All that must be equal for two results to be compared."""

    form: Form
    device: str
    threads: int
    cores: str | None = None  # The kinds of core that the threads run on, where the device has several kinds.
    precision: Precision = "fp32"
    backend: Literal["cpu"] = "cpu"
    mnn: str | None = None  # The engine's version, where the engine is MNN.
    compiler: str
    judge: int
    emulated: bool = False
    isa: Isa
    engine: str
    engine_release: str  # Its title and version. For the best of several engines, those of each, between commas.
    timing: TimingKind

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: Any) -> Any:
        """Fills in what results of judge 2 leave out. They were all against MNN, with no limit on instruction sets."""
        if not isinstance(given, dict):
            return given
        timing = "none" if given.get("emulated") else "measured"
        fields = {
            "isa": "native",
            "engine": "mnn",
            "engine_release": f"MNN {given.get('mnn')}",
            "timing": timing,
        } | given
        return fields | {
            "mnn": str(fields["engine_release"]).removeprefix("MNN ") if fields["engine"] == "mnn" else None
        }

    @property
    def estimated(self) -> bool:
        return self.timing == "estimated"

    @property
    def is_best(self) -> bool:
        return self.engine == "best"

    @property
    def engines(self) -> str:
        return f"the best of ({self.engine_release})" if self.is_best else self.engine_release

    @property
    def engine_title(self) -> str:
        return "best engine" if self.is_best else self.engine_release.rpartition(" ")[0]

    def __str__(self) -> str:
        device = self.device + {"none": " (emulated, so not timed)", "estimated": " (estimated)"}.get(self.timing, "")
        threads = f"{self.threads} thread{'s' * (self.threads != 1)}" + (f" on {self.cores}" if self.cores else "")
        kernels = f"{self.precision} on the {self.backend.upper()}, {self.form} form, {self.isa} ISA"
        return f"{device}, {threads}, {kernels}, {self.engines}, {self.compiler}, judge {self.judge}"


class EngineResult(Frozen):
    """How one engine did beside a correct kernel, or why it is no baseline."""

    engine: str
    title: str
    instruction_sets: tuple[str, ...]  # Those of the CPU that its build could use.
    us: float | None = None
    cycles: int | None = None
    speedup: float | None = None  # The kernel's, over this engine.
    problem: str | None = None


class Comparison(Frozen):
    """How a correct kernel did in turns with its parent, which is any other kernel for the task."""

    parent_hash: str
    gain: float  # The parent's cost over the kernel's.
    interval: tuple[float, float]  # At 95%. For an estimate, the margin within which it ties.
    kernel_cost: float  # In those turns, in microseconds or, on a simulated core, in estimated cycles.
    parent_cost: float

    @computed_field  # type: ignore[prop-decorator]
    @property
    def wins(self) -> bool:
        """Whether the gain is beyond noise. Where code happens to lie is worth a little, which no interval covers."""
        return self.interval[0] > 1 and self.gain > _TIE

    @property
    def loses(self) -> bool:
        return self.interval[1] < 1 and self.gain < 1 / _TIE


class Evaluation(Frozen):
    """The verdict on a kernel, with its times as medians in microseconds. What was not measured is None."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    task: str
    task_hash: str
    catalog_version: int | None
    kernel_hash: str
    target: str
    conditions: Conditions
    seed: int

    status: Status
    message: str
    diagnostics: tuple[Diagnostic, ...] = ()
    mismatch: Mismatch | None = None
    # The worst error of any verified element, as a share of its tolerance. Above 1 is wrong.
    error_share: Annotated[float | None, SPELLED_OUT] = None
    baseline_error_share: Annotated[float | None, SPELLED_OUT] = None
    printed: str = ""
    sandbox: tuple[str, ...] | None = None

    kernel_us: float | None = None
    baseline_us: float | None = None
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    prepare_us: float | None = None
    baseline_prepare_us: float | None = None
    timed_calls: int | None = None
    sampling_ended: SamplingEnd | None = None  # "precise" where the interval came within 2% of the figure.
    clock: Literal["worker", "supervisor"] | None = None  # The clock that gave `kernel_us`: whichever shows more.
    noisy: bool | None = None  # Whether other work on the machine disturbed the timing.
    kernel_mean_us: float | None = None  # The paper's figure: the mean of `mean_calls` calls.
    baseline_mean_us: float | None = None
    mean_calls: int | None = None  # 100, or as many as the time limit left room for.
    kernel_quantiles_us: tuple[float, ...] | None = None  # 21 values: the fastest call, every 5%, the slowest.
    baseline_quantiles_us: tuple[float, ...] | None = None
    baseline_problem: str | None = None
    baseline_operators: dict[str, float] | None = None
    baseline_engine: str | None = None  # The engine that `speedup` is over.
    baselines: tuple[EngineResult, ...] = ()  # One for each engine that was tried.
    instruction_sets: tuple[str, ...] = ()  # Those that the kernel could use.
    counters: dict[str, int] | None = None  # Events in one call of the kernel, where the system lets us count them.
    phone: PhoneState | None = None

    # On a simulated core these take the place of the times, and `speedup` is the ratio of the estimated cycles.
    kernel_cycles: int | None = None
    baseline_cycles: int | None = None
    kernel_instructions: int | None = None
    baseline_instructions: int | None = None
    kernel_estimate: CycleEstimate | None = None
    baseline_estimate: CycleEstimate | None = None

    limits: HardwareLimits | None = None
    # The least cost that those limits allow, over the kernel's cost. Above 1 where a method saves arithmetic.
    share_of_limit: float | None = None
    limited_by: Limiter | None = None

    over_parent: Comparison | None = None
    parent_problem: str | None = None  # Why a correct kernel was not compared with the parent that it was given.

    general: bool | None = None
    general_problem: str | None = None

    @property
    def correct(self) -> bool:
        return self.status == "correct"

    @property
    def compiled(self) -> bool:
        return self.status != "compile_error"

    @property
    def engine_title(self) -> str:
        """The title of the engine that the baseline's figures are of."""
        titles = (each.title for each in self.baselines if each.engine == self.baseline_engine)
        return next(titles, self.conditions.engine_title)

    @property
    def kernel_cost(self) -> float | None:
        """The kernel's microseconds or, on a simulated core, its estimated cycles."""
        return self.kernel_us or self.kernel_cycles

    @property
    def speedup_bounds(self) -> tuple[float, float] | None:
        return bounds_of(self.speedup, self.speedup_interval)

    @property
    def rank(self) -> tuple[bool, bool, float, float]:
        """A key that sorts evaluations of one task from worst to best."""
        return self.correct, self.compiled, self.speedup or 0, -(self.kernel_cost or 0)
