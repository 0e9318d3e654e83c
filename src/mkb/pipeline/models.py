"""One timing of a whole model: stock MNN alone, or in turns with a tuned model.

A model is not judged as a kernel is, since MNN's own fusions and Winograd convolutions break a kernel's tolerance. The
timing reports how far each side's outputs are from ONNX Runtime's.
"""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.judge.evaluation import bounds_of
from mkb.kernels.kernel import Kernel
from mkb.pipeline.options import Measuring
from mkb.targets.plan import MEMORY_LIMIT, Api, Plan
from mkb.tasks.task import MAX_INPUT_BYTES, Constant, Fixed, Ports, Tensor, check_size

Precision = Literal["fp32", "low"]

MAX_SECONDS, MAX_KERNELS, MAX_SAMPLES = 30, 100, 8

_PROFILES = 8
_SLOWEST_LOADING = 20e6  # Bytes a second.
_COPIES = 8  # How many times a file's size a model may take. MNN holds weights twice, and may widen bytes to floats.


class ModelSample(Frozen):
    inputs: tuple[Fixed, ...]
    expected: tuple[Constant, ...] = ()  # From ONNX Runtime, which cannot run a .mnn file.

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Checks the tensors' sizes, since a farm takes samples from anyone and the supervisor trusts its plan."""
        check_size("inputs", (tensor.shape for tensor in self.inputs), MAX_INPUT_BYTES)
        check_size("outputs", (tensor.shape for tensor in self.expected), MAX_INPUT_BYTES)
        for tensor in (*self.inputs, *self.expected):
            if min(tensor.shape, default=0) < 0 or len(tensor.data) != tensor.byte_count:
                raise MkbError("bad_model", f"the values of '{tensor.name}' do not fit its shape")
        return self

    @property
    def ports(self) -> Ports:
        outputs = (Tensor(name=each.name, dtype=each.dtype, shape=each.shape) for each in self.expected)
        return Ports(inputs=self.inputs, outputs=tuple(outputs))


class ModelJob(Frozen):
    """A request to time a whole model, given as .mnn files.

    Both run as an app would run them. The tuned model has a problem unless its kernels take the timed sample. With no
    kernels, it runs on the engine's own operators, as it does in an app where the kernels do not fit.
    """

    stock: bytes
    tuned: bytes = b""
    # The kernels, by the names that the tuned model's custom nodes give.
    kernels: Mapping[Annotated[str, Field(pattern="^[A-Za-z0-9_]{1,64}$")], Kernel] = Field({}, max_length=MAX_KERNELS)
    sample: ModelSample  # The model is timed on these inputs.
    # The outputs are also checked on these inputs, which may have other shapes. Each costs a side a load and a run.
    other_samples: tuple[ModelSample, ...] = Field((), max_length=MAX_SAMPLES - 1)
    # The ONNX model, for ONNX Runtime to take turns too. Any target but `host`, and any farm, leaves it out.
    onnx: bytes = b""
    api: Api = "session"  # Which of MNN's interfaces runs both sides. UserModel.api says which one a model needs.
    # How long timing may go on if it is not yet precise. With 0, each side is loaded once, and there is no interval.
    seconds: float = Field(ge=0, le=MAX_SECONDS)
    precision: Precision = "fp32"
    profile: bool = False  # Whether to time each operator of each side too.
    flush_to_zero: bool = True  # On all threads of every side. Without it, subnormal numbers can stall a CPU.

    @property
    def samples(self) -> tuple[ModelSample, ...]:
        return self.sample, *self.other_samples

    @property
    def ports(self) -> Ports:
        return self.sample.ports

    def plan(self, options: Measuring, model_bytes: int) -> Plan:
        """Returns the job's plan, whose limits grow with the model. Kernels for fp16 need MNN's low precision."""
        return Plan(
            [sample.ports for sample in self.samples],
            seed=0,
            threads=options.threads,
            timeout_s=options.timeout + model_bytes / _SLOWEST_LOADING,
            budget_ns=round(self.seconds * 1e9),
            profiles=_PROFILES if self.profile else 0,
            api=self.api,
            flush_to_zero=self.flush_to_zero,
            memory_limit=MEMORY_LIMIT + _COPIES * model_bytes,
            low_precision=self.precision == "low" or (bool(self.kernels) and options.precision == "fp16"),
        )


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
    output_errors: tuple[float, ...] = ()  # The same for each output of the timed sample.
    cosine: float | None = None  # The least cosine similarity of an output to ONNX Runtime's, over all the samples.
    load_us: float | None = None  # From the model's file to a session that is ready, or to a module's first outputs.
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


def gain(before: ModelRun, after: ModelRun) -> float | None:
    return before.cost / after.cost if before.cost and after.cost else None
