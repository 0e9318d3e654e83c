"""What `mkb optimize` found, as it prints it with --json and stores it in report.json."""

from typing import Literal

from pydantic import Field

from mkb.frozen import Frozen
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.optimize.spots import Spot
from mkb.pipeline.models import Precision

KernelSource = Literal["folder", "library", "moka"]
Fate = Literal["kept", "dropped", "faster_alone", "slower", "incorrect", "no_kernel"]


class SpotOutcome(Frozen):
    """A hot spot, and what became of the best kernel for it."""

    spot: Spot
    task: str | None = None
    operator: str | None = None  # The task's operator, which need not be the spot's: MatMul and Add are a Gemm.
    solver: KernelSource | None = None
    evaluation: Evaluation | None = None
    passed_over: Evaluation | None = None  # The evaluation of the user's own kernel, where the library's did better.
    fate: Fate
    reason: str


class StockSetting(Frozen):
    """Stock MNN with nothing changed but its threads and precision."""

    threads: int
    precision: Precision
    us: float | None
    cycles: int | None = None
    speedup: float | None  # The speedup over fp32 with the threads that were asked for.
    error: float | None
    problem: str | None


class ModelOutcome(Frozen):
    """The result of optimizing a model. Times are medians, in microseconds. What was not measured is None."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    model: str
    inputs: dict[str, tuple[int, ...]]
    made_up_inputs: tuple[str, ...]
    conditions: Conditions
    status: Literal["faster", "unchanged", "needs_tree", "needs_onnx"]
    message: str

    before_us: float | None
    after_us: float | None = None
    # On a simulated core these take the place of the times, and every speedup is an estimate.
    before_cycles: int | None = None
    after_cycles: int | None = None
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    noisy: bool  # Whether the device was disturbed while it was timing the model.
    outputs_match: bool | None = None  # For the model that `after_us` is the time of, or else for the stock model.
    error_before: float | None = None
    error_after: float | None = None
    error_allowed: float | None = None

    profile: tuple[Spot, ...]
    attempts: tuple[SpotOutcome, ...] = ()
    unused_kernels: tuple[str, ...] = ()  # The user's own kernels that are named after no hot spot.
    settings: tuple[StockSetting, ...]
    advice: tuple[str, ...]  # Each setting that alone beats the kernels.
    files: tuple[str, ...] = ()  # The files that were written besides the report, relative to its folder.
