"""What the supervisor saw, before any judging. native/supervisor/record.hpp writes it."""

import enum
import signal
from typing import NamedTuple

from mkb.errors import Fault
from mkb.frozen import Frozen
from mkb.targets.device import PhoneState
from mkb.targets.sandbox import Guard
from mkb.targets.wire import VERSION, Reader
from mkb.tasks.inputs import Draw

# What the supervisor fills outputs with before each call.
UNWRITTEN = 0x7FDEAD00

_SHORTLISTS = 4


class Step(enum.IntEnum):
    START, IDLE, LOAD, PREPARE, RUN, PROFILE = range(6)


class Ending(enum.IntEnum):
    EXITED, SIGNALLED, TIMED_OUT, BROKE_RULE = range(4)


class Failure(Frozen):
    ending: Ending
    step: Step
    code: int
    note: str

    @property
    def killed(self) -> bool:
        """In a way that a system which is out of memory, or shutting down, ends a process too."""
        return self.ending == Ending.SIGNALLED and self.code in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)


class Call(Frozen):
    draw: Draw
    outputs: tuple[bytes, ...]


class Timing(NamedTuple):
    inner_ns: int  # By the worker's clock, which a kernel can falsify.
    outer_ns: int  # By the supervisor's, which also sees the worker wake and stop.
    cpu_ns: int = 0  # What the system charged to all of the worker's threads. 0 if it will not say.


class Sitting(Frozen):
    """The life of one worker."""

    idle: tuple[Timing, ...]  # Steps that compute nothing, made before the kernel is loaded. MNN has none.
    prepare: Timing
    calls: tuple[Timing, ...]
    uncounted: tuple[Timing, ...] = ()  # The calls that settle and warm up, but for the worker's first.


class Side(Frozen):
    """The kernel's side or MNN's."""

    failure: Failure | None
    printed: str
    guards: Guard
    sittings: tuple[Sitting, ...]
    checks: tuple[Call, ...]
    timed: tuple[Call, ...]  # Those of the later calls that were kept for verifying.
    profile: str
    cores: tuple[int, ...] = ()  # Where each block ended.
    counts: tuple[tuple[int, ...], ...] = ()  # Of the plan's events, in each of a few calls after the timing.
    beyond: tuple[Call, ...] = ()  # The calls on values beyond the stated ranges.
    beyond_failure: Failure | None = None  # What ended the next of those calls. It is no part of the verdict.


class CaseObservation(Frozen):
    kernel: Side
    baseline: Side | None
    precise: bool = False  # Whether that is why sampling ended.


class Observation(Frozen):
    cases: tuple[CaseObservation, ...]  # The task's own shape first. They end at the first that the kernel failed in.
    clock_tick_ns: int = 0
    phone: PhoneState | None = None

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
            baseline = _side(reader) if reader.integer() else None
            cases.append(CaseObservation(kernel=kernel, baseline=baseline, precise=precise))
    except ValueError as error:
        raise Fault("bad_observation", f"the supervisor's report is damaged: {error}") from None
    return Observation(cases=tuple(cases), clock_tick_ns=tick_ns)


def _side(reader: Reader) -> Side:
    def call() -> Call:
        return Call(draw=Draw(reader.integer(), reader.integer()), outputs=reader.sequence(reader.blob))

    def timing() -> Timing:
        return Timing(reader.integer(), reader.integer(), reader.integer())

    def sitting() -> Sitting:
        return Sitting(
            idle=reader.sequence(timing),
            prepare=timing(),
            calls=reader.sequence(timing),
            uncounted=reader.sequence(timing),
        )

    def failure() -> Failure:
        return Failure(
            ending=Ending(reader.integer()), step=Step(reader.integer()), code=reader.integer(), note=reader.text()
        )

    return Side(
        failure=failure() if reader.integer() else None,
        printed=reader.text(),
        guards=Guard(reader.integer()),
        sittings=reader.sequence(sitting),
        checks=reader.sequence(call),
        timed=tuple(kept for _ in range(_SHORTLISTS) for kept in reader.sequence(call)),
        profile=reader.text(),
        cores=reader.sequence(reader.integer),
        counts=reader.sequence(lambda: reader.sequence(reader.integer)),
        beyond=reader.sequence(call),
        beyond_failure=failure() if reader.integer() else None,
    )
