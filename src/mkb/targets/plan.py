"""What the supervisor is asked to do: a whole evaluation in one message. native/supervisor/plan.hpp reads it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self, get_args

import numpy as np

from mkb.compiler.device import Binary
from mkb.system.sandbox import Guard
from mkb.targets import sampling
from mkb.targets.limits import probe_arguments
from mkb.targets.wire import VERSION, blob, integers, reals, sequence
from mkb.tasks.elements import ELEMENT_TYPES, ElementType
from mkb.tasks.hidden import HiddenDraw, hidden_draws
from mkb.tasks.inputs import PIECE, Draw, Mixture, Variation, grid, keys
from mkb.tasks.task import Attribute, Case, Constant, Distribution, Fixed, Node, Ports, Task, Tensor, Variable
from mkb.tasks.work import Work

MEMORY_LIMIT = 2 << 30
OUTPUT_LIMIT = 1 << 20

# The type and config by which perf_event_open knows each event.
EVENTS = {"cycles": (0, 0), "instructions": (0, 1), "cache_misses": (0, 3)}

_ORDINARY_CHECKS = 3
_SLOW_CALLS, _OTHER_STEPS = 7, 11  # A worker's steps in one repetition, which slow calls cut short.
_START_S = 30  # As in child.hpp.


# The two ways in which an app can run a whole model. Only a module has control flow, and shapes that depend on data.
Api = Literal["session", "module"]


@dataclass(frozen=True)
class Peer:
    """Another engine on this machine, which takes turns with a whole model."""

    folder: Path  # With its worker, launcher and libraries.
    model: bytes


@dataclass(frozen=True)
class Plan:
    cases: Sequence[Ports]  # Only the first case is timed.
    seed: int
    threads: int
    timeout_s: float
    hidden: Sequence[HiddenDraw] = ()  # For the first case.
    edges: bool = True  # Whether the checks include the task's edge values.
    checks_only: bool = False  # Whether to leave the timing out.
    traced: bool = False  # Whether the checks are counted in an emulator, in place of timed calls.
    sampled: bool = False  # Whether the kernel's worker samples where its time goes, `profiles` times.
    budget_ns: int = sampling.BUDGET_NS  # The time limit of sampling. With 0, timed calls are only verified.
    profiles: int = 3  # How many more times the engine runs, with a clock around each of its operators.
    api: Api | None = None  # Given for a whole model, whose cases are its samples.
    peer: Peer | None = None
    flush_to_zero: bool = False
    memory_limit: int = MEMORY_LIMIT
    low_precision: bool = False
    # The tensors that the engine may have with their channels packed, each with its shape as [batch, channels, ...].
    packed: Mapping[str, Sequence[int]] = field(default_factory=dict)
    kernel_may_pack: bool = False  # Whether the kernel runs inside the engine, and has those tensors packed too.
    work: Work | None = None  # Of the first case. With it, the target also finds the hardware's limits.

    @classmethod
    def for_task(cls, task: Task, seed: int, threads: int, timeout_s: float) -> Self:
        return cls([task.case, *task.other_cases], seed, threads, timeout_s, hidden_draws(task, seed))

    def checks(self, number: int = 0) -> list[Draw]:
        """Returns the draws that a kernel is first called on in case `number`, where 0 is the task's own shape."""
        if self.api:  # The inputs are fixed. A simulator counts the second call.
            return [Draw(0, 0)] * (2 if self.traced and number == 0 else 1)
        edge_count = self.cases[number].edge_count * self.edges
        edges = [0] * (1 if self.sampled else _ORDINARY_CHECKS) + list(range(1, edge_count + 1))
        stated = map(Draw, keys(self.seed, f"check {number}", len(edges)), edges)
        first, *rest = [*stated, *(hidden.draw for hidden in self.hidden if number == 0 and not hidden.beyond)]
        # In a secret order, so that a kernel cannot take less care in the calls whose counts give its speed.
        return [first, *(sorted(rest, key=lambda draw: draw.key) if self.traced else rest)]

    @property
    def longest_s(self) -> float:
        """An upper bound on the supervisor's time, even if every step of both sides only just keeps to its limit."""
        cases = self.cases
        repetitions = sampling.MIN_REPETITIONS + 1  # A repetition may have been cut short for a slow kernel.
        repetition = 2 * (_SLOW_CALLS + _OTHER_STEPS) + cases[0].edge_count + len(self.hidden) + self.profiles
        steps = sum(_ORDINARY_CHECKS + case.edge_count + 2 for case in cases) + repetitions * repetition
        return steps * self.timeout_s + (len(cases) + 2 * sampling.MAX_REPETITIONS) * _START_S + self.budget_ns / 1e9


@dataclass(frozen=True)
class Workers:
    """How a target starts and places the workers."""

    kernel_command: Sequence[str]
    baseline_command: Sequence[str]
    cores: Sequence[int]
    required_guards: Guard
    peer_command: Sequence[str] = ()
    probe: str = ""  # The program that measures the hardware's limits.


def worker_commands(binary: Binary, folder: str, has_model: bool, files: str = ".") -> tuple[list[str], list[str]]:
    """Returns the commands of the kernel's worker and of the baseline's. A side that does not run has an empty one.

    `folder` holds the binary's programs, and `files` the models and the assignments. A binary with a parent has the
    parent in the baseline's place.
    """
    in_engine = [f"{folder}/launcher", f"{folder}/runner", f"{files}/assignments"]
    kernel = in_engine if binary.assignments else [f"{folder}/runner", "./kernel.so"]
    if binary.tuned:
        kernel = [f"{folder}/launcher", f"{folder}/baseline.so", f"{files}/tuned", "mkb_serve_tuned"]
    baseline = [f"{folder}/launcher", f"{folder}/baseline.so", f"{files}/model"]
    if binary.parent and binary.assignments:
        own = "./parent_assignments" if binary.parent_assignments else f"{files}/assignments"
        return kernel, [f"{folder}/launcher", f"{folder}/runner", own, "mkb_serve_parent"]
    if binary.parent:
        return kernel, [f"{folder}/runner", "./parent.so"]
    return kernel if binary.kernel else [], baseline if has_model else []


def encode_plan(plan: Plan, workers: Workers) -> bytes:
    cases = plan.cases[:1] if plan.checks_only else plan.cases
    probe = [workers.probe, *probe_arguments(plan.work)] if workers.probe and plan.work and plan.budget_ns else []
    return b"".join(
        [
            integers(VERSION),
            sequence(map(blob, workers.kernel_command)),
            sequence(map(blob, workers.baseline_command)),
            sequence(map(blob, workers.peer_command)),
            sequence(map(blob, probe)),
            sequence(map(integers, workers.cores)),
            integers(
                workers.required_guards.value,
                round(plan.timeout_s * 1e9),
                bool(plan.api),
                plan.kernel_may_pack,
                plan.traced,
                plan.sampled,
                plan.profiles,
            ),
            (sampling.encode_for_model if plan.api else sampling.encode)(plan.budget_ns),
            sequence(integers(*event) for event in EVENTS.values()),
            sequence(_case(plan, case, number) for number, case in enumerate(cases)),
        ]
    )


def _case(plan: Plan, case: Ports, number: int) -> bytes:
    hidden = plan.hidden if number == 0 else []
    measured = number == 0 and not plan.checks_only
    calls = sampling.MAX_REPETITIONS * sampling.CALLS_EACH if measured and not (plan.traced or plan.api) else 0
    timed = zip(keys(plan.seed, "timed", calls), keys(plan.seed, "lots", calls), strict=True)
    return b"".join(
        [
            blob(_worker_config(plan, case, is_first=number == 0)),
            sequence(_source(tensor, case.edge_count, hidden) for tensor in case.inputs),
            integers(case.edge_count) + reals(case.tolerance.relative, case.tolerance.absolute) + integers(measured),
            sequence(integers(draw.key, draw.edge, 0) for draw in plan.checks(number)),
            sequence(integers(each.draw.key, each.draw.edge, 0) for each in hidden if each.beyond),
            sequence(integers(key, 0, lot) for key, lot in timed),
        ]
    )


def _worker_config(plan: Plan, case: Ports, *, is_first: bool) -> bytes:
    from mkb.tasks.channels import packable  # Late: importing onnx would delay the compiler's start.

    packed = plan.packed if is_first else {}
    offered = packable(case) if isinstance(case, Case) else []

    def layouts(name: str) -> bytes:
        return _packing(packed.get(name)) + integers(name in offered)

    tensors = b"".join(
        sequence(_tensor(tensor) + layouts(tensor.name if tensor else "") for tensor in side)
        for side in (case.inputs, case.outputs)
    )
    api, flags = (None, *get_args(Api)).index(plan.api), (plan.low_precision, plan.flush_to_zero, plan.profiles > 0)
    return (
        integers(plan.threads, api, *flags, plan.sampled, is_first, plan.memory_limit, OUTPUT_LIMIT)
        + tensors
        + encode_operation(case.attributes, case.nodes, case.graph_names)
    )


def _tensor(tensor: Tensor | None) -> bytes:
    if tensor is None:
        return integers(0) + blob("") + _element(ELEMENT_TYPES["float32"]) + sequence([])
    role = 1 if isinstance(tensor, Variable | Fixed) else 2 if isinstance(tensor, Constant) else 3
    return integers(role) + blob(tensor.name) + _element(tensor.element) + sequence(map(integers, tensor.shape))


def _element(element: ElementType) -> bytes:
    return integers(
        element.kernel_type, element.onnx_type, element.bytes, element.is_float, element.unwritten, element.per_byte
    )


def _packing(shape: Sequence[int] | None) -> bytes:
    return integers(shape[0], shape[1], math.prod(shape[2:])) if shape else integers(0, 0, 0)


def attribute_kind(value: Attribute) -> int:
    """Returns the index of the value's type in mkb::detail::Attribute."""
    if isinstance(value, tuple):
        return 3 + (attribute_kind(value[0]) if value else 0)
    return (int, float, str).index(type(value))


def encode_operation(
    attributes: Mapping[str, Attribute], nodes: Sequence[Node], names: Sequence[Sequence[str]]
) -> bytes:
    """Encodes what a kernel computes. `names` are those by which the nodes know the inputs, and the outputs."""
    encoded = (
        blob(node.operator) + _names(node.inputs) + _names(node.outputs) + _attributes(node.attributes)
        for node in nodes
    )
    return blob(_attributes(attributes) + b"".join(map(_names, names)) + sequence(encoded))


def _names(names: Sequence[str]) -> bytes:
    return sequence(map(blob, names))


def _attributes(attributes: Mapping[str, Attribute]) -> bytes:
    return sequence(blob(name) + _attribute(value) for name, value in attributes.items())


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
    spec, is_float = grid(tensor, distribution), tensor.is_float
    mixture = variation.mixture or Mixture(np.zeros(0, PIECE))
    strays = np.array(list(variation.strays.values()), tensor.element.drawn_as).view(np.uint32).tolist()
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
