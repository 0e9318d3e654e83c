"""Finds which nodes of the ONNX graph each of the engine's operators stands for.

The converter fuses some nodes and splits others, but a tensor that it keeps also keeps its name.
"""

import re
from collections import defaultdict
from collections.abc import Collection

from mkb.engines.engine import Outline
from mkb.graphs.network import Network, reads

# What MNN's converter, and then the session, add to a name when they make several operators of one.
_SUFFIX = re.compile(r"(__matmul_converted|_raster_\d+)+$")
_DROPPED = ("Dropout", "Identity")  # The converter removes these nodes, so a missing output does not mean a fusion.
_RECURRENT = ("GRU", "LSTM", "RNN")  # For a single step, the converter spells these out, and loses their names.


def clusters_of(network: Network, outline: Outline) -> dict[str, str]:
    """Returns the cluster of each tensor that is computed at run time: the nodes that the engine computes as one.

    A cluster goes by the first output of its last node.
    """
    kept = {*network.outputs, *(name for op in outline.ops for name in op.outputs)}
    readers: dict[str, set[str]] = defaultdict(set)
    clusters: dict[str, str] = {}
    for node in reversed(list(network.live.values())):
        outputs = list(filter(None, node.output))
        later = {cluster for name in outputs for cluster in readers[name]}
        fused = len(later) == 1 and kept.isdisjoint(outputs) and node.op_type not in _DROPPED
        cluster = later.pop() if fused else outputs[0]
        clusters |= dict.fromkeys(outputs, cluster)
        for name in reads(node):
            readers[name].add(cluster)
    return clusters


class Owners:
    """Finds the tensor, among `known`, that an operator of a session works towards."""

    def __init__(self, outline: Outline, known: Collection[str], network: Network) -> None:
        self._known = known
        self._by_op: dict[str, str] = {}
        by_first_reader: dict[str, str] = {}
        states = {name for node in network.live.values() if node.op_type in _RECURRENT for name in node.output if name}
        states -= {name for op in outline.ops for name in op.outputs}
        behind = {node.output[0]: name for node in network.live.values() for name in node.input if name in states}
        for op in reversed(outline.ops):
            own = (name for name in (stem(op.name), *op.outputs) if name in known)
            downstream = (by_first_reader[name] for name in op.outputs if name in by_first_reader)
            if owner := next(own, None) or next(downstream, None):
                self._by_op[op.name] = owner
                by_first_reader |= dict.fromkeys(op.inputs, behind.get(owner, owner))

    def of(self, operator: str) -> str | None:
        name = stem(operator)
        return name if name in self._known else self._by_op.get(operator) or self._by_op.get(name)


def stem(operator: str) -> str:
    return _SUFFIX.sub("", operator)
