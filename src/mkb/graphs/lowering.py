"""Describes a whole model as a kernel would see it: in the tasks' opset, with constants folded and shapes left open."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from mkb.errors import MkbError
from mkb.graphs.feeds import AnyArray
from mkb.graphs.network import Network, analyse, reads, structural_inputs
from mkb.graphs.probing import Probed, probe
from mkb.graphs.upgrading import upgraded
from mkb.tasks.cases import RANDOM, check_node, constant_of, dtype_of, node_of
from mkb.tasks.task import Constant, Node, Tensor


@dataclass(frozen=True)
class Step:
    """One of the model's nodes. A step goes by the name of its first output."""

    operator: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    structural: tuple[str, ...] = ()  # The inputs whose values decide a shape or an axis.
    nodes: tuple[Node, ...] = ()  # The node as a kernel sees it, which may be several nodes.
    problem: str | None = None  # Why no kernel can take the node.

    @property
    def name(self) -> str:
        return self.writes[0]


@dataclass(frozen=True)
class Lowered:
    steps: Mapping[str, Step]  # In an order in which they can run.
    tensors: Mapping[str, Tensor]  # Those that the steps' nodes read and write, at the shapes that the inputs gave.
    constants: frozenset[str]
    outputs: tuple[str, ...]


def lower(model: bytes, inputs: Mapping[str, AnyArray]) -> Lowered:
    network = analyse(onnx.load_from_string(model))
    constants = _constants(network)
    nodes = [node for node in network.nodes if constants.isdisjoint(node.output)]
    facts, folded = probe(network, inputs, constants.intersection(name for node in nodes for name in reads(node)))
    tensors: dict[str, Tensor] = {}

    def tensor(name: str) -> Tensor:
        if name not in facts:
            raise MkbError("bad_task", f"'{name}' is a sequence or a map")
        if name in constants:
            return _constant(network.initializers.get(name) or numpy_helper.from_array(folded[name], name))
        return Tensor(name=name, dtype=dtype_of(name, _widened(facts[name].onnx_type)), shape=facts[name].shape)

    def step(node: onnx.NodeProto) -> Step:
        read, written = tuple(reads(node)), tuple(filter(None, node.output))
        try:
            check_node(node)
            tensors.update({name: tensor(name) for name in (*read, *written) if name not in tensors})
            nodes, more = _for_a_kernel(node, network.opset, facts)
        except MkbError as error:
            return Step(node.op_type, read, written, problem=error.message)
        tensors.update({constant.name: constant for constant in more})
        return Step(node.op_type, read, written, tuple(structural_inputs(node, network.opset)), nodes)

    steps = {each.name: each for each in map(step, nodes)}
    constants |= {name for name, each in tensors.items() if isinstance(each, Constant)}
    return Lowered(steps, tensors, frozenset(constants), tuple(network.outputs))


def _constants(network: Network) -> set[str]:
    """Returns the tensors that depend on no input. Quantized weights are left for a kernel to read as they are."""
    constants = set(network.initializers)
    for node in network.nodes:
        if constants.issuperset(reads(node)) and node.op_type not in (*RANDOM, "DequantizeLinear"):
            constants.update(filter(None, node.output))
    return constants


def _for_a_kernel(
    node: onnx.NodeProto, opset: int, facts: Mapping[str, Probed]
) -> tuple[tuple[Node, ...], list[Constant]]:
    piece = upgraded(node, opset, facts)
    nodes = tuple(
        each.model_copy(update={"attributes": {"to": _widened(each.attributes["to"])}})
        if each.operator == "Cast" and isinstance(each.attributes["to"], int)
        else each
        for each in map(node_of, piece.nodes)
    )
    return nodes, [_constant(numpy_helper.from_array(value, name)) for name, value in piece.constants.items()]


def _constant(tensor: TensorProto) -> Constant:
    if tensor.data_type == TensorProto.FLOAT16:
        tensor = numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name)
    return constant_of(tensor)


def _widened(onnx_type: int) -> int:
    """Returns a tensor's type in a kernel's graph. A kernel's floats follow its precision, and not the model's file."""
    return TensorProto.FLOAT if onnx_type == TensorProto.FLOAT16 else onnx_type
