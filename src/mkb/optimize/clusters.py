"""Gathers a trace's steps into clusters and blocks, and chooses the part of each that a kernel is to compute."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from onnx import NodeProto, helper

from mkb.errors import MkbError
from mkb.graphs.flattening import Linear
from mkb.graphs.network import Network, reads
from mkb.graphs.single import Piece
from mkb.graphs.trace import Traced, label
from mkb.tasks.task import operator_name

# Beside one of these operators, whatever the engine fuses in costs little.
HEAVY = ("Conv", "ConvTranspose", "Gemm", "MatMul")


@dataclass(frozen=True)
class Cluster:
    """The nodes that the engine runs as one operator, or the nodes of a block."""

    names: tuple[str, ...]  # Those under which the engine's time is counted.
    operators: str
    part: Traced
    steps: frozenset[str]  # The first output of each node in the part.
    linear: Linear | None = None  # Set where the part is a Gemm, and the model's tensors have more axes than it takes.
    is_block: bool = False


def gather(
    steps: Iterable[Traced], clusters: Mapping[str, str], network: Network, blocks: Iterable[Sequence[NodeProto]] = ()
) -> Iterator[Cluster]:
    waiting: dict[str, list[Traced]] = defaultdict(list)
    in_blocks: dict[str, list[Traced]] = defaultdict(list)
    ends = defaultdict(list)  # For each node, the last nodes of the blocks that it is in.
    for block in blocks:
        for node in block:
            ends[_name(node)].append(_name(block[-1]))
    for step in steps:
        output = _name(step.node)
        waiting[clusters[output]].append(step)
        if clusters[output] == output:
            yield _cluster(output, waiting.pop(output), network)
        for end in ends[output]:
            in_blocks[end].append(step)
        if output in in_blocks:
            yield _block(in_blocks.pop(output), clusters, network)


def _cluster(name: str, members: Sequence[Traced], network: Network) -> Cluster:
    operators = "+".join(member.node.op_type for member in members)
    if gemm := _as_gemm(members, network):
        return Cluster((name,), operators, gemm[0], _names(members), gemm[1])
    heavy = [member for member in members if member.node.op_type in HEAVY]
    taken = heavy if len(heavy) == 1 else members
    part = taken[0] if len(taken) == 1 else _fused(taken, taken[-1].node.output)
    return Cluster((name,), operators, part, _names(taken))


def _block(members: Sequence[Traced], clusters: Mapping[str, str], network: Network) -> Cluster:
    steps = _names(members)
    outside = {name for node in network.live.values() if _name(node) not in steps for name in reads(node)}
    written = (name for member in members for name in member.node.output)
    outputs = [name for name in written if name in outside or name in network.outputs]
    operators = operator_name([member.node.op_type for member in members])
    names = tuple(name for name in steps if clusters[name] == name)
    return Cluster(names, operators, _fused(members, outputs or members[-1].node.output), steps, is_block=True)


def _fused(members: Sequence[Traced], outputs: Sequence[str]) -> Traced:
    pieces = []
    for member in members:
        if isinstance(member.piece, MkbError):
            return member
        pieces.append(member.piece)
    inner = {name for member in members for name in member.node.output}
    inputs = {name: value for member in members for name, value in member.inputs.items() if name not in inner}
    nodes = [node for piece in pieces for node in piece.nodes]
    constants = {name: value for piece in pieces for name, value in piece.constants.items()}
    node = helper.make_node("Fused", list(inputs), outputs, label(members[-1].node))
    return Traced(node, inputs, Piece(nodes, constants))


def _as_gemm(members: Sequence[Traced], network: Network) -> tuple[Traced, Linear | None] | None:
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
    if a.ndim < 2 or b.ndim != 2 or c.shape != b.shape[1:] or a.dtype != "float32":
        return None
    node = helper.make_node("Gemm", [rows, weights, bias], addition.node.output, label(product.node))
    inputs = {rows: a.reshape(-1, len(b)), weights: b, bias: c}
    linear = Linear(rows, product.node.output[0], node.output[0], a.ndim) if a.ndim > 2 else None
    return Traced(node, inputs, Piece([node], {})), linear


def _name(node: NodeProto) -> str:
    return str(next(filter(None, node.output)))


def _names(members: Iterable[Traced]) -> frozenset[str]:
    return frozenset(_name(member.node) for member in members)
