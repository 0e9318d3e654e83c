"""What `mkb optimize` found, as it prints it with --json and stores it in report.json."""

from typing import Literal

from pydantic import Field

from mkb.frozen import Frozen
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.optimize.spots import Spot
from mkb.pipeline.models import Precision
from mkb.tuning.record import Search

KernelSource = Literal["folder", "library", "moka"]
Fate = Literal["kept", "dropped", "in_region", "faster_alone", "slower", "incorrect", "no_kernel"]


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


class Costs(Frozen):
    """The time in some nodes: their share of a model's profile, times the whole model's time."""

    before_us: float | None = None
    after_us: float | None = None
    # What a simulated core counts in place of those times.
    before_instructions: int | None = None
    after_instructions: int | None = None


class RegionOutcome(Costs):
    """A region of the library's, or all the places of a hot spot's own kernel."""

    name: str
    solver: KernelSource
    operators: str
    nodes: int
    inputs: tuple[tuple[int, ...], ...]  # The shapes that it was timed at.
    any_shape: bool  # Whether the kernel is offered other shapes. The engine's operators get whatever it does not take.
    fate: Literal["kept", "dropped"]
    reason: str | None = None


class LeftNodes(Frozen):
    """Nodes that no region can hold."""

    operator: str
    count: int
    reason: str


class StockSetting(Frozen):
    """The stock model, with nothing changed but the engine's settings."""

    threads: int
    precision: Precision
    flush_to_zero: bool = False
    us: float | None
    cycles: int | None = None
    speedup: float | None  # The speedup over the setting that was asked for.
    error: float | None
    problem: str | None


class ModelOutcome(Frozen):
    """The result of optimizing a model. Times are medians, in microseconds. What was not measured is None."""

    schema_version: Literal[1, 2] = Field(default=2, alias="schema")
    model: str
    inputs: dict[str, tuple[int, ...]]
    made_up_inputs: tuple[str, ...]
    conditions: Conditions
    status: Literal["faster", "unchanged", "inconclusive", "needs_tree", "needs_onnx"]
    message: str

    before_us: float | None
    after_us: float | None = None
    # On a simulated core these take the place of the times, and every speedup is an estimate.
    before_cycles: int | None = None
    after_cycles: int | None = None
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    onnxruntime_us: float | None = None  # On the same model and threads, where the target is this machine.
    noisy: bool  # Whether the device was disturbed while it was timing the model.
    outputs_match: bool | None = None  # For the model that `after_us` is the time of, or else for the stock model.
    error_before: float | None = None
    error_after: float | None = None
    error_allowed: float | None = None
    cosine_before: float | None = None
    cosine_after: float | None = None
    checked_on: tuple[
        dict[str, tuple[int, ...]], ...
    ] = ()  # The shapes of each set of inputs that the errors are from.
    first_wrong_node: str | None = None  # Where the stock model goes wrong, if it is far off.
    subnormal_stall: float | None = None  # How many times as long the stock model takes without flush-to-zero.

    file_bytes_before: int | None = None
    file_bytes_after: int | None = None
    peak_bytes_before: int | None = None
    peak_bytes_after: int | None = None
    load_us_before: float | None = None
    load_us_after: float | None = None
    load_instructions_before: int | None = None
    load_instructions_after: int | None = None

    regions: tuple[RegionOutcome, ...] = ()
    tuning: Search | None = None  # The search of the graph kernel's tunables.
    rest: Costs | None = None  # The nodes that the tuned model leaves to the engine.
    left: tuple[LeftNodes, ...] = ()
    profile: tuple[Spot, ...]
    attempts: tuple[SpotOutcome, ...] = ()
    unused_kernels: tuple[str, ...] = ()  # The user's own kernels that are named after no hot spot.
    settings: tuple[StockSetting, ...]
    advice: tuple[str, ...]  # Each setting that alone beats the kernels.
    files: tuple[str, ...] = ()  # The files that were written besides the report, relative to its folder.
