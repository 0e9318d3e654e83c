"""A task: an ONNX graph with fixed shapes, and the values that its inputs take."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Literal

import numpy as np
import numpy.typing as npt

from mkb.frozen import Frozen, digest

OPSET = 20

DType = Literal["float32", "int32", "int64", "bool"]
Attribute = int | float | str | tuple[int, ...] | tuple[float, ...] | tuple[str, ...]
Array = npt.NDArray[np.float32] | npt.NDArray[np.int32]


class Distribution(Frozen):
    """Uniform from `low` to `high`, in multiples of `step` if there is one, and for a `share` one of `values`."""

    low: float
    high: float
    step: float | None = None
    values: tuple[float, ...] = ()
    share: float = 0
    distinct_along: int | None = None  # An axis along which no value repeats.
    boxes: bool = False  # Each four values are x1, y1, x2, y2, with x1 <= x2 and y1 <= y2.

    def __str__(self) -> str:
        uniform = f"uniform in [{self.low:g}, {self.high:g}]"
        if self.step not in (None, 1):
            uniform += f" in steps of {self.step:g}"
        listed = "one of " + ", ".join(f"{value:g}" for value in self.values)
        text = uniform
        if self.values:
            text = listed if self.share == 1 else f"{uniform}, with {self.share * 100:g}% {listed}"
        if self.distinct_along is not None:
            text += f", none twice along axis {self.distinct_along}"
        return f"{text}, as boxes with x1 <= x2 and y1 <= y2" if self.boxes else text


class Tensor(Frozen):
    name: str
    dtype: DType
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def storage(self) -> type[np.float32 | np.int32]:
        """How a kernel sees the elements."""
        return np.float32 if self.dtype == "float32" else np.int32

    def unpack(self, data: bytes) -> Array:
        return np.frombuffer(data, self.storage).reshape(self.shape)  # type: ignore[return-value]

    def __str__(self) -> str:
        stored = " (stored as int32_t)" if self.dtype in ("int64", "bool") else ""
        return f"{self.name}: {self.dtype}{list(self.shape)}{stored}"


class Constant(Tensor):
    data: bytes
    origin: tuple[Distribution, int] | None = None  # What it was drawn from, and the key, if it was drawn.

    def __str__(self) -> str:
        values = self.unpack(self.data)
        if self.size <= 16:
            return f"{super().__str__()}, constant [{', '.join(f'{value:.10g}' for value in _short(values))}]"
        return f"{super().__str__()}, constant, from {values.min():g} to {values.max():g}"


class Fixed(Constant):
    """An input that has the same values in every call. To a worker it is an input like any other."""


class Variable(Tensor):
    ordinary: Distribution
    edges: tuple[Distribution, ...] = ()

    def distribution(self, edge: int) -> Distribution:
        """Edge 0 is the ordinary values. So are the edges that only other inputs have."""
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


class Case(Frozen):
    """A task at one shape. Inputs and outputs are in the kernel's order, with None where one is omitted."""

    onnx: bytes
    inputs: tuple[Constant | Variable | None, ...]
    outputs: tuple[Tensor | None, ...]
    attributes: Mapping[str, Attribute]
    nodes: tuple[Node, ...] = ()  # Of a graph of several. Its kernel is given no attributes.

    @property
    def variables(self) -> list[Variable]:
        return [tensor for tensor in self.inputs if isinstance(tensor, Variable)]

    @property
    def results(self) -> list[Tensor]:
        return [tensor for tensor in self.outputs if tensor]

    @property
    def edge_count(self) -> int:
        return max((len(variable.edges) for variable in self.variables), default=0)

    def shapes(self) -> str:
        return ", ".join(f"{tensor.name}{list(tensor.shape)}" for tensor in self.inputs if tensor)


class Task(Frozen):
    id: str
    operator: str
    category: str
    about: str = ""
    catalog_version: int | None = None
    case: Case
    other_cases: tuple[Case, ...] = ()

    @property
    def onnx(self) -> bytes:
        """The serialised ONNX model."""
        return self.case.onnx

    @cached_property
    def hash(self) -> str:
        """Covers all that a verdict depends on."""
        cases = (self.case, *self.other_cases)
        values = (variable.model_dump_json(exclude_defaults=True) for case in cases for variable in case.variables)
        return digest(*(case.onnx for case in cases), *values)

    def describe(self) -> str:
        """What a kernel's author is told. It leaves out the other shapes, which are there to surprise the kernel."""
        lines = [f"  {name} = {_literal(value)}" for name, value in self.case.attributes.items()]
        heading = "Attributes:" if lines else "Attributes: none given, so all have ONNX's defaults"
        if self.case.nodes:
            lines = [f"  {node}" for node in self.case.nodes]
            heading = (
                "Nodes (one kernel computes them all and gets no attributes; those not shown have ONNX's defaults):"
            )
        return "\n".join(
            [
                f"{self.id}: {self.operator} (ONNX opset {OPSET})",
                *([self.about] if self.about else []),
                heading,
                *lines,
                "Inputs:",
                *(f"  {index}. {tensor or 'omitted'}" for index, tensor in enumerate(self.case.inputs)),
                "Outputs:",
                *(f"  {index}. {tensor or 'omitted'}" for index, tensor in enumerate(self.case.outputs)),
            ]
        )


def _short(values: npt.ArrayLike) -> list[float]:
    """Each float32 as its shortest decimal: 1e-05, not 9.999999747e-06."""
    array = np.asarray(values)
    return [float(str(value)) for value in (array.astype(np.float32) if array.dtype.kind == "f" else array).flat]


def _literal(value: Attribute) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return repr(_short(value)[0] if isinstance(value, float) else value)
