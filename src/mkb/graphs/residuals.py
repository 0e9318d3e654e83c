"""Finds a model's blocks: the nodes that a residual connection spans, such as an attention layer."""

from collections.abc import Iterator

import onnx

from mkb.graphs.network import Network, reads
from mkb.tasks.task import MAX_NODES


def residual_blocks(network: Network) -> Iterator[list[onnx.NodeProto]]:
    """Yields the live nodes of each block, in order. The last is an Add, one of whose operands leads to the other."""
    nodes = list(network.live.values())
    makers = {name: position for position, node in enumerate(nodes) for name in node.output}
    for end, node in enumerate(nodes):
        if node.op_type == "Add" and network.constants.isdisjoint(node.input):
            start, branch = sorted(node.input, key=lambda name: makers.get(name, -1))
            block = _between(start, nodes[makers.get(start, -1) + 1 : end + 1])
            if 2 < len(block) <= MAX_NODES and any(branch in each.output for each in block):
                yield block


def _between(start: str, nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Returns the nodes that lie on a path from a tensor to the last node."""
    reached, after = {start}, []
    for node in nodes:
        if not reached.isdisjoint(reads(node)):
            after.append(node)
            reached.update(filter(None, node.output))
    wanted, block = set(nodes[-1].output), []
    for node in reversed(after):
        if not wanted.isdisjoint(node.output):
            block.append(node)
            wanted.update(reads(node))
    return block[::-1]
