"""What the supervisor is asked to do: a whole evaluation in one message. native/supervisor/plan.hpp reads it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mkb.targets import sampling
from mkb.targets.sandbox import Guard
from mkb.targets.wire import VERSION, blob, integers, reals, sequence
from mkb.tasks.hidden import HiddenDraw, hidden_draws
from mkb.tasks.inputs import PIECE, Draw, Mixture, Variation, grid, keys
from mkb.tasks.task import Attribute, Case, Constant, Distribution, Fixed, Task, Tensor, Variable

MEMORY_LIMIT = 2 << 30
OUTPUT_LIMIT = 1 << 20
DTYPES = {"float32": 0, "int32": 1, "int64": 1, "bool": 2}  # As mkb::DType numbers them.

# The type and config that perf_event_open knows each by.
EVENTS = {"cycles": (0, 0), "instructions": (0, 1), "cache_misses": (0, 3)}

_ORDINARY_CHECKS = 3
_SLOW_CALLS, _OTHER_STEPS = 7, 11  # Of a worker in one sitting, which slow calls cut short.
_START_S = 30  # As in child.hpp.


@dataclass(frozen=True)
class Plan:
    task: Task
    seed: int
    threads: int
    timeout_s: float
    checks_only: bool = False  # No timing and no other shapes.
    budget_ns: int = (
        sampling.BUDGET_NS
    )  # The time limit of sampling. With 0 there is only enough to verify timed calls.
    # The tensors that a worker may have with their channels packed, each with its shape as [batch, channels, ...].
    packed: Mapping[str, Sequence[int]] = field(default_factory=dict)
    kernel_may_pack: bool = False  # Otherwise only the baseline may.

    @cached_property
    def hidden(self) -> list[HiddenDraw]:
        """The hidden draws, which are made at the task's own shape only."""
        return hidden_draws(self.task, self.seed)

    def checks(self, number: int = 0) -> list[Draw]:
        """Returns the draws that a kernel is first called on, at the task's own shape or the numbered other one."""
        case = (self.task.case, *self.task.other_cases)[number]
        edges = [0] * _ORDINARY_CHECKS + list(range(1, case.edge_count + 1))
        stated = map(Draw, keys(self.seed, f"check {number}", len(edges)), edges)
        return [*stated, *(hidden.draw for hidden in self.hidden if number == 0 and not hidden.beyond)]

    @property
    def longest_s(self) -> float:
        """More than the supervisor can need, even if every step of both sides only just keeps to its limit."""
        cases = (self.task.case, *self.task.other_cases)
        sittings = sampling.MIN_SITTINGS + 1  # One may have been cut short for a slow kernel.
        sitting = 2 * (_SLOW_CALLS + _OTHER_STEPS) + self.task.case.edge_count + len(self.hidden)
        steps = sum(_ORDINARY_CHECKS + case.edge_count + 2 for case in cases) + sittings * sitting
        return steps * self.timeout_s + (len(cases) + 2 * sittings) * _START_S + self.budget_ns / 1e9


@dataclass(frozen=True)
class Launch:
    """How a target starts and places the workers."""

    kernel_command: Sequence[str]
    baseline_command: Sequence[str]
    cores: Sequence[int]
    required_guards: Guard


def encode_plan(plan: Plan, launch: Launch) -> bytes:
    cases = (plan.task.case, *(() if plan.checks_only else plan.task.other_cases))
    return b"".join(
        [
            integers(VERSION),
            sequence(map(blob, launch.kernel_command)),
            sequence(map(blob, launch.baseline_command)),
            sequence(map(integers, launch.cores)),
            integers(launch.required_guards.value, round(plan.timeout_s * 1e9), plan.kernel_may_pack),
            sampling.encode(plan.budget_ns),
            sequence(integers(*event) for event in EVENTS.values()),
            sequence(_case(plan, case, number) for number, case in enumerate(cases)),
        ]
    )


def _case(plan: Plan, case: Case, number: int) -> bytes:
    hidden = plan.hidden if number == 0 else []
    calls = sampling.MAX_SITTINGS * sampling.CALLS_EACH if number == 0 and not plan.checks_only else 0
    timed = zip(keys(plan.seed, "timed", calls), keys(plan.seed, "lots", calls), strict=True)
    return b"".join(
        [
            blob(_brief(case, plan.threads, plan.packed if number == 0 else {})),
            sequence(_source(tensor, case.edge_count, hidden) for tensor in case.inputs),
            integers(case.edge_count),
            sequence(integers(draw.key, draw.edge, 0) for draw in plan.checks(number)),
            sequence(integers(each.draw.key, each.draw.edge, 0) for each in hidden if each.beyond),
            sequence(integers(key, 0, lot) for key, lot in timed),
        ]
    )


def _brief(case: Case, threads: int, packed: Mapping[str, Sequence[int]]) -> bytes:
    attributes = sequence(blob(name) + _attribute(value) for name, value in case.attributes.items())
    tensors = b"".join(
        sequence(_tensor(tensor) + _packing(packed.get(tensor.name) if tensor else None) for tensor in side)
        for side in (case.inputs, case.outputs)
    )
    return integers(threads, MEMORY_LIMIT, OUTPUT_LIMIT) + tensors + blob(attributes)


def _tensor(tensor: Tensor | None) -> bytes:
    if tensor is None:
        return integers(0) + blob("") + integers(0) + sequence([])
    role = 1 if isinstance(tensor, Variable | Fixed) else 2 if isinstance(tensor, Constant) else 3
    return integers(role) + blob(tensor.name) + integers(DTYPES[tensor.dtype]) + sequence(map(integers, tensor.shape))


def _packing(shape: Sequence[int] | None) -> bytes:
    return integers(shape[0], shape[1], math.prod(shape[2:])) if shape else integers(0, 0, 0)


def attribute_kind(value: Attribute) -> int:
    """The index of its type in mkb::detail::Attribute."""
    if isinstance(value, tuple):
        return 3 + (attribute_kind(value[0]) if value else 0)
    return (int, float, str).index(type(value))


def _attribute(value: Attribute) -> bytes:
    items = value if isinstance(value, tuple) else (value,)
    encoded = [
        blob(item) if isinstance(item, str) else integers(item) if isinstance(item, int) else reals(item)
        for item in items
    ]
    return integers(attribute_kind(value)) + (sequence(encoded) if isinstance(value, tuple) else encoded[0])


def _source(tensor: Constant | Variable | None, edge_count: int, hidden: Sequence[HiddenDraw]) -> bytes:
    if isinstance(tensor, Variable):
        stated = [(tensor.distribution(edge), Variation()) for edge in range(edge_count + 1)]
        varied = [(tensor.ordinary, each.variations.get(tensor.name, Variation())) for each in hidden]
        return blob(b"") + sequence(_distribution(tensor, *values) for values in stated + varied)
    return blob(tensor.data if tensor else b"") + sequence([])


def _distribution(tensor: Variable, distribution: Distribution, variation: Variation) -> bytes:
    spec, is_float = grid(tensor, distribution), tensor.dtype == "float32"
    mixture = variation.mixture or Mixture(np.zeros(0, PIECE))
    strays = np.array(list(variation.strays.values()), tensor.storage).view(np.uint32).tolist()
    return b"".join(
        [
            integers(is_float, spec.levels),
            reals(spec.low, spec.step),
            integers(0 if is_float else int(spec.low), spec.special_odds * variation.with_listed),
            sequence(map(integers, spec.specials.view(np.uint32).tolist())),
            integers(spec.distinct, spec.distinct_stride, distribution.boxes),
            blob(mixture.pieces.tobytes()) + integers(mixture.run, mixture.period),
            sequence(map(integers, variation.strays, strays)),
        ]
    )
