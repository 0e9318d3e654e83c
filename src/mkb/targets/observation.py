"""What the supervisor saw, before any judging. native/supervisor/record.hpp writes it."""

import enum
import signal
from collections.abc import Callable
from typing import NamedTuple, Self

from mkb.compiler.device import PhoneState
from mkb.errors import Fault
from mkb.frozen import Frozen
from mkb.system.sandbox import Guard
from mkb.targets.limits import HardwareLimits, measured_limits
from mkb.targets.sim.estimate import CycleEstimate
from mkb.targets.sim.trace import Trace, read_trace
from mkb.targets.wire import VERSION, Reader
from mkb.tasks.inputs import Draw

_SHORTLISTS = 4


class WorkerStep(enum.IntEnum):
    START, IDLE, LOAD, PREPARE, RUN, PROFILE, CONVERT_INPUTS, CONVERT_OUTPUTS = range(8)


class Ending(enum.IntEnum):
    EXITED, SIGNALLED, TIMED_OUT, BROKE_RULE = range(4)


class Failure(Frozen):
    ending: Ending
    step: WorkerStep
    code: int
    note: str

    @property
    def killed(self) -> bool:
        """Whether the worker died of a signal that a system also sends when out of memory or shutting down."""
        return self.ending == Ending.SIGNALLED and self.code in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)


class Call(Frozen):
    draw: Draw
    outputs: tuple[bytes, ...]


class Timing(NamedTuple):
    inner_ns: int  # By the worker's clock, which a kernel can falsify.
    outer_ns: int  # By the supervisor's clock, which also sees the worker wake and stop.
    cpu_ns: int = 0  # What the system charged to all of the worker's threads. 0 if it will not say.


class OperatorRun(NamedTuple):
    name: str
    type: str
    ns: int  # In a simulator, the instructions.


class Repetition(Frozen):
    """The timings of one worker process, from its start to its end."""

    idle: tuple[Timing, ...]  # Steps that compute nothing, made before the kernel is loaded. A baseline has none.
    load: Timing = Timing(0, 0)
    prepare: Timing
    peak_bytes: int = 0  # What a whole model added to the worker's memory. 0 if the system will not say.
    calls: tuple[Timing, ...]
    uncounted: tuple[Timing, ...] = ()  # The calls that settle and warm up, except the worker's first call.


class Side(Frozen):
    """What was observed of one side of the comparison: the kernel or the baseline."""

    failure: Failure | None
    printed: str
    guards: Guard
    repetitions: tuple[Repetition, ...]
    checks: tuple[Call, ...]
    timed: tuple[Call, ...]  # The timed calls that were kept for verifying.
    profiles: tuple[tuple[OperatorRun, ...], ...] = ()  # The engine's operators in order, in each of a few runs.
    lost_cores: tuple[int, ...] = ()  # The cores that refused a thread, or had lost it at the end of a block of calls.
    counts: tuple[tuple[int, ...], ...] = ()  # The counts of the plan's events, in each of a few untimed calls.
    beyond: tuple[Call, ...] = ()  # The calls on values beyond the stated ranges.
    beyond_failure: Failure | None = None  # What ended the next such call. It is no part of the verdict.
    traces: tuple[Trace, ...] = ()  # Of the counted calls, where the side ran in a simulator.
    estimate: CycleEstimate | None = None  # What the simulator made of those traces.
    samples: tuple[bytes, ...] = ()  # Where a kernel's time went. The kernel could have forged these reports.

    @property
    def counted_calls(self) -> list[Timing]:
        """The timings of the calls that count, from all the repetitions."""
        return [call for repetition in self.repetitions for call in repetition.calls]


class CaseObservation(Frozen):
    kernel: Side  # Empty where the baseline ran alone.
    baseline: Side | None
    peer: Side | None = None  # Another engine, which took turns with a whole model.
    precise: bool = False  # Whether sampling ended because the result was precise enough.

    @property
    def first(self) -> Side:
        """The kernel's side, or the baseline's side where the baseline ran alone."""
        return self.kernel if self.kernel.repetitions or self.kernel.failure or not self.baseline else self.baseline


class Observation(Frozen):
    # The task's own shape comes first. The cases end at the first that the kernel failed in.
    cases: tuple[CaseObservation, ...]
    clock_tick_ns: int = 0
    limits: HardwareLimits | None = None
    phone: PhoneState | None = None

    def with_sides(self, change: Callable[[Side], Side]) -> Self:
        cases = (
            case.model_copy(update={"kernel": change(case.kernel), "baseline": case.baseline and change(case.baseline)})
            for case in self.cases
        )
        return self.model_copy(update={"cases": tuple(cases)})

    def failures(self) -> list[Failure]:
        sides = (side for case in self.cases for side in (case.kernel, case.baseline) if side)
        return [failure for side in sides for failure in (side.failure, side.beyond_failure) if failure]


def decode_observation(data: bytes) -> Observation:
    reader = Reader(data)
    if reader.integer() != VERSION:
        raise Fault("bad_observation", "the supervisor speaks another version of the protocol")
    tick_ns, cases = reader.integer(), []
    try:
        while reader.integer():
            precise, kernel = bool(reader.integer()), _side(reader)
            baseline, peer = (_side(reader) if reader.integer() else None for _ in range(2))
            cases.append(CaseObservation(kernel=kernel, baseline=baseline, peer=peer, precise=precise))
        limits = measured_limits(reader.sequence(lambda: read_profile(Reader(reader.blob()))))
    except ValueError as error:
        raise Fault("bad_observation", f"the supervisor's report is damaged: {error}") from None
    return Observation(cases=tuple(cases), clock_tick_ns=tick_ns, limits=limits)


def _side(reader: Reader) -> Side:
    def call() -> Call:
        return Call(draw=Draw(reader.integer(), reader.integer()), outputs=reader.sequence(reader.blob))

    def timing() -> Timing:
        return Timing(reader.integer(), reader.integer(), reader.integer())

    def repetition() -> Repetition:
        return Repetition(
            idle=reader.sequence(timing),
            load=timing(),
            prepare=timing(),
            peak_bytes=reader.integer(),
            calls=reader.sequence(timing),
            uncounted=reader.sequence(timing),
        )

    def failure() -> Failure:
        return Failure(
            ending=Ending(reader.integer()),
            step=WorkerStep(reader.integer()),
            code=reader.integer(),
            note=reader.text(),
        )

    return Side(
        failure=failure() if reader.integer() else None,
        printed=reader.text(),
        guards=Guard(reader.integer()),
        repetitions=reader.sequence(repetition),
        checks=reader.sequence(call),
        timed=tuple(kept for _ in range(_SHORTLISTS) for kept in reader.sequence(call)),
        profiles=reader.sequence(lambda: read_profile(Reader(reader.blob()))),
        lost_cores=reader.sequence(reader.integer),
        counts=reader.sequence(lambda: reader.sequence(reader.integer)),
        beyond=reader.sequence(call),
        beyond_failure=failure() if reader.integer() else None,
        traces=reader.sequence(lambda: read_trace(Reader(reader.blob()))),
        samples=reader.sequence(reader.blob),
    )


def read_profile(reader: Reader) -> tuple[OperatorRun, ...]:
    return reader.sequence(lambda: OperatorRun(reader.text(), reader.text(), reader.integer()))
