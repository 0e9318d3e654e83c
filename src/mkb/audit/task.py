"""The whole audit of one task."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from pydantic import computed_field

from mkb.audit import influence, nonsense, soundness
from mkb.audit.baseline import BaselineCheck
from mkb.audit.case import AuditedCase
from mkb.audit.probe import Probe
from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.tasks.hidden import hidden_draws
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Task

_OF_OWN_SHAPE: Mapping[str, Callable[[AuditedCase], Probe]] = {
    "zeros": nonsense.zeros,
    "constant": nonsense.constant,
    "copy": nonsense.copy,
    "stale": nonsense.other_inputs,
    "scaled": nonsense.slightly_off,
    "last": nonsense.last_element,
    "inputs": influence.each_input,
}
_OF_ALL_SHAPES: Mapping[str, Callable[[Sequence[AuditedCase]], Probe]] = {
    "finite": soundness.finite,
    "reference": soundness.agrees_with_onnx,
    "exact": soundness.exact_passes,
}


class Audit(Frozen):
    """The result of a task's audit. A task can pass without a baseline, whose lack is the engine's fault."""

    task: str
    task_hash: str
    probes: dict[str, Probe]
    baseline_us: float | None
    baseline_cycles: int | None = None  # An estimate, which a simulated core gives in place of the time.
    baseline_problem: str | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(probe.outcome != "fail" for probe in self.probes.values())


def audit(task: Task, baselines: BaselineCheck) -> Audit:
    task = at_precision(task, baselines.precision)
    probes = probe_task(task)
    baseline = baselines.of(task)
    return Audit(
        task=task.id,
        task_hash=task.hash,
        probes=probes,
        baseline_us=baseline.us,
        baseline_cycles=baseline.cycles,
        baseline_problem=baseline.problem,
    )


def probe_task(task: Task) -> dict[str, Probe]:
    """Runs every probe of the audit. The probes need neither a compiler nor an engine."""
    of_own_shape, of_all_shapes = dict(_OF_OWN_SHAPE), dict(_OF_ALL_SHAPES)
    if task.stated_hash:
        of_all_shapes["halves"] = soundness.halves_pass
    if task.case.is_quantized:
        of_own_shape["truncated"], of_all_shapes["integers"] = nonsense.truncated, soundness.integers_pass
    elif task.case.nodes:
        of_own_shape["skipped"] = influence.each_node
    try:
        with np.errstate(all="ignore"):  # Edge values overflow on purpose.
            hidden = [hidden_draws(task, f"audit {number}") for number in range(soundness.EXACT_HIDDEN)]
            audited_cases = [AuditedCase(task.case, hidden), *map(AuditedCase, task.other_cases)]
            own = {name: probe(audited_cases[0]) for name, probe in of_own_shape.items()}
            return own | {name: probe(audited_cases) for name, probe in of_all_shapes.items()}
    except MkbError as error:  # For example an index out of range, which only some draws have.
        skipped = dict.fromkeys([*of_own_shape, *of_all_shapes], Probe.not_applicable("there is no answer to go by"))
        return skipped | {"reference": Probe.of(f"{error.message}. Narrow the inputs' values")}
