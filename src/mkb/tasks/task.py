"""A task: an ONNX graph with fixed shapes, and the values that its inputs take."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import numpy.typing as npt
from pydantic import model_validator

from mkb.errors import MkbError
from mkb.frozen import Frozen, digest
from mkb.tasks.elements import ELEMENT_TYPES, Array, ElementType, StoredDType, element_named
from mkb.tasks.tolerance import Tolerance

OPSET = 20
# The types, attributes and operators that a task may have though they came later, each with its opset.
LATER = {
    "int4": 21,
    "block_size": 21,
    "output_dtype": 21,
    "RMSNormalization": 23,
    "Swish": 24,
}
MAX_NODES = 64
MAX_INPUT_BYTES = 256 << 20
MAX_OUTPUT_BYTES = 64 << 20

Attribute = int | float | str | tuple[int, ...] | tuple[float, ...] | tuple[str, ...]

Shape = tuple[int, ...]


class Distribution(Frozen):
    """An input's values: uniform from `low` to `high`, in multiples of `step` if a step is given.

    A `share` of the elements take one of `values` instead.
    """

    low: float
    high: float
    step: float | None = None
    values: tuple[float, ...] = ()
    share: float = 0
    distinct_along: int | None = None  # An axis along which no value repeats.
    boxes: bool = False  # Each four values are x1, y1, x2, y2, with x1 <= x2 and y1 <= y2.

    def __str__(self) -> str:
        uniform = f"uniform in [{exactly(self.low)}, {exactly(self.high)}]"
        if self.step not in (None, 1):
            uniform += f" in steps of {exactly(self.step or 0)}"
        listed = "one of " + ", ".join(map(exactly, self.values))
        text = uniform
        if self.values:
            text = listed if self.share == 1 else f"{uniform}, with {self.share * 100:g}% {listed}"
        if self.distinct_along is not None:
            text += f", none twice along axis {self.distinct_along}"
        return f"{text}, as boxes with x1 <= x2 and y1 <= y2" if self.boxes else text


class Tensor(Frozen):
    name: str
    dtype: StoredDType
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def element(self) -> ElementType:
        return element_named(self.dtype)

    @property
    def is_float(self) -> bool:
        return self.element.is_float

    @property
    def storage(self) -> type[np.number[Any]]:
        """The type in which a kernel sees the elements."""
        return self.element.storage

    @property
    def byte_count(self) -> int:
        return -(-self.size * self.element.bytes // self.element.per_byte)

    def pack(self, values: Array) -> bytes:
        """Returns the bytes in which a kernel sees the values."""
        if self.element.per_byte == 1:
            return np.asarray(values, self.storage).tobytes()
        halves = np.pad(values.ravel(), (0, self.size % 2)).astype(np.uint8) & 15
        return bytes((halves[0::2] | halves[1::2] << 4).tobytes())

    def unpack(self, data: bytes) -> Array:
        values = np.frombuffer(data, self.storage)
        if self.element.per_byte == 2:
            values = (np.stack([values << 4, values], axis=-1) >> 4).ravel()[: self.size]
        return values.reshape(self.shape)

    def __str__(self) -> str:
        stored = f" (stored as {self.element.cpp_type})" if np.dtype(self.storage).name != self.dtype else ""
        if self.element.per_byte == 2:
            stored = " (stored two to a byte, the first in the low half)"
        return f"{self.name}: {self.dtype}{list(self.shape)}{stored}"


class Constant(Tensor):
    data: bytes
    origin: tuple[Distribution, int] | None = None  # The distribution and the key, if the data were drawn.

    def as_text(self) -> str:
        return f"[{', '.join(f'{value:.10g}' for value in _short(self.unpack(self.data)))}]"

    def __str__(self) -> str:
        if self.size <= 16:
            return f"{super().__str__()}, constant {self.as_text()}"
        values = self.unpack(self.data)
        low, high = (f"{end:g}" if self.is_float else str(end) for end in (values.min(), values.max()))
        return f"{super().__str__()}, constant, from {low} to {high}"


class Fixed(Constant):
    """An input that has the same values in every call. To a worker it is an input like any other."""


class Variable(Tensor):
    ordinary: Distribution
    edges: tuple[Distribution, ...] = ()

    def distribution(self, edge: int) -> Distribution:
        """Returns the distribution of a set of edge values.

        Edge 0 gives the ordinary values, and so does an edge that only other inputs have.
        """
        return self.edges[edge - 1] if 0 < edge <= len(self.edges) else self.ordinary

    def __str__(self) -> str:
        return f"{super().__str__()}, {self.ordinary}" + "".join(f"\n      also: {edge}" for edge in self.edges)


class Node(Frozen):
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Attribute]

    def __str__(self) -> str:
        settings = (f"{name}={_literal(value)}" for name, value in self.attributes.items())
        arguments = ", ".join((*(name or "omitted" for name in self.inputs), *settings))
        return f"{', '.join(name or 'omitted' for name in self.outputs)} = {self.operator}({arguments})"


class Ports(Frozen):
    """A worker's inputs and outputs, in the worker's order, with None for an omitted input or output."""

    inputs: tuple[Constant | Variable | None, ...]
    outputs: tuple[Tensor | None, ...]
    attributes: Mapping[str, Attribute] = {}
    nodes: tuple[Node, ...] = ()  # Set only for a graph of several nodes, which have the attributes.
    tolerance: Tolerance = Tolerance()

    @property
    def variables(self) -> list[Variable]:
        return [tensor for tensor in self.inputs if isinstance(tensor, Variable)]

    @property
    def results(self) -> list[Tensor]:
        return [tensor for tensor in self.outputs if tensor]

    @property
    def graph_names(self) -> tuple[list[str], list[str]]:
        """The names by which `nodes` know the inputs, and the outputs. Both lists are empty without nodes."""
        if not self.nodes:
            return [], []
        return [tensor.name for tensor in self.inputs if tensor], [tensor.name for tensor in self.results]

    @property
    def edge_count(self) -> int:
        return max((len(variable.edges) for variable in self.variables), default=0)

    def shapes(self) -> str:
        return ", ".join(f"{tensor.name}{list(tensor.shape)}" for tensor in self.inputs if tensor)


class Case(Ports):
    """A task at one shape."""

    onnx: bytes

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        """The supervisor trusts its plan, and a farm's cases come from a process that has read a stranger's ONNX."""
        for tensor in filter(None, (*self.inputs, *self.outputs)):
            if min(tensor.shape, default=0) < 0 or (
                isinstance(tensor, Constant) and len(tensor.data) != tensor.byte_count
            ):
                raise MkbError("bad_task", f"the values of '{tensor.name}' do not fit its shape")
        return self

    @property
    def is_quantized(self) -> bool:
        """Whether the tolerance is that of a quantized graph, which tasks/quantization.py derives."""
        return self.tolerance.absolute > 0 and not any(tensor.dtype == "float16" for tensor in self.results)

    def nodes_with_shapes(self) -> Iterator[str]:
        """Yields each node as text, followed by the shapes of its outputs and the values of its short constants."""
        from mkb.tasks.cases import inferred_shapes

        shapes = inferred_shapes(self.onnx)
        short = {each.name: each.as_text() for each in self.inputs if isinstance(each, Constant) and each.size <= 5}
        for node in self.nodes:
            made = ", ".join(str(list(shape)) for name in node.outputs if (shape := shapes.get(name)) is not None)
            given = ", ".join(f"{name} is {short[name]}" for name in node.inputs if name in short)
            yield "  # ".join(filter(None, (str(node), "; ".join(filter(None, (made, given))))))


class Task(Frozen):
    id: str
    operator: str
    category: str
    about: str = ""
    catalog_version: int | None = None
    case: Case
    other_cases: tuple[Case, ...] = ()
    stated_hash: str | None = None  # Set in a task that was converted to another precision, which keeps its hash.

    @property
    def onnx(self) -> bytes:
        """The serialised ONNX model."""
        return self.case.onnx

    @property
    def opset(self) -> int:
        case = self.case
        attributes = [*case.attributes, *(name for node in case.nodes for name in node.attributes)]
        return opset_for([*self.operator.split("+"), *attributes, *(tensor.dtype for tensor in case.inputs if tensor)])

    @cached_property
    def hash(self) -> str:
        """A hash of all that a verdict depends on, besides the conditions."""
        if self.stated_hash:
            return self.stated_hash
        cases = (self.case, *self.other_cases)
        values = (variable.model_dump_json(exclude_defaults=True) for case in cases for variable in case.variables)
        # The usual tolerance adds nothing, so that stored results still name their tasks.
        tolerances = (
            f"{number} {case.tolerance.model_dump_json(exclude_defaults=True)}"
            for number, case in enumerate(cases)
            if case.tolerance != Tolerance()
        )
        return digest(*(case.onnx for case in cases), *values, *tolerances)

    def describe(self) -> str:
        """Returns the description for a kernel's author. It omits the other shapes, which must surprise the kernel."""
        lines = [f"  {name} = {_literal(value)}" for name, value in self.case.attributes.items()]
        heading = "Attributes:" if lines else "Attributes: none given, so all have ONNX's defaults"
        if self.case.nodes:
            lines = [f"  {line}" for line in self.case.nodes_with_shapes()]
            heading = "Nodes (one kernel computes them all; attributes that are not shown have ONNX's defaults):"
        return "\n".join(
            [
                f"{self.id}: {self.operator} (ONNX opset {self.opset})",
                *([self.about] if self.about else []),
                heading,
                *lines,
                "Inputs:",
                *(f"  {index}. {tensor or 'omitted'}" for index, tensor in enumerate(self.case.inputs)),
                "Outputs:",
                *(f"  {index}. {tensor or 'omitted'}" for index, tensor in enumerate(self.case.outputs)),
            ]
        )


def operator_name(operators: Sequence[str]) -> str:
    """Returns a task's operator, given the operator of each of its nodes."""
    kinds = list(dict.fromkeys(operators))
    # A graph of several nodes never gets a single operator's name, or a solver would take it for that operator.
    return "+".join(kinds * 2 if len(kinds) == 1 < len(operators) else kinds)


def opset_for(names: Iterable[str]) -> int:
    """Returns the opset of a graph with these operators, attributes and types: OPSET, unless one of them came later."""
    return max((LATER.get(name, OPSET) for name in names), default=OPSET)


def exactly(value: float) -> str:
    """Returns a number with all the digits that tell it from its neighbours, among the int32s or else the float32s."""
    if float(value).is_integer() and abs(value) <= 1 << 31:
        return str(int(value)) if value else f"{value:g}"  # Zero can have a sign.
    with np.errstate(over="ignore"):
        return f"{_short(float(value))[0]:.9g}"


def _short(values: npt.ArrayLike) -> list[float]:
    """Returns each float32 as its shortest decimal: 1e-05, not 9.999999747e-06."""
    array = np.asarray(values)
    return [float(str(value)) for value in (array.astype(np.float32) if array.dtype.kind == "f" else array).flat]


def _literal(value: Attribute) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return repr(_short(value)[0] if isinstance(value, float) else value)


def check_size(what: str, shapes: Iterable[Sequence[int]], limit: int) -> None:
    """Checks that the tensors fit in `limit` bytes at the widest element type, and raises MkbError if not."""
    size = max(element.bytes for element in ELEMENT_TYPES.values()) * sum(map(math.prod, shapes))
    if size > limit:
        raise MkbError(
            "bad_task", f"the {what} take {size >> 20:,} MiB, and the limit is {limit >> 20}; use smaller shapes"
        )
