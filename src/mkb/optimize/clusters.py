"""Gathers a trace's steps into clusters, and chooses the part of each that a kernel is to compute."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from onnx import helper

from mkb.errors import MkbError
from mkb.graphs.network import Network
from mkb.graphs.single import Piece
from mkb.graphs.trace import Traced, label

Shapes = Mapping[str, tuple[int, ...]]

# Beside one of these operators, whatever MNN fuses in costs little.
_HEAVY = ("Conv", "ConvTranspose", "Gemm", "MatMul")


@dataclass(frozen=True)
class Cluster:
    name: str
    operators: str
    part: Traced
    shapes: Shapes  # The shapes that the part's tensors have in the graph, where its kernel sees other shapes.


def gather(steps: Iterable[Traced], clusters: Mapping[str, str], network: Network) -> Iterator[Cluster]:
    waiting: dict[str, list[Traced]] = defaultdict(list)
    for step in steps:
        output = next(filter(None, step.node.output))
        waiting[clusters[output]].append(step)
        if clusters[output] == output:
            members = waiting.pop(output)
            operators = "+".join(member.node.op_type for member in members)
            yield Cluster(output, operators, *_as_gemm(members, network) or (_part(members), {}))


def _part(members: Sequence[Traced]) -> Traced:
    heavy = [member for member in members if member.node.op_type in _HEAVY]
    if len(heavy) == 1 or len(members) == 1:
        return (heavy or members)[0]
    pieces = []
    for member in members:
        if isinstance(member.piece, MkbError):
            return member
        pieces.append(member.piece)
    inner = {name for member in members for name in member.node.output}
    inputs = {name: value for member in members for name, value in member.inputs.items() if name not in inner}
    last = members[-1].node
    nodes = [node for piece in pieces for node in piece.nodes]
    constants = {name: value for piece in pieces for name, value in piece.constants.items()}
    return Traced(helper.make_node("Fused", list(inputs), last.output, label(last)), inputs, Piece(nodes, constants))


def _as_gemm(members: Sequence[Traced], network: Network) -> tuple[Traced, Shapes] | None:
    """Returns a MatMul and an Add as one Gemm, if they are a linear layer.

    Exporters write a linear layer as those two nodes. With its rows in one axis the layer is a Gemm, and one pass.
    """
    if [member.node.op_type for member in members] != ["MatMul", "Add"]:
        return None
    if any(isinstance(member.piece, MkbError) for member in members):
        return None
    product, addition = members
    rows, weights = product.node.input
    bias = next((name for name in addition.node.input if name not in product.node.output), "")
    if not network.constants >= {weights, bias}:
        return None
    a, b, c = product.inputs[rows], product.inputs[weights], addition.inputs[bias]
    if b.ndim != 2 or c.shape != b.shape[1:] or a.dtype != "float32":
        return None
    node = helper.make_node("Gemm", [rows, weights, bias], addition.node.output, label(product.node))
    inputs = {rows: a.reshape(-1, len(b)), weights: b, bias: c}
    return Traced(node, inputs, Piece([node], {})), {rows: a.shape, node.output[0]: (*a.shape[:-1], len(c))}
