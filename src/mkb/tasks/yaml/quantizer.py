"""Makes the constants that a quantizer would write: weights' levels, a bias's scales and an activation's range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from onnx import NodeProto, helper

from mkb.errors import MkbError
from mkb.tasks.cases import Values, initializer, make_case
from mkb.tasks.elements import Array
from mkb.tasks.inputs import Draw, inputs_for, sample
from mkb.tasks.quantization import ancestors
from mkb.tasks.reference import Reference
from mkb.tasks.task import Distribution, Tensor

_TERMS, _TERM_BITS = 4, 7  # A weight is the sum of four uniform numbers, which is close to a normal one.


@dataclass(frozen=True)
class Quantizer:
    """A graph's nodes and inputs, with the values and constants that are settled so far."""

    nodes: Sequence[NodeProto]
    tensors: Mapping[str, Tensor]
    values: Mapping[str, Values]
    constants: Mapping[str, Array]

    def weights(self, tensor: Tensor, key: int) -> Array:
        """Returns bell-shaped weights, rounded so that the largest under each scale takes the highest level."""
        if tensor.dtype not in ("int8", "int4") or not tensor.size:
            raise MkbError("bad_task", f"`weights` are int8 or int4 and not empty, unlike {tensor}; change that")
        words = Tensor(name=tensor.name, dtype="int32", shape=tensor.shape)
        bits = sample(words, Distribution(low=0, high=2 ** (_TERMS * _TERM_BITS) - 1), key).astype(np.int32)
        mask = 2**_TERM_BITS - 1
        total = sum((bits >> _TERM_BITS * term) & mask for term in range(_TERMS))
        real = np.asarray(2 * total - _TERMS * mask + 1)  # Odd, so that no group is all zeros.
        levels = real * tensor.element.limits[1] / self._largest(tensor, np.abs(real))
        return np.asarray(np.rint(levels), tensor.storage)

    def _largest(self, weights: Tensor, sizes: Array) -> Array:
        """Returns for each weight the largest of the sizes that share its scale."""
        node = next(node for node in self.nodes if weights.name in node.input)
        settings = {attribute.name: attribute.i for attribute in node.attribute}
        rank, axis, block = sizes.ndim, settings.get("axis", 1), settings.get("block_size", 0)
        if node.op_type == "MatMulInteger":
            axis = -1
        elif node.op_type != "DequantizeLinear":
            raise MkbError("bad_task", f"`weights` are for DequantizeLinear or MatMulInteger, not {node.op_type}")
        elif (scale := self.tensors.get(node.input[1])) and scale.size == 1 and not block:
            return np.asarray(sizes.max())
        if not -rank <= axis < rank:
            raise MkbError("bad_task", f"{weights} has no axis {axis}; set DequantizeLinear's `axis`")
        if block <= 0:
            return np.asarray(sizes.max(tuple(set(range(rank)) - {axis % rank}), keepdims=True))
        places = np.arange(sizes.shape[axis])
        return np.asarray(np.maximum.reduceat(sizes, places[::block], axis).take(places // block, axis))

    def product(self, tensor: Tensor, factors: Sequence[str]) -> Array:
        if unknown := [name for name in factors if name not in self.constants]:
            raise MkbError("bad_task", f"'{unknown[0]}' is not a constant that is known by now; name two scales")
        try:
            product = self.constants[factors[0]] * self.constants[factors[1]]
            return np.asarray(np.broadcast_to(product, tensor.shape), tensor.storage)
        except ValueError:
            raise MkbError("bad_task", f"that product does not have the shape of {tensor}; change one") from None

    def calibrated(self, scale: str, *, positive: bool) -> dict[str, Array]:
        """Returns a QuantizeLinear's scale and zero point, which spread one draw's values over all the levels.

        With `positive` they leave the negative values out, which is how a quantizer folds a Relu into the range.
        """
        node = next((each for each in self.nodes if each.op_type == "QuantizeLinear" and each.input[1] == scale), None)
        zero = self.tensors.get(node.input[2]) if node and node.input[2:] else None
        if not (node and zero and zero.dtype in ("int8", "uint8") and zero.shape == self.tensors[scale].shape == ()):
            raise MkbError(
                "bad_task",
                "`calibrated` is for a QuantizeLinear's scale; give it and its int8 or uint8 zero point the shape []",
            )
        if zero.name in self.constants:
            raise MkbError("bad_task", f"calibration sets {zero.name} too; give it only a `shape` and a `dtype`")
        real = self._drawn(node.input[0])
        # Two digits, so that the last bits of a sum, which differ between machines, do not reach the task's hash.
        low, high = (float(f"{end:.2g}") for end in (0 if positive else real.min(initial=0), real.max(initial=0)))
        if not 0 < high - low < np.inf:
            raise MkbError("bad_task", f"{node.input[0]} has no finite range to calibrate; change the inputs' values")
        least, most = zero.element.limits
        step = (high - low) / (most - least)
        return {scale: np.array(step, np.float32), zero.name: np.array(round(least - low / step), zero.storage)}

    def _drawn(self, name: str) -> Array:
        """Returns a tensor's values on one ordinary draw."""
        nodes = [*ancestors(self.nodes, name), helper.make_node("Identity", [name], [f"{name} drawn"])]
        read = {source for node in nodes for source in node.input}
        tensors = [tensor for tensor in self.tensors.values() if tensor.name in read]
        if late := [each.name for each in tensors if each.name not in {*self.values, *self.constants}]:
            raise MkbError("bad_task", f"{name} depends on {late[0]}, which is not known by now; give it `data`")
        case = make_case(
            nodes,
            [tensor for tensor in tensors if tensor.name not in self.constants],
            [initializer(tensor, self.constants[tensor.name]) for tensor in tensors if tensor.name in self.constants],
            nodes[-1].output,
            lambda tensor: self.values[tensor.name],
        )
        return Reference(case.onnx, case.variables).outputs(inputs_for(case, Draw(0)))[0]
