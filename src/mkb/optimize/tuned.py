"""Puts kernels into a model as custom nodes, and makes the files that an app ships."""

from collections.abc import Mapping, Sequence

import onnx
from onnx import NodeProto, TensorProto, helper

from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import find_toolchain
from mkb.errors import MkbError
from mkb.export.folder import Shipped, export_files
from mkb.mnn.convert import Conversion, convert_model
from mkb.mnn.custom import custom_node
from mkb.mnn.rewrite import for_converter
from mkb.optimize.model import Model
from mkb.optimize.spots import Site
from mkb.optimize.tuning import Winner
from mkb.targets.device import Device
from mkb.tasks.importing.network import analyse
from mkb.tasks.task import Task

MODEL, EXPORT = "model.mnn", "export"


class Workshop:
    """Models are converted on this machine, wherever they are run."""

    def __init__(self, *, allow_unsandboxed: bool) -> None:
        self._sandbox = build_sandbox(find_toolchain())
        if not allow_unsandboxed:
            self._sandbox.require()

    def stock(self, model: Model) -> bytes:
        return (
            _whole(model, convert_model(model.content, self._sandbox, keep=False)) if model.is_onnx else model.content
        )

    def tuned(self, model: Model, winners: Sequence[Winner], *, fallbacks: bool = False) -> Conversion:
        """With `fallbacks`, each custom node also carries MNN's own operators, which only an app has a use for."""
        proto = onnx.load_from_string(model.content)
        graph, sites = proto.graph, [(winner, site) for winner in winners for site in winner.sites]
        graph.initializer.extend(TensorProto.FromString(data) for _, site in sites for data in site.constants)
        weights = {tensor.name: tensor for tensor in graph.initializer}
        made = (
            _node(winner, site, self._fallback(winner.task, site, weights) if fallbacks else None)
            for winner, site in sites
        )
        by_output = {name: node for node in made for name in node.output}
        for node in graph.node:
            if replacement := by_output.get(next(filter(None, node.output), "")):
                node.CopyFrom(replacement)
        _drop_unused(proto)
        return convert_model(proto.SerializeToString(), self._sandbox, custom_nodes=True, keep=False)

    def files(self, model: Model, winners: Sequence[Winner], device: Device) -> dict[str, bytes]:
        """A kernel that serves several spots is shipped once, with its evaluation at the first."""
        shipped = {
            winner.kernel_name: Shipped(winner.kernel_name, winner.kernel, winner.evaluation, device)
            for winner in reversed(winners)
        }
        export = {f"{EXPORT}/{path}": data for path, data in export_files(list(shipped.values()), {}).items()}
        return {MODEL: _whole(model, self.tuned(model, winners, fallbacks=True)), **export}

    def _fallback(self, task: Task, site: Site, weights: Mapping[str, TensorProto]) -> bytes | None:
        """The task has the weights of its first site, and each site needs its own."""
        alone = onnx.load_from_string(task.onnx)
        for tensor in alone.graph.initializer:
            name = tensor.name
            tensor.CopyFrom(weights[site.tensors[name]])
            tensor.name = name
        return convert_model(for_converter(alone.SerializeToString()), self._sandbox, keep=False).model


def _node(winner: Winner, site: Site, fallback: bytes | None) -> NodeProto:
    case = winner.task.case
    inputs, outputs = list(filter(None, case.inputs)), case.results
    return custom_node(
        case,
        winner.task.operator,
        kernel=winner.kernel_name,
        inputs=[site.tensors[tensor.name] for tensor in inputs],
        outputs=[site.tensors[tensor.name] for tensor in outputs],
        shapes=[site.shapes.get(site.tensors[tensor.name], tensor.shape) for tensor in (*inputs, *outputs)],
        stock=fallback,
    )


def _drop_unused(model: onnx.ModelProto) -> None:
    """The nodes and weights that only the replaced nodes read."""
    network, graph = analyse(model), model.graph
    needed = {*network.used, *network.outputs}
    weights = [tensor for name, tensor in network.initializers.items() if name in needed]
    graph.CopyFrom(helper.make_graph(network.nodes, graph.name, graph.input, graph.output, weights))


def _whole(model: Model, conversion: Conversion) -> bytes:
    if not conversion.model:
        reason = str(conversion.problem).partition(": ")[2]
        raise MkbError("mnn_cannot_run", f"MNN cannot convert {model.name}: {reason}")
    return conversion.model
