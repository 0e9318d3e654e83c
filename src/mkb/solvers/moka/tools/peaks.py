"""Measures what the target can do at best, with probe kernels that are judged and timed like any other."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.tasks.cases import make_case
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Distribution, Task, Tensor
from mkb.tasks.work import work_of

_PROBES = Path(__file__).parents[1] / "probes"
_REAL_BYTES = {"fp32": 4, "fp16": 2}
_FLOPS_PER_ELEMENT = 3 << 14  # As in arithmetic.cpp.
_TIMED_ELEMENTS, _EMULATED_ELEMENTS = 1024, 64  # For the arithmetic. Emulation is slow, and has no noise to outlast.


@dataclass(frozen=True)
class HardwareLimits:
    """The target's peaks, by the microsecond or, on a simulated core, by the cycle. None where a probe failed."""

    flop_rate: float | None
    traffic: float | None  # The cost of reading and writing as many bytes as the task does, and of nothing else.


class Peaks:
    """The runner of the probes, which caches each measurement for the length of a run."""

    def __init__(self) -> None:
        self._costs: dict[tuple[str, int, int], float | None] = {}
        self._lock = threading.Lock()

    def measure(self, task: Task, evaluator: Evaluator) -> HardwareLimits:
        conditions = evaluator.conditions
        task, real = at_precision(task, conditions.precision), _REAL_BYTES[conditions.precision]
        written = sum(tensor.byte_count for tensor in task.case.results)
        read = work_of(task).bytes - written
        size = (_EMULATED_ELEMENTS if conditions.estimated else _TIMED_ELEMENTS) * conditions.threads
        # Products of bytes go several times as fast as the probe's, so its peak is no limit on them.
        quantized = any(tensor and tensor.element.bytes == 1 for tensor in task.case.inputs)
        arithmetic = None if quantized else self._cost("arithmetic", size, size, evaluator)
        return HardwareLimits(
            flop_rate=arithmetic and size * _FLOPS_PER_ELEMENT / arithmetic,
            # At the task's own size, because bandwidth depends on which cache the data fits.
            traffic=self._cost("traffic", max(read // real, 1), max(written // real, 1), evaluator),
        )

    def _cost(self, probe: str, read: int, written: int, evaluator: Evaluator) -> float | None:
        with self._lock:
            if (probe, read, written) not in self._costs:
                task, kernel = _probe_task(read, written), Kernel.load(_PROBES / f"{probe}.cpp")
                # The shorter of two times, since a peak measured in a busy moment would stop the search too soon.
                tries = 1 if evaluator.conditions.estimated else 2
                costs = (evaluator.evaluate(task, kernel).kernel_cost for _ in range(tries))
                self._costs[probe, read, written] = min(filter(None, costs), default=None)
            return self._costs[probe, read, written]


def _probe_task(read: int, written: int) -> Task:
    """Returns a task that reads and writes the given numbers of elements: a copy, cropped or padded with zeros."""
    pads = numpy_helper.from_array(np.array([0, written - read], np.int64), "pads")
    node = helper.make_node("Pad", ["x", "pads"], ["y"])
    x = Tensor(name="x", dtype="float32", shape=(read,))
    case = make_case([node], [x], [pads], ["y"], lambda _: (Distribution(low=-1, high=1),))
    return Task(id="probe", operator="Pad", category="others", case=case)
