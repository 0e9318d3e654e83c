"""Follows a model's quantized layers through a trace, so that each layer's nodes can become one task."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from onnx import numpy_helper

from mkb.errors import MkbError
from mkb.graphs.feeds import AnyArray
from mkb.graphs.isolation import contained
from mkb.graphs.network import Network, reads
from mkb.graphs.quantized import QuantizedLayer, find_layers
from mkb.graphs.single import run_nodes
from mkb.graphs.trace import Traced


class Layers:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._makers = {name: node for node in network.nodes for name in node.output}
        self._by_output = defaultdict(list)  # Layers may share the node that reads their input.
        for layer in find_layers(network.nodes, network.outputs, self._constant):
            for node in layer.nodes:
                self._by_output[node.output[0]].append(layer)

    def __bool__(self) -> bool:
        return bool(self._by_output)

    def covers(self, step: Traced) -> bool:
        """Returns whether a step's node is part of a layer, and had the inputs to run."""
        return step.node.output[0] in self._by_output and step.inputs.keys() >= set(reads(step.node))

    def entered_by(self, step: Traced) -> Iterator[tuple[QuantizedLayer, AnyArray]]:
        """Yields each layer whose input the step reads, with that input's values."""
        for layer in self._by_output[step.node.output[0]]:
            if layer.input in step.inputs:
                yield layer, step.inputs[layer.input]

    def _constant(self, name: str) -> AnyArray | None:
        network = self._network
        if name in network.initializers:
            return numpy_helper.to_array(network.initializers[name])
        if name in network.constants and (node := self._makers.get(name)):
            known = {source: self._constant(source) for source in reads(node)}
            if all(value is not None for value in known.values()):
                with suppress(MkbError):
                    value: AnyArray = contained(partial(run_nodes, [node], [name], network.opsets, known))[name]
                    return value
        return None
