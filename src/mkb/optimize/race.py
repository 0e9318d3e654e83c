"""One timing of a whole model: stock MNN alone, or in turns with a tuned model.

A race is not judged as a kernel is, since MNN's own fusions and Winograd convolutions break that tolerance. It reports
how far each side's outputs are from ONNX Runtime's.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.judge import clocks, timing
from mkb.judge.compare import typical_size
from mkb.judge.failure import explain
from mkb.judge.verdict import check_started
from mkb.kernel import Kernel
from mkb.targets.observation import Observation, Side
from mkb.targets.plan import Plan
from mkb.targets.wire import Reader
from mkb.tasks.graph import MAX_INPUT_BYTES, MAX_OUTPUT_BYTES, check_size
from mkb.tasks.task import Array, Case, Constant, Fixed, Task, Tensor

Precision = Literal["fp32", "low"]

MAX_SECONDS, MAX_KERNELS = 30, 100

# As native/baseline/survey.hpp reads them.
_SURVEY, _LOW_PRECISION, _PROFILE = "mkb.survey", 1, 2
_PROFILE_OUTPUT = Tensor(name="profile", dtype="int32", shape=(1 << 19,))


class Sample(Frozen):
    inputs: tuple[Fixed, ...]
    expected: tuple[Constant, ...] = ()  # From ONNX Runtime, which cannot run a .mnn file.

    @model_validator(mode="after")
    def _check(self) -> Self:
        """A farm takes samples from anyone, and the supervisor trusts its plan."""
        check_size("inputs", (tensor.shape for tensor in self.inputs), MAX_INPUT_BYTES)
        check_size("outputs", (tensor.shape for tensor in self.expected), MAX_OUTPUT_BYTES)
        for tensor in (*self.inputs, *self.expected):
            if min(tensor.shape, default=0) < 0 or len(tensor.data) != 4 * tensor.size:
                raise MkbError("bad_model", f"the values of '{tensor.name}' do not fit its shape")
        return self


class Race(Frozen):
    """Models are .mnn files. With no kernels there is no tuned one, and the stock one runs as an app would run it."""

    stock: bytes
    tuned: bytes = b""
    # By the names that the tuned model's custom nodes give.
    kernels: Mapping[Annotated[str, Field(pattern="^[A-Za-z0-9_]{1,64}$")], Kernel] = Field({}, max_length=MAX_KERNELS)
    sample: Sample
    seconds: float = Field(ge=0, le=MAX_SECONDS)
    precision: Precision = "fp32"
    profile: bool = False  # A clock around each operator, which spoils the time of the whole.

    @property
    def case(self) -> Case:
        flags = _LOW_PRECISION * (self.precision == "low") + _PROFILE * self.profile
        outputs = [Tensor(name=each.name, dtype=each.dtype, shape=each.shape) for each in self.sample.expected]
        return Case(
            onnx=b"",
            inputs=self.sample.inputs,
            outputs=(_PROFILE_OUTPUT,) if self.profile else tuple(outputs),
            attributes={} if self.kernels else {_SURVEY: flags},
        )

    def plan(self, threads: int, timeout_s: float) -> Plan:
        task = Task(id="model", operator="model", category="others", case=self.case)
        return Plan(task, seed=0, threads=threads, timeout_s=timeout_s, budget_ns=round(self.seconds * 1e9))


class OperatorTime(Frozen):
    name: str
    type: str
    us: float


class Lap(Frozen):
    """What one side did."""

    problem: str | None = None  # Why it has no time.
    us: float | None = None
    # The most by which an output differs from ONNX Runtime's, as a share of the size that a verdict allows 1e-4 of.
    error: float | None = None
    operators: tuple[OperatorTime, ...] = ()


class RaceResult(Frozen):
    stock: Lap
    tuned: Lap | None = None
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    noisy: bool = False


def not_run(problem: str) -> RaceResult:
    return RaceResult(stock=Lap(problem="it was not run"), tuned=Lap(problem=problem))


def result_of(race: Race, plan: Plan, observation: Observation) -> RaceResult:
    check_started(observation)
    tuned, stock = observation.cases[0].kernel, observation.cases[0].baseline
    if tuned.failure or not stock:
        return not_run(_problem(tuned, plan))
    if stock.failure:
        return RaceResult(stock=Lap(problem=_problem(stock, plan)))
    if race.profile:
        return RaceResult(stock=Lap(operators=_operator_times(stock)))

    stock_error = _error(stock, race.sample.expected)
    if not race.kernels:
        return RaceResult(
            stock=Lap(us=timing.estimate(clocks.inside(stock), None).kernel_us, error=stock_error),
            noisy=timing.noisy(stock),
        )
    measured = timing.measure(tuned, stock, precise=observation.cases[0].precise)
    return RaceResult(
        stock=Lap(us=measured["baseline_us"], error=stock_error),
        tuned=Lap(us=measured["kernel_us"], error=_error(tuned, race.sample.expected)),
        speedup=measured["speedup"],
        speedup_interval=measured["speedup_interval"],
        noisy=measured["noisy"],
    )


def error_of(got: Array, want: Array) -> float:
    """Infinite where an integer differs, or a NaN or an infinity is out of place."""
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    if want.dtype != np.float32:
        return np.inf if differs.any() else 0.0
    wanted = want[differs].astype(np.float64)
    with np.errstate(all="ignore"):
        errors = np.abs(got[differs] - wanted) / (np.abs(wanted) + typical_size([want]))
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(initial=0))


def _error(side: Side, expected: Sequence[Constant]) -> float | None:
    errors = (
        error_of(tensor.unpack(data), tensor.unpack(tensor.data))
        for outputs in {call.outputs for call in (*side.checks, *side.timed)}
        for tensor, data in zip(expected, outputs, strict=True)
    )
    return max(errors, default=None)


def _problem(side: Side, plan: Plan) -> str:
    assert side.failure, "the supervisor leaves MNN out only after a failure"
    what = side.failure.note.removeprefix("threw an exception: ") or f"it {explain(side.failure, plan.timeout_s)[1]}"
    last_line = side.printed.strip().rpartition("\n")[2]
    return f"{what} (last printed: {last_line[:200]})" if last_line else what


def _operator_times(side: Side) -> tuple[OperatorTime, ...]:
    """Each one's least. The calls that are kept are too few for a median to see past an interruption."""
    times: dict[tuple[int, str, str], list[int]] = defaultdict(list)
    for call in (*side.checks, *side.timed):
        reader = Reader(call.outputs[0])
        for position in range(reader.integer()):
            times[position, reader.text(), reader.text()].append(reader.integer())
    return tuple(OperatorTime(name=name, type=kind, us=min(each) / 1000) for (_, name, kind), each in times.items())
