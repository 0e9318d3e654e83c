"""Puts a worker's premature end into words."""

import signal

from mkb.judge.evaluation import Status
from mkb.targets.observation import Ending, Failure, WorkerStep
from mkb.targets.plan import OUTPUT_LIMIT

_WHERE = {WorkerStep.LOAD: "while being loaded and constructed", WorkerStep.PREPARE: "in prepare()"}
_ONLY_COMPUTE = (
    "a kernel may not write files, use sockets or signals, or start a thread or process but by op.parallel_for"
)
_SIGNALS: dict[int, str] = {
    signal.SIGSEGV: "an invalid memory access",
    signal.SIGBUS: "an invalid memory access",
    signal.SIGFPE: "an integer division by zero",
    signal.SIGILL: "an instruction that this CPU lacks, or a function that ends without returning its value",
    signal.SIGTRAP: "a trap, or a function that ends without returning its value",
    signal.SIGABRT: "abort(), a failed assertion or a damaged heap",
    signal.SIGKILL: "a kill, perhaps by the system for want of memory",
}


def explain(failure: Failure, timeout_s: float) -> tuple[Status, str]:
    """Returns the status for a failure, and the rest of a sentence whose subject is the kernel."""
    where = _WHERE.get(failure.step, "in run()")
    match failure.ending:
        case Ending.TIMED_OUT:
            return "timeout", f"was stopped after {timeout_s:g} s {where}; look for an endless loop, or raise --timeout"
        case Ending.BROKE_RULE:
            return "rejected", f"{failure.note} ({where})"
        case Ending.SIGNALLED if failure.code == signal.SIGXFSZ:
            return "rejected", f"printed more than {OUTPUT_LIMIT >> 20} MiB of output ({where}); remove the printing"
        case Ending.SIGNALLED if failure.code == signal.SIGSYS:
            # The C library blocks signals while it starts a thread, so the crash handler cannot leave a note.
            return "rejected", f"made a forbidden system call ({where}); {_ONLY_COMPUTE}"
        case Ending.SIGNALLED:
            name = next((known.name for known in signal.Signals if known == failure.code), f"signal {failure.code}")
            cause = f"it {failure.note}" if failure.note else _SIGNALS.get(failure.code, "an unexpected signal")
            return "crashed", f"died of {name} {where}: {cause}"
        case Ending.EXITED if failure.note:
            return "crashed", f"{failure.note} ({where})"
        case Ending.EXITED:
            return "crashed", f"called exit({failure.code}) {where}; it must return instead"
