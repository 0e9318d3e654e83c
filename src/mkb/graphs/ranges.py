"""Chooses an imported input's values: the values seen in the model, or else values that suit the node that reads it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import onnx
from onnx import helper

from mkb.errors import MkbError
from mkb.graphs.feeds import AnyArray, Feed
from mkb.graphs.network import Network
from mkb.graphs.single import is_spelled_out
from mkb.tasks.cases import Values
from mkb.tasks.elements import BY_ONNX_TYPE, ELEMENT_TYPES
from mkb.tasks.inputs import keys, sample
from mkb.tasks.task import Distribution, Tensor, opset_for
from mkb.tasks.values import Domain

_HUGE = 1e30
_MASK = -9000  # Attention masks add -10000 or less.
_WIDEST_INTEGER = 2**30 - 1
_COMMON_SHARE = 0.05
# With a range that spans the integers seen, these operators would index out of bounds, divide by zero, or write a place
# twice.
_FRAGILE = {"Div", "GatherND", "Mod", "Pow", "ScatterElements", "ScatterND"}


@dataclass(frozen=True)
class Seen:
    """A summary of the values that a tensor had."""

    low: float
    high: float
    zeros: int
    size: int
    far: tuple[float, ...]  # Masks, infinities and NaN, which would stretch the range until nothing else was in it.

    @classmethod
    def of(cls, array: AnyArray) -> Self:
        far = np.zeros(array.shape, bool)
        if array.dtype.kind == "f":
            far = ~(np.abs(array) < _HUGE)
            masked = array <= _MASK
            if np.abs(array[~far & ~masked]).max(initial=0) < -_MASK / 10 and not (far | masked).all():
                far |= masked
        near, extremes = array[~far], np.unique(array[far]).tolist()
        low, high = (float(near.min()), float(near.max())) if near.size else (math.inf, -math.inf)
        return cls(low, high, int(np.count_nonzero(near == 0)), array.size, _few(extremes))

    def __or__(self, other: "Seen") -> "Seen":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Seen(low, high, self.zeros + other.zeros, self.size + other.size, _few([*self.far, *other.far]))

    def values(self, tensor: Tensor, domain: Domain) -> Values:
        low, high, far = self.low, self.high, self.far
        if not tensor.is_float:
            low, high = max(low, -_WIDEST_INTEGER), min(high, _WIDEST_INTEGER)
            usable = low < high and domain.node.op_type not in _FRAGILE
            return (Distribution(low=low, high=high),) if usable else domain.values(tensor)[:1]
        if low >= high:  # One value would let a kernel ignore the input.
            ordinary, far = domain.values(tensor)[0], (*far, low) if low == high else far
        elif (share := round(self.zeros / self.size, 2)) >= _COMMON_SHARE:
            ordinary = Distribution(low=low, high=high, values=(0,), share=min(share, 1 - _COMMON_SHARE))
        else:
            ordinary = Distribution(low=low, high=high)
        if domain.node.op_type == "RoiAlign" and tensor.name == domain.node.input[1]:
            ordinary = ordinary.model_copy(update={"boxes": True})
        # Among the ordinary values, far values would set the typical size, and so a tolerance that excuses the rest.
        return (ordinary, ordinary.model_copy(update={"values": far, "share": 0.25})) if far else (ordinary,)


def first_reader(network: Network, name: str, shapes: Mapping[str, tuple[int, ...]]) -> Domain | None:
    """Returns the Domain of the first live node that reads a tensor, or None if there is none or ONNX lacks it.

    `shapes` are the shapes of the model's inputs.
    """
    weights = {name: tuple(tensor.dims) for name, tensor in network.initializers.items()}
    node = next((node for node in network.live.values() if name in node.input), None)
    if node and is_spelled_out(node, network.opset):
        node = helper.make_node("Identity", [name], node.output[:1])
    known = node and not node.domain and onnx.defs.has(node.op_type, opset_for([node.op_type]))
    return Domain(node, weights | dict(shapes)) if node and known else None


def made_up(network: Network, feed: Feed) -> AnyArray:
    """Returns values on which a model is likely to run, for an input that has no sample."""
    if feed.onnx_type not in helper.get_all_tensor_dtypes():
        raise MkbError("bad_task", f"'{feed.name}' has no type; export the model again")
    dtype = helper.tensor_dtype_to_np_dtype(feed.onnx_type)
    if dtype.kind == "O":
        return np.full(feed.shape, "1", object)
    tensor = Tensor(
        name=feed.name, dtype=BY_ONNX_TYPE.get(feed.onnx_type, ELEMENT_TYPES["float32"]).name, shape=feed.shape
    )
    domain = first_reader(network, feed.name, {feed.name: feed.shape})
    if dtype == np.uint8:
        values = Distribution(low=0, high=255)
    elif dtype.kind == "f":
        values = domain.values(tensor)[0] if domain else Distribution(low=-1, high=1)
    elif domain and domain.node.op_type == "Gather" and domain.node.input[0] != feed.name:
        values = Distribution(low=0, high=domain.values(tensor)[0].high)
    else:  # Integers are mostly masks, or become indices later.
        values = Distribution(low=0, high=1, step=1)
    return sample(tensor, values, keys(0, feed.name, 1)[0]).astype(dtype)


def _few(values: list[float]) -> tuple[float, ...]:
    """Returns the least and the greatest value, and one NaN if there is any."""
    numbers = [value for value in values if not math.isnan(value)]
    ends = sorted({min(numbers), max(numbers)}) if numbers else []
    return (*ends, math.nan) if len(numbers) < len(values) else tuple(ends)
