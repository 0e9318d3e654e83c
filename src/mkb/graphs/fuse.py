"""Makes one task of a whole graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import onnx
from onnx import numpy_helper

from mkb.errors import MkbError
from mkb.graphs.feeds import AnyArray, Feed, Given, settle
from mkb.graphs.network import Network, analyse, structural_inputs
from mkb.graphs.notes import Notes
from mkb.graphs.quantized import QUANTIZING, only_layer
from mkb.graphs.ranges import Seen, first_reader
from mkb.graphs.single import is_current, is_spelled_out, operations_of
from mkb.graphs.trace import describe, trace
from mkb.tasks import catalog
from mkb.tasks.cases import Values, check_node, dtype_of, make_case
from mkb.tasks.inputs import sample
from mkb.tasks.operations import check_operations
from mkb.tasks.task import MAX_NODES, Case, Task, Tensor, operator_name


def fuse(model: onnx.ModelProto, given: Given, task_id: str) -> Task:
    network, notes = analyse(model, given.samples), Notes.read(model)
    _check_fusable(network)
    feeds, sizes = settle(network, given)
    shapes = {feed.name: feed.shape for feed in feeds}
    inputs, values = [], {}
    for feed in feeds:
        if feed.name not in network.constants and (domain := first_reader(network, feed.name, shapes)):
            tensor = Tensor(name=feed.name, dtype=dtype_of(feed.name, feed.onnx_type), shape=feed.shape)
            inputs.append(tensor)
            if feed.sample is not None:
                values[tensor.name] = Seen.of(feed.sample).values(tensor, domain)
            elif noted := notes.values_of(tensor):
                values[tensor.name] = noted
            else:  # One operator's edge values can be outside the next operator's domain.
                values[tensor.name] = domain.values(tensor)[: 1 if len(network.live) > 1 else None]

    if _is_ready(network, keep_quantized=bool(notes.id or only_layer(model))):
        nodes = list(network.nodes)
        constants = [tensor for name, tensor in network.initializers.items() if name in network.used]
    else:
        arrays = {tensor.name: sample(tensor, values[tensor.name][0], 0).astype(tensor.dtype) for tensor in inputs}
        feeds = [replace(feed, sample=arrays.get(feed.name, feed.sample)) for feed in feeds]
        nodes, constants = _folded(network, feeds, sizes)
    case = plain_case(nodes, inputs, constants, network.outputs, values)
    return make_task(task_id, nodes, case, notes.about, notes.category)


def plain_case(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[Tensor],
    constants: Sequence[onnx.TensorProto],
    outputs: Sequence[str],
    values: Mapping[str, Values],
) -> Case:
    """Returns a Case without the nodes' names and doc strings, which would make the hashes of equal tasks differ."""
    plain = [
        onnx.NodeProto(op_type=node.op_type, input=node.input, output=node.output, attribute=node.attribute)
        for node in nodes
    ]
    return make_case(plain, inputs, constants, outputs, lambda tensor: values[tensor.name])


def make_task(task_id: str, nodes: Sequence[onnx.NodeProto], case: Case, about: str, category: str | None) -> Task:
    operator = operator_name([node.op_type for node in nodes])
    category = category or catalog.category_of(operator)
    return Task(id=task_id, operator=operator, category=category, about=about, case=case)


def _check_fusable(network: Network) -> None:
    if len(network.live) > MAX_NODES:
        raise MkbError(
            "bad_task",
            f"it has {len(network.live)} nodes, and one task may have {MAX_NODES}; "
            "`mkb tasks import` makes a task of each",
        )
    for node in network.live.values():
        if not is_spelled_out(node, network.opset):
            check_node(node)
    computed = {name for node in network.live.values() for name in node.output}
    if idle := [name for name in network.outputs if name not in computed]:
        raise MkbError(
            "bad_task", f"output '{idle[0]}' is a constant or an input, which leaves a kernel nothing to do; remove it"
        )


def _is_ready(network: Network, *, keep_quantized: bool) -> bool:
    """Returns whether the network has nothing to fold or to convert, as in the files that we write.

    With `keep_quantized`, dequantizing the weights is the kernel's work, and is not to be folded.
    """
    if keep_quantized and any(node.op_type in QUANTIZING for node in network.nodes):
        return not any(node.domain for node in network.nodes)
    return len(network.live) == len(network.nodes) and all(
        is_current(node, network.opset) and network.initializers.keys() >= set(structural_inputs(node, network.opset))
        for node in network.nodes
    )


def _folded(
    network: Network, feeds: Sequence[Feed], sizes: Mapping[str, int]
) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    nodes: list[onnx.NodeProto] = []
    arrays: dict[str, AnyArray] = {}
    count = 0
    for step in trace(network, feeds, sizes):
        if isinstance(step.piece, MkbError):
            raise MkbError("bad_task", f"{describe(step.node)}: {step.piece}")
        count += operations_of(step.piece, step.inputs)
        check_operations(count)  # Checked at every step, since the trace runs each node.
        nodes += step.piece.nodes
        arrays |= {name: value for name, value in step.inputs.items() if name in network.constants}
        arrays |= step.piece.constants
    # The model's own initializers come first, in its order.
    used = {name for node in nodes for name in node.input}
    names = [name for name in dict.fromkeys([*network.initializers, *arrays]) if name in used]
    return nodes, [numpy_helper.from_array(arrays[name], name) for name in names]
