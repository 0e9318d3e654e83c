"""Matches a pattern of nodes, by growing it from one node through that node's neighbours."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, helper

from mkb.graphs.feeds import AnyArray
from mkb.graphs.network import reads

# Returns a tensor's value, or None if it has none before run time.
Constants = Callable[[str], AnyArray | None]


class Mismatch(Exception):
    """The nodes are not the pattern that they were tried as."""


class Graph:
    def __init__(self, nodes: Sequence[NodeProto], outputs: Collection[str], constants: Constants) -> None:
        self.nodes, self.outputs, self.constants = list(nodes), outputs, constants
        self.makers = {name: at for at, node in enumerate(nodes) for name in node.output if name}
        self.readers = defaultdict(list)
        for at, node in enumerate(nodes):
            for name in reads(node):
                self.readers[name].append(at)


class Match:
    """The nodes matched so far. A step that finds something other than it asks for raises Mismatch."""

    def __init__(self, graph: Graph, core: NodeProto) -> None:
        self.core, self.end, self.value = core, str(core.output[0]), graph.constants
        self._graph, self._taken = graph, {graph.makers[self.end]}

    @property
    def nodes(self) -> tuple[NodeProto, ...]:
        return tuple(self._graph.nodes[at] for at in sorted(self._taken))

    def copy(self) -> "Match":
        """Returns a match on which to try a step."""
        other = copy.copy(self)
        other._taken = set(self._taken)
        return other

    def is_made_by(self, name: str, operator: str) -> bool:
        return name in self._graph.makers and self._is(self._graph.makers[name], operator)

    def maker(self, name: str, operator: str) -> NodeProto:
        """Takes the node that makes a tensor. Other nodes may read that tensor too."""
        require(self.is_made_by(name, operator))
        self._taken.add(self._graph.makers[name])
        return self._graph.nodes[self._graph.makers[name]]

    def next(self, *operators: str) -> NodeProto | None:
        """Returns the node that reads the match's end, if it is the only reader and one of the operators."""
        readers = self._graph.readers[self.end]
        alone = len(readers) == 1 and self.end not in self._graph.outputs
        return self._graph.nodes[readers[0]] if alone and self._is(readers[0], *operators) else None

    def extend(self, *operators: str) -> NodeProto:
        """Takes the next node, whose output becomes the match's end."""
        if not (node := self.next(*operators)):
            raise Mismatch
        self.end = node.output[0]
        self._taken.add(self._graph.makers[self.end])
        return node

    def constant(self, node: NodeProto, index: int, default: Any = None) -> AnyArray:
        """Returns the value of a node's input, or `default` if the input is omitted."""
        value = self.value(name) if (name := input_of(node, index)) else default
        require(value is not None)
        return np.asarray(value)

    def scalar(self, node: NodeProto, index: int, default: float | None = None) -> float:
        value = self.constant(node, index, default)
        require(value.size == 1)
        return float(value.reshape(()))

    def _is(self, at: int, *operators: str) -> bool:
        return self._graph.nodes[at].op_type in operators and not self._graph.nodes[at].domain


def require(condition: bool) -> None:
    if not condition:
        raise Mismatch


def input_of(node: NodeProto, index: int) -> str:
    return "".join(node.input[index : index + 1])


def other_input(node: NodeProto, known: str) -> str:
    require(known in node.input)
    return str(node.input[node.input[0] == known])


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
