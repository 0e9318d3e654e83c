"""Analyses a model's structure: the order of its nodes, and which nodes have work to do at run time."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Literal

import onnx
from onnx import helper, inliner

from mkb.errors import MkbError
from mkb.tasks.cases import DATA_DEPENDENT, RANDOM
from mkb.tasks.task import OPSET

_STRUCTURAL = {
    *("shape", "axes", "axis", "starts", "ends", "steps", "pads", "repeats", "split", "K", "depth", "size", "sizes"),
    *("scales", "roi", "start", "limit", "delta", "frame_step", "frame_length", "dft_length", "output_shape"),
}


@dataclass(frozen=True)
class Network:
    nodes: Sequence[onnx.NodeProto]  # The nodes that the outputs need, in topological order.
    live: Mapping[int, onnx.NodeProto]  # The nodes left once constants and shapes are folded, by position.
    inputs: Sequence[onnx.ValueInfoProto]
    outputs: Sequence[str]
    initializers: Mapping[str, onnx.TensorProto]
    constants: frozenset[str]  # All the tensors that are known before run time.
    declared: Mapping[str, onnx.ValueInfoProto]
    opsets: Mapping[str, int]
    steered_by_data: bool = False  # Whether it has control flow, or a shape that the inputs' shapes do not settle.

    @property
    def opset(self) -> int:
        return self.opsets[""]

    @cached_property
    def used(self) -> frozenset[str]:
        return frozenset(name for node in self.nodes for name in reads(node))


def analyse(model: onnx.ModelProto, sampled: Collection[str] = ()) -> Network:
    """Returns a model's structure. A `sampled` input that decides a shape counts as a constant."""
    graph = (inliner.inline_local_functions(model) if model.functions else model).graph
    if graph.sparse_initializer:
        raise MkbError("bad_task", "it has sparse initializers; export it with dense ones")
    for node in graph.node:
        if node.domain == "ai.onnx":
            node.ClearField("domain")
        if node.op_type in RANDOM and all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(helper.make_attribute("seed", 1.0))  # So that every import sees the same values.
    initializers = {tensor.name: tensor for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in initializers]
    outputs = list(dict.fromkeys(value.name for value in graph.output))
    ordered = _ordered(graph.node, {*initializers, *(value.name for value in inputs)}, outputs)
    nodes = list(_needed(dict(enumerate(ordered)), outputs).values())
    opsets = {"": OPSET} | {
        "" if entry.domain == "ai.onnx" else entry.domain: entry.version for entry in model.opset_import
    }
    _drop_unread_outputs(nodes, outputs, opsets[""])
    declared = {value.name: value for value in (*graph.value_info, *graph.output)}

    structural = {name for node in nodes for name in structural_inputs(node, opsets[""])}
    constants, unsettled = _constants(nodes, opsets[""], {*initializers, *structural.intersection(sampled)})
    live = _needed({at: node for at, node in enumerate(nodes) if constants.isdisjoint(node.output)}, outputs)
    steered = bool(unsettled) or any(map(_branches, nodes))
    return Network(nodes, live, inputs, outputs, initializers, constants, declared, opsets, steered)


def formal_names(node: onnx.NodeProto, side: Literal["inputs", "outputs"], opset: int) -> list[str]:
    """Returns ONNX's names for a node's inputs or outputs. Variadic and unknown tensors are numbered."""
    known = not node.domain and onnx.defs.has(node.op_type, opset)
    formals = getattr(onnx.defs.get_schema(node.op_type, opset), side) if known else []
    fixed = [formal.name for formal in formals if formal.option.name != "Variadic"]
    count = len(node.input if side == "inputs" else node.output)
    return [*fixed, *(f"{side[:-1]}_{index}" for index in range(len(fixed), count))][:count]


def structural_inputs(node: onnx.NodeProto, opset: int) -> list[str]:
    """Returns the inputs whose values decide a shape or an axis."""
    if node.op_type == "Attention":  # Its K is no count, as TopK's is.
        return []
    formals = zip(node.input, formal_names(node, "inputs", opset), strict=True)
    return [name for name, formal in formals if name and (formal in _STRUCTURAL or node.op_type == "ConstantOfShape")]


def reads(node: onnx.NodeProto) -> list[str]:
    """Returns a node's inputs, and the tensors that its subgraphs take from outside."""
    captured = (name for attribute in node.attribute for name in _captured(attribute.g))
    return [name for name in dict.fromkeys((*node.input, *captured)) if name]


def _captured(graph: onnx.GraphProto) -> Iterator[str]:
    own = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
    own |= {name for node in graph.node for name in node.output}
    return (name for node in graph.node for name in reads(node) if name not in own)


def _ordered(nodes: Sequence[onnx.NodeProto], given: set[str], outputs: Iterable[str]) -> list[onnx.NodeProto]:
    written = [name for node in nodes for name in node.output if name]
    makers = {name: index for index, node in enumerate(nodes) for name in node.output}
    if len(given.union(written)) < len(given) + len(written):
        raise MkbError("bad_task", "two of its tensors have the same name; export it again")
    for name in (*(name for node in nodes for name in reads(node)), *outputs):
        if name not in makers and name not in given:
            raise MkbError("bad_task", f"nothing in it makes the tensor '{name}'; export it again")
    sources = {index: [makers[name] for name in reads(node) if name in makers] for index, node in enumerate(nodes)}
    if all(source < index for index in sources for source in sources[index]):
        return list(nodes)
    try:
        return [nodes[index] for index in TopologicalSorter(sources).static_order()]
    except CycleError:
        raise MkbError("bad_task", "its nodes form a cycle; export it again") from None


def _needed(nodes: Mapping[int, onnx.NodeProto], outputs: Iterable[str]) -> dict[int, onnx.NodeProto]:
    wanted, needed = set(outputs), {}
    for position, node in reversed(list(nodes.items())):
        if not wanted.isdisjoint(node.output):
            needed[position] = node
            wanted.update(reads(node))
    return dict(reversed(needed.items()))


def _drop_unread_outputs(nodes: Sequence[onnx.NodeProto], outputs: Iterable[str], opset: int) -> None:
    """Removes optional outputs that nothing reads, such as Dropout's mask.

    BatchNormalization's outputs are kept, since they tell whether it is training.
    """
    read = {*outputs, *(name for node in nodes for name in reads(node))}
    for node in nodes:
        if not node.domain and node.op_type != "BatchNormalization" and onnx.defs.has(node.op_type, opset):
            schema = onnx.defs.get_schema(node.op_type, opset)
            while schema.min_output < len(node.output) <= len(schema.outputs) and node.output[-1] not in read:
                node.output.pop()


def _branches(node: onnx.NodeProto) -> bool:
    return any(attribute.HasField("g") for attribute in node.attribute)


def _constants(nodes: Iterable[onnx.NodeProto], opset: int, constants: set[str]) -> tuple[frozenset[str], set[str]]:
    """Returns the tensors that are known before run time, and those whose shape can change with the data."""
    unsettled: set[str] = set()
    for node in nodes:
        measures = node.op_type in ("Shape", "Size") and not node.domain and unsettled.isdisjoint(node.input)
        if measures or (constants.issuperset(reads(node)) and node.op_type not in RANDOM):
            constants.update(filter(None, node.output))
        elif (
            _branches(node)
            or node.op_type in DATA_DEPENDENT
            or not unsettled.isdisjoint(node.input)
            or not constants.issuperset(structural_inputs(node, opset))
        ):
            unsettled.update(filter(None, node.output))
    return frozenset(constants), unsettled
