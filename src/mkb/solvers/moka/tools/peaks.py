"""Measures what the target can do at best, with probe kernels that are judged and timed like any other."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.tasks.cases import make_case
from mkb.tasks.task import Distribution, Task, Tensor
from mkb.tasks.work import work_of

_PROBES = Path(__file__).parents[1] / "probes"
_FLOPS_PER_ELEMENT = 3 << 14  # As in arithmetic.cpp.
_ARITHMETIC_ELEMENTS = 1024


@dataclass(frozen=True)
class HardwareLimits:
    """The target's measured peaks. A field is None if its probe could not be timed."""

    gflops: float | None
    traffic_us: float | None  # The time to read and write as many bytes as the task does, and nothing else.


class Peaks:
    """The runner of the probes, which caches each measurement for the length of a run."""

    def __init__(self) -> None:
        self._times: dict[tuple[str, int, int], float | None] = {}
        self._lock = threading.Lock()

    def measure(self, task: Task, evaluator: Evaluator) -> HardwareLimits:
        work = work_of(task)
        size = _ARITHMETIC_ELEMENTS * evaluator.conditions.threads
        arithmetic_us = self._time("arithmetic", size, size, evaluator)
        return HardwareLimits(
            gflops=arithmetic_us and size * _FLOPS_PER_ELEMENT / arithmetic_us / 1000,
            # At the task's own size, because bandwidth depends on which cache the data fits.
            traffic_us=self._time("traffic", max(work.read, 1), work.written, evaluator),
        )

    def _time(self, probe: str, read: int, written: int, evaluator: Evaluator) -> float | None:
        with self._lock:
            if (probe, read, written) not in self._times:
                task, kernel = _probe_task(read, written), Kernel.load(_PROBES / f"{probe}.cpp")
                # The shorter of two times, since a peak measured in a busy moment would stop the search too soon.
                times = (evaluator.evaluate(task, kernel).kernel_us for _ in range(2))
                self._times[probe, read, written] = min(filter(None, times), default=None)
            return self._times[probe, read, written]


def _probe_task(read: int, written: int) -> Task:
    """Returns a task that reads and writes the given numbers of elements: a copy, cropped or padded with zeros."""
    pads = numpy_helper.from_array(np.array([0, written - read], np.int64), "pads")
    node = helper.make_node("Pad", ["x", "pads"], ["y"])
    x = Tensor(name="x", dtype="float32", shape=(read,))
    case = make_case([node], [x], [pads], ["y"], lambda _: (Distribution(low=-1, high=1),))
    return Task(id="probe", operator="Pad", category="others", case=case)
