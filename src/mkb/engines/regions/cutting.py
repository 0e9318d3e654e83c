"""Cuts an ONNX model into its regions, and the rest with a custom node for each region."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import onnx
from onnx import NodeProto, ValueInfoProto, helper

from mkb.engines.engine import Region
from mkb.errors import MkbError
from mkb.graphs.network import analyse, reads
from mkb.tasks.elements import ELEMENT_TYPES
from mkb.tasks.task import Tensor


class Cutter:
    def __init__(self, content: bytes) -> None:
        self._model = onnx.load_from_string(content)
        self._network = analyse(self._model)
        self._makers = {name: node for node in self._network.nodes for name in node.output if name}
        self._inputs = {value.name: value for value in self._network.inputs}
        self.inputs, self.outputs = list(self._inputs), list(self._network.outputs)

    def is_whole(self, region: Region) -> bool:
        return set(region.reads) <= set(self.inputs) and set(region.writes) == set(self.outputs)

    def check(self, regions: Sequence[Region]) -> None:
        """Raises MkbError unless each region's outputs follow from its inputs, and no two regions have one output."""
        written: set[str] = set()
        for region in regions:
            for name in region.reads:
                if name not in self._makers and name not in self._inputs:
                    raise _no_part(region, f"the model has no input or result '{name}'")
            for name in region.writes:
                if name not in self._makers or name in region.reads or name in written:
                    raise _no_part(region, f"its output '{name}' is not the result of a node of its own")
                written.add(name)
            if not region.reads or not region.writes:
                raise _no_part(region, "it needs an output, and an input that is not a constant")
            if len({tensor.size == 0 for tensor in region.writes.values()}) > 1:
                raise _no_part(region, "an engine may skip a node that has an empty output, so leave that output out")
            nodes = _needed(self._makers, region.writes, region.reads)
            if missing := {name for node in nodes for name in reads(node) if name in self._inputs} - set(region.reads):
                raise _no_part(region, f"its outputs depend on '{min(missing)}' other than through its inputs")

    def part(self, region: Region) -> bytes:
        """Returns a region's own nodes as a model that takes any sizes."""
        inputs = [self._inputs.get(name) or _of_any_size(name, tensor) for name, tensor in region.reads.items()]
        outputs = [_of_any_size(name, tensor) for name, tensor in region.writes.items()]
        return self._with(_needed(self._makers, region.writes, region.reads), inputs, outputs)

    def rest(self, replaced: Sequence[tuple[Region, NodeProto]]) -> bytes:
        """Returns the model with a custom node in the place of each region."""
        makers, declared = dict(self._makers), []
        for region, node in replaced:
            makers |= dict.fromkeys(region.writes, node)
            declared += [_of_any_size(name, tensor) for name, tensor in region.writes.items()]
        inner = [value for value in declared if value.name not in self.outputs]
        return self._with(_needed(makers, self.outputs), self._network.inputs, self._model.graph.output, inner)

    def _with(
        self,
        nodes: Sequence[NodeProto],
        inputs: Iterable[ValueInfoProto],
        outputs: Iterable[ValueInfoProto],
        inner: Sequence[ValueInfoProto] = (),
    ) -> bytes:
        inputs, outputs = list(inputs), list(outputs)
        made = Counter([*(value.name for value in inputs), *(name for node in nodes for name in node.output if name)])
        if twice := [name for name, count in made.items() if count > 1]:
            raise MkbError(
                "bad_region", f"the node that makes '{twice[0]}' has outputs both in a region and outside it"
            )
        used = {name for node in nodes for name in reads(node)} | {value.name for value in outputs}
        weights = [tensor for name, tensor in self._network.initializers.items() if name in used]
        graph = helper.make_graph(nodes, self._model.graph.name, inputs, outputs, weights, value_info=inner)
        model = helper.make_model(
            graph, ir_version=max(self._model.ir_version, 4), opset_imports=self._model.opset_import
        )
        model.metadata_props.extend(self._model.metadata_props)
        return bytes(model.SerializeToString())


def _needed(makers: Mapping[str, NodeProto], outputs: Iterable[str], given: Collection[str] = ()) -> list[NodeProto]:
    """Returns the nodes that make the outputs from the given tensors, in an order in which they can run."""
    sources: dict[str, list[str]] = {}
    waiting = [name for name in outputs if name in makers]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = [each for each in reads(makers[name]) if each in makers and each not in given]
            waiting += sources[name]
    try:
        wanted = {id(makers[name]): makers[name] for name in TopologicalSorter(sources).static_order()}
    except CycleError:
        raise MkbError("bad_region", "a path leaves a region and comes back into it; split the region") from None
    return list(wanted.values())


def _of_any_size(name: str, tensor: Tensor) -> ValueInfoProto:
    return helper.make_tensor_value_info(
        name, ELEMENT_TYPES[tensor.element.in_graph].onnx_type, [None] * len(tensor.shape)
    )


def _no_part(region: Region, reason: str) -> MkbError:
    return MkbError("bad_region", f"a region for {region.kernel_name} is not a part of the model: {reason}")
