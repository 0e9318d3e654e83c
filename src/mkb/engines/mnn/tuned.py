"""Puts kernels into a whole model, as custom nodes."""

from collections.abc import Mapping, Sequence

import onnx
from onnx import NodeProto, TensorProto, helper

from mkb.engines.engine import Conversion, Judged, Site
from mkb.engines.mnn.convert import convert_model
from mkb.engines.mnn.custom import custom_node
from mkb.engines.mnn.rewrite import for_converter
from mkb.graphs.network import analyse
from mkb.system.sandbox import Sandbox
from mkb.tasks.task import Task


def with_kernels(model: bytes, kernels: Sequence[Judged], sandbox: Sandbox, *, fallbacks: bool) -> Conversion:
    """Converts an ONNX model. With `fallbacks`, each custom node also carries MNN's own operators."""
    proto = onnx.load_from_string(model)
    graph, sites = proto.graph, [(judged, site) for judged in kernels for site in judged.sites]
    graph.initializer.extend(TensorProto.FromString(data) for _, site in sites for data in site.constants)
    weights = {tensor.name: tensor for tensor in graph.initializer}
    made = (
        _node(judged, site, _fallback(judged.task, site, weights, sandbox) if fallbacks else None)
        for judged, site in sites
    )
    by_output = {name: node for node in made for name in node.output}
    for node in graph.node:
        if replacement := by_output.get(next(filter(None, node.output), "")):
            node.CopyFrom(replacement)
    _drop_unused(proto)
    return convert_model(proto.SerializeToString(), sandbox, custom_nodes=True, keep=False)


def _fallback(task: Task, site: Site, weights: Mapping[str, TensorProto], sandbox: Sandbox) -> bytes | None:
    """Converts the task with this site's weights, since the task itself has the weights of its first site."""
    alone = onnx.load_from_string(task.onnx)
    for tensor in alone.graph.initializer:
        name = tensor.name
        tensor.CopyFrom(weights[site.tensors[name]])
        tensor.name = name
    return convert_model(for_converter(alone.SerializeToString()), sandbox, keep=False).model


def _node(judged: Judged, site: Site, fallback: bytes | None) -> NodeProto:
    case = judged.task.case
    inputs, outputs = list(filter(None, case.inputs)), case.results
    return custom_node(
        case,
        judged.task.operator,
        kernel=judged.kernel_name,
        inputs=[site.tensors[tensor.name] for tensor in inputs],
        outputs=[site.tensors[tensor.name] for tensor in outputs],
        shapes=[site.shapes.get(site.tensors[tensor.name], tensor.shape) for tensor in (*inputs, *outputs)],
        stock=fallback,
    )


def _drop_unused(model: onnx.ModelProto) -> None:
    """Removes the nodes and weights that only the replaced nodes read."""
    network, graph = analyse(model), model.graph
    needed = {*network.used, *network.outputs}
    weights = [tensor for name, tensor in network.initializers.items() if name in needed]
    graph.CopyFrom(helper.make_graph(network.nodes, graph.name, graph.input, graph.output, weights))
