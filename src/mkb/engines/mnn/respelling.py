"""Spells parts of a graph in the ways that MNN's converter fuses, or keeps packed.

Each respelling grows a match from one node, and writes the nodes that replace the match.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import numpy.typing as npt
import onnx
from onnx import NodeProto, helper, numpy_helper

from mkb.graphs.matching import Constants, Graph, Match, Mismatch, attributes_of, other_input, require
from mkb.graphs.network import reads
from mkb.graphs.skeleton import inferred_types
from mkb.tasks.task import Shape
from mkb.tasks.untrusted import reads_onnx

_OPEN = -1  # The size of an axis that varies.


class Writer:
    """Collects the nodes that replace a match, and the constants that they need."""

    def __init__(self, graph: onnx.GraphProto, shapes: Mapping[str, Shape], prefix: str) -> None:
        self.nodes: list[NodeProto] = []
        self._graph, self._shapes, self._prefix = graph, shapes, prefix

    def shape(self, name: str) -> Shape:
        if (shape := self._shapes.get(name)) is None:
            raise Mismatch
        return shape

    def constant(self, values: npt.ArrayLike, dtype: npt.DTypeLike = np.float32) -> str:
        name = f"{self._prefix}/constant {len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: object) -> str:
        output = output or f"{self._prefix}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], None, None, None, None, **attributes))
        return output


Respellings = Mapping[str, Callable[[Match, Writer], None]]  # By the operator from which each one starts.


@reads_onnx
def respelled(serialized: bytes, respellings: Respellings) -> bytes:
    """Returns the model with every match replaced, or the same bytes if nothing matches."""
    model = onnx.load_from_string(serialized)
    return bytes(model.SerializeToString(deterministic=True)) if respell(model, respellings) else serialized


def respell(model: onnx.ModelProto, respellings: Respellings) -> bool:
    """Replaces every match in a model, and returns whether there was any."""
    graph = model.graph
    if not (cores := [node for node in graph.node if node.op_type in respellings and not node.domain]):
        return False
    shapes = {
        name: tuple(dim.dim_value if dim.HasField("dim_value") else _OPEN for dim in kind.shape.dim)
        for name, kind in inferred_types(model).items()
        if kind.HasField("shape")
    }
    shapes |= {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    around, replacements = Graph(graph.node, [value.name for value in graph.output], constants_of(graph)), {}
    for core in cores:
        match, writer = Match(around, core), Writer(graph, shapes, core.output[0])
        with suppress(Mismatch):
            respellings[core.op_type](match, writer)
            replacements[match.end] = writer.nodes
    replace_nodes(graph, replacements)
    return bool(replacements)


def constants_of(graph: onnx.GraphProto) -> Constants:
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    literals = (node for node in graph.node if node.op_type == "Constant")
    tensors |= {node.output[0]: each.t for node in literals for each in node.attribute if each.HasField("t")}
    return lambda name: numpy_helper.to_array(tensors[name]) if name in tensors else None


def replace_nodes(graph: onnx.GraphProto, replacements: Mapping[str, Sequence[NodeProto]]) -> None:
    """Replaces nodes, given by their first outputs, and removes the nodes that are then of no use."""
    if not replacements:
        return
    nodes = [new for node in graph.node for new in replacements.get(node.output[0], [node])]
    kept = list(_needed(nodes, {value.name for value in graph.output}))[::-1]
    del graph.node[:]
    graph.node.extend(kept)


def _needed(nodes: list[NodeProto], wanted: set[str]) -> Iterator[NodeProto]:
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(reads(node))
            yield node


def _hard_swish(match: Match, writer: Writer) -> None:
    given, x = attributes_of(match.core), match.core.input[0]
    require(math.isclose(given.get("alpha", 0.2), 1 / 6, rel_tol=1e-6) and given.get("beta", 0.5) == 0.5)
    require(other_input(match.extend("Mul"), match.core.output[0]) == x)
    writer.node("HardSwish", x, output=match.end)


def _mean_as_pooling(match: Match, writer: Writer) -> None:
    x = match.core.input[0]
    require(len(writer.shape(x)) == 4 and attributes_of(match.core).get("keepdims", 1) == 1)
    axes = match.constant(match.core, 1, attributes_of(match.core).get("axes"))
    require(sorted(axes % 4) == [2, 3])
    writer.node("GlobalAveragePool", x, output=match.end)


def _split_as_slices(match: Match, writer: Writer) -> None:
    """MNN unpacks a tensor to Split it, and slices it as it is."""
    x, axis, start = match.core.input[0], attributes_of(match.core).get("axis", 0), 0
    for part in match.core.output:
        require((size := writer.shape(part)[axis]) != _OPEN)
        end = start + size
        writer.node("Slice", x, *(writer.constant([each], np.int64) for each in (start, end, axis)), output=part)
        start = end


def _rms_norm_in_steps(match: Match, writer: Writer) -> None:
    """The converter does not know RMSNormalization, but fuses these steps into its own."""
    (x, gamma), given = match.core.input, attributes_of(match.core)
    require(given.get("axis", -1) == -1)
    squares = writer.node("Pow", x, writer.constant(2))
    mean = writer.node("ReduceMean", squares, writer.constant([-1], np.int64))
    root = writer.node("Sqrt", writer.node("Add", mean, writer.constant(given.get("epsilon", 1e-5))))
    writer.node("Mul", gamma, writer.node("Mul", x, writer.node("Reciprocal", root)), output=match.end)


def _gelu_in_steps(match: Match, writer: Writer) -> None:
    """The converter makes every Gelu node its tanh form, whatever the options say."""
    x = match.core.input[0]
    require(attributes_of(match.core).get("approximate", b"none") == b"none")
    erf = writer.node("Erf", writer.node("Div", x, writer.constant(math.sqrt(2))))
    twice = writer.node("Mul", x, writer.node("Add", erf, writer.constant(1)))
    writer.node("Mul", twice, writer.constant(0.5), output=match.end)


FOR_SPEED: Respellings = {
    "HardSigmoid": _hard_swish,
    "ReduceMean": _mean_as_pooling,
    "RMSNormalization": _rms_norm_in_steps,
    "Split": _split_as_slices,
}
FOR_EXACT_GELU: Respellings = {"Gelu": _gelu_in_steps}
