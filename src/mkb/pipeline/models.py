"""One timing of a whole model: stock MNN alone, or in turns with a tuned model.

A model is not judged as a kernel is, since MNN's own fusions and Winograd convolutions break a kernel's tolerance. The
timing reports how far each side's outputs are from ONNX Runtime's.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mkb.compiler.device import TimingKind
from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.judge import clocks, timing
from mkb.judge.evaluation import bounds_of
from mkb.judge.failure import explain
from mkb.judge.verdict import check_started
from mkb.kernels.kernel import Kernel
from mkb.pipeline.options import Measuring
from mkb.targets.observation import Observation, Side
from mkb.targets.plan import Plan
from mkb.tasks.task import MAX_INPUT_BYTES, MAX_OUTPUT_BYTES, Constant, Fixed, Ports, Tensor, check_size
from mkb.tasks.tolerance import worst_error

Precision = Literal["fp32", "low"]

MAX_SECONDS, MAX_KERNELS, MAX_SAMPLES = 30, 100, 8

_PROFILES = 8


class ModelSample(Frozen):
    inputs: tuple[Fixed, ...]
    expected: tuple[Constant, ...] = ()  # From ONNX Runtime, which cannot run a .mnn file.

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Checks the tensors' sizes, since a farm takes samples from anyone and the supervisor trusts its plan."""
        check_size("inputs", (tensor.shape for tensor in self.inputs), MAX_INPUT_BYTES)
        check_size("outputs", (tensor.shape for tensor in self.expected), MAX_OUTPUT_BYTES)
        for tensor in (*self.inputs, *self.expected):
            if min(tensor.shape, default=0) < 0 or len(tensor.data) != tensor.byte_count:
                raise MkbError("bad_model", f"the values of '{tensor.name}' do not fit its shape")
        return self


class ModelJob(Frozen):
    """A request to time a whole model, given as .mnn files.

    With no kernels there is no tuned model, and the stock model runs as an app would run it.
    """

    stock: bytes
    tuned: bytes = b""
    # The kernels, by the names that the tuned model's custom nodes give.
    kernels: Mapping[Annotated[str, Field(pattern="^[A-Za-z0-9_]{1,64}$")], Kernel] = Field({}, max_length=MAX_KERNELS)
    sample: ModelSample  # The model is timed on these inputs.
    # The outputs are also checked on these inputs, which may have other shapes. Each costs a side a load and a run.
    other_samples: tuple[ModelSample, ...] = Field((), max_length=MAX_SAMPLES - 1)
    # The ONNX model, for ONNX Runtime to take turns too. Only a computer's own CPU can do that, and others leave it out.
    onnx: bytes = b""
    seconds: float = Field(ge=0, le=MAX_SECONDS)
    precision: Precision = "fp32"
    profile: bool = False  # Whether to time each operator, in place of the whole model.
    flush_to_zero: bool = True  # On all threads of every side. Without it, subnormal numbers can stall a CPU.

    @property
    def ports(self) -> Ports:
        outputs = (Tensor(name=each.name, dtype=each.dtype, shape=each.shape) for each in self.sample.expected)
        return Ports(inputs=self.sample.inputs, outputs=tuple(outputs))

    def plan(self, options: Measuring) -> Plan:
        """Returns the job's plan. Kernels that were built for fp16 get a session at low precision, and halves."""
        halves = bool(self.kernels) and options.precision == "fp16"
        return Plan(
            [_in_halves(self.ports) if halves else self.ports],
            seed=0,
            threads=options.threads,
            timeout_s=options.timeout,
            budget_ns=round(self.seconds * 1e9),
            profiles=_PROFILES if self.profile else 0,
            as_an_app=not self.kernels,
            low_precision=halves or self.precision == "low",
        )


def _in_halves(ports: Ports) -> Ports:
    from mkb.tasks.halves import with_half_tensors

    return with_half_tensors(ports)


class OperatorTime(Frozen):
    name: str
    type: str
    us: float | None = None
    instructions: int | None = None  # What a simulated core counts in place of the time.

    @property
    def cost(self) -> float:
        return self.us or self.instructions or 0


class ModelRun(Frozen):
    """The time and error of one side: the stock model or the tuned model."""

    problem: str | None = None  # Why the side has no time.
    us: float | None = None
    cycles: int | None = None  # An estimate, which a simulated core gives in place of the time.
    # The most by which an output differs from ONNX Runtime's, as a share of the size that a verdict allows 1e-4 of.
    error: float | None = None
    errors: tuple[float, ...] = ()  # The same for each sample, the timed one first.
    cosine: float | None = None  # The least cosine similarity of an output to ONNX Runtime's, over all the samples.
    load_us: float | None = None  # From the model's file to a session that is ready to run.
    load_instructions: int | None = None  # What a simulated core counts in place of that time.
    peak_bytes: int | None = None  # The most memory that loading and running added to the process.
    operators: tuple[OperatorTime, ...] = ()

    @property
    def cost(self) -> float | None:
        return self.us or self.cycles


class ModelTiming(Frozen):
    stock: ModelRun
    tuned: ModelRun | None = None
    onnxruntime: ModelRun | None = None
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    noisy: bool = False

    @property
    def speedup_bounds(self) -> tuple[float, float] | None:
        return bounds_of(self.speedup, self.speedup_interval)


def not_run(problem: str) -> ModelTiming:
    return ModelTiming(stock=ModelRun(problem="it was not run"), tuned=ModelRun(problem=problem))


def result_of(job: ModelJob, plan: Plan, observation: Observation, kind: TimingKind) -> ModelTiming:
    check_started(observation)
    tuned, stock = observation.cases[0].kernel, observation.cases[0].baseline
    if tuned.failure or not stock:
        return not_run(_problem(tuned, plan))
    if stock.failure:
        return ModelTiming(stock=ModelRun(problem=_problem(stock, plan)))
    if job.profile:
        return ModelTiming(stock=ModelRun(operators=_operator_times(stock, kind)))

    before = ModelRun(error=_error(stock, plan, job.sample.expected), cycles=stock.estimate and stock.estimate.cycles)
    if not job.kernels:
        if kind != "measured":
            return ModelTiming(stock=before)
        us = timing.estimate(clocks.inside(stock), None).kernel_us
        return ModelTiming(stock=before.model_copy(update={"us": us}), noisy=timing.noisy(stock))

    after = ModelRun(error=_error(tuned, plan, job.sample.expected), cycles=tuned.estimate and tuned.estimate.cycles)
    if kind != "measured":
        return ModelTiming(stock=before, tuned=after, speedup=gain(before, after))
    measured = timing.measure(tuned, stock, precise=observation.cases[0].precise)
    return ModelTiming(
        stock=before.model_copy(update={"us": measured["baseline_us"]}),
        tuned=after.model_copy(update={"us": measured["kernel_us"]}),
        speedup=measured["speedup"],
        speedup_interval=measured["speedup_interval"],
        noisy=measured["noisy"],
    )


def gain(before: ModelRun, after: ModelRun) -> float | None:
    return before.cost / after.cost if before.cost and after.cost else None


def _error(side: Side, plan: Plan, expected: Sequence[Constant]) -> float | None:
    errors = (
        worst_error(port.unpack(data), tensor.unpack(tensor.data))
        for outputs in {call.outputs for call in (*side.checks, *side.timed)}
        for port, tensor, data in zip(plan.cases[0].results, expected, outputs, strict=True)
    )
    return max(errors, default=None)


def _problem(side: Side, plan: Plan) -> str:
    assert side.failure, "the supervisor leaves the baseline out only after a failure"
    what = side.failure.note.removeprefix("threw an exception: ") or f"it {explain(side.failure, plan.timeout_s)[1]}"
    last_line = side.printed.strip().rpartition("\n")[2]
    return f"{what} (last printed: {last_line[:200]})" if last_line else what


def _operator_times(side: Side, kind: TimingKind) -> tuple[OperatorTime, ...]:
    """Returns each operator's shortest time, which noise disturbs least. A simulator's clock counts instructions."""
    least = (min(runs, key=lambda run: run.ns) for runs in zip(*side.profiles, strict=False))
    if kind == "estimated":
        return tuple(OperatorTime(name=run.name, type=run.type, instructions=run.ns) for run in least)
    return tuple(OperatorTime(name=run.name, type=run.type, us=run.ns / 1000) for run in least)
