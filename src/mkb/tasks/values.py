"""Decides which values an input takes: what its task says, or else what suits its operator."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import onnx

from mkb.errors import MkbError
from mkb.tasks import catalog
from mkb.tasks.cases import Values
from mkb.tasks.elements import ELEMENT_TYPES, DType
from mkb.tasks.inputs import grid
from mkb.tasks.task import MAX_INPUT_BYTES, Distribution, Tensor
from mkb.tasks.yaml.signature import Signature
from mkb.tasks.yaml.task_file import InputEntry, ValuesEntry

_INDEXING = ("Gather", "GatherElements", "ScatterElements")


@dataclass(frozen=True)
class Domain:
    """The values that a node can take at its inputs, given the shapes of all its inputs."""

    node: onnx.NodeProto
    shapes: Mapping[str, tuple[int, ...]]

    def values(self, tensor: Tensor, entry: InputEntry | None = None) -> Values:
        entry = entry or InputEntry()
        position = list(self.node.input).index(tensor.name)
        if not entry.gives_values and tensor.is_float:
            # The catalog knows that Log takes positive values, and where Exp overflows.
            formal = Signature(self.node.op_type).formal_input(position)
            entry = entry.over(catalog.shared_input(self.node.op_type, formal))
        elif position == 1 and self.node.op_type in _INDEXING:
            entry = self._indices(entry)
        ordinary = _distribution(tensor, entry, entry, self._range(position, tensor.element.in_graph))
        edges = (_distribution(tensor, entry, edge, (ordinary.low, ordinary.high)) for edge in entry.edges or ())
        return (ordinary, *edges)

    def _indices(self, entry: InputEntry) -> InputEntry:
        """Returns the entry for an input of indices, checked against the axis and with defaults filled in.

        Indices count from the front in real graphs, so indices that count from the back are edge values.
        """
        extent = self._extent("axis")
        reduces = any(attribute.name == "reduction" and attribute.s != b"none" for attribute in self.node.attribute)
        # ONNX does not say which of two updates to one place wins, and -1 is the same place as the last.
        once = self.node.op_type == "ScatterElements" and not reduces
        for given in (entry, *(entry.edges or ())):
            low, high = given.range or (0, 0)
            if not all(-extent <= index < extent for index in (low, high, *(given.values or ()))):
                raise MkbError("bad_task", f"that axis has {extent} places; keep within [{-extent}, {extent - 1}]")
            if once and (given.values or high - low >= extent):
                raise MkbError(
                    "bad_task", f"two indices could name one place; give the range [0, {extent - 1}], or a reduction"
                )
        if once:
            entry = entry.over(InputEntry(distinct_along=self._integer("axis")))
        backwards = ValuesEntry(range=(-extent, -1 if once else extent - 1))
        return entry if entry.gives_values else entry.over(InputEntry(range=(0, extent - 1), edges=(backwards,)))

    def _range(self, position: int, dtype: DType) -> tuple[float, float]:
        """Returns an input's default range, which keeps indices in bounds and integer arithmetic defined."""
        if dtype in ("float32", "bool"):
            return ELEMENT_TYPES[dtype].usual_range
        match self.node.op_type, position:
            case "GatherND" | "ScatterND", 1:
                return 0, max(min(self._data_shape), 1) - 1
            case "RoiAlign", 2:
                return 0, max(self._data_shape[0], 1) - 1
            case "RNN" | "GRU" | "LSTM", 4:
                return 1, self._extent("layout")
            case ("Div" | "Mod", 1) | ("Pow", 0):
                return 1, 9
            case "Pow", 1:
                return 0, 4
        return ELEMENT_TYPES[dtype].usual_range

    @property
    def _data_shape(self) -> tuple[int, ...]:
        return self.shapes.get(self.node.input[0]) or (1,)

    def _integer(self, name: str) -> int:
        return next((attribute.i for attribute in self.node.attribute if attribute.name == name), 0)

    def _extent(self, axis_attribute: str) -> int:
        return max(self._data_shape[self._integer(axis_attribute) % len(self._data_shape)], 1)


def _distribution(tensor: Tensor, owner: InputEntry, entry: ValuesEntry, usual: tuple[float, float]) -> Distribution:
    """Returns the checked distribution of `entry`, which is the input's own entry `owner` or one of its edges."""
    low, high = entry.range or usual
    values = entry.values or ()
    share = (entry.share or (0.25 if entry.range else 1)) if values else 0
    axis = None if values else owner.distinct_along
    if axis is not None and -len(tensor.shape) <= axis < 0:
        axis += len(tensor.shape)
    distribution = Distribution(
        low=low, high=high, step=entry.step, values=values, share=share, distinct_along=axis, boxes=bool(owner.boxes)
    )
    return checked(tensor, distribution)


def checked(tensor: Tensor, distribution: Distribution) -> Distribution:
    """Returns the distribution unchanged. Raises MkbError if the tensor's type or shape cannot hold its values."""
    low, high, values = distribution.low, distribution.high, distribution.values
    least, most = tensor.element.limits
    is_float = tensor.is_float
    for value in (low, high, *values):
        fits = least <= value <= most and (is_float or value == int(value))
        if not (fits or (is_float and not np.isfinite(value))):
            raise MkbError(
                "bad_task", f"{tensor.name} is {tensor.dtype}, which cannot hold {value:.10g}; change that value"
            )
    if distribution.step not in (None, 1) and not is_float:
        raise MkbError("bad_task", f"{tensor.name} is {tensor.dtype}, and `step` is for floats; remove it")
    axis = distribution.distinct_along
    if axis is not None and not 0 <= axis < len(tensor.shape):
        raise MkbError("bad_task", f"{tensor} has no axis {axis} to be distinct along; choose one of its own")
    if (distribution.step or 0) > most:
        raise MkbError("bad_task", f"the step of {tensor.name} is more than a float32 can hold; make it smaller")
    if (is_float and high - low > most) or not 0 < grid(tensor, distribution).levels < 2**31:
        raise MkbError(
            "bad_task", f"the range of {tensor.name} is too wide for its type or step; list extremes in `values`"
        )
    if distribution.boxes and (not is_float or tensor.shape[-1:] != (4,)):
        raise MkbError("bad_task", f"boxes are float32 with 4 on the last axis, unlike {tensor}; change the shape")
    if axis is not None:
        _check_distinct(tensor, distribution, axis)
    return distribution


def _check_distinct(tensor: Tensor, distribution: Distribution, axis: int) -> None:
    if tensor.is_float and not distribution.step:
        raise MkbError("bad_task", f"distinct floats are drawn from a grid; give {tensor.name} a `step`")
    levels, count = grid(tensor, distribution).levels, max(tensor.shape[axis], 1)
    if levels < count:
        raise MkbError(
            "bad_task",
            f"{tensor.name} needs {count} different values along axis {axis}, and its range has {levels}; "
            "shorten that axis or widen the range",
        )
    if max(tensor.size // count, 1) * levels > MAX_INPUT_BYTES // 4:
        raise MkbError("bad_task", f"the range of {tensor.name} is too wide to shuffle; narrow it")
