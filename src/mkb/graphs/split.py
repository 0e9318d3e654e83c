"""Makes a task of each distinct node of a model."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import onnx
from onnx import helper, numpy_helper

from mkb.errors import MkbError
from mkb.frozen import Frozen, digest
from mkb.graphs.feeds import AnyArray, Given, settle
from mkb.graphs.fuse import make_task, plain_case
from mkb.graphs.isolation import contained
from mkb.graphs.layers import Layers
from mkb.graphs.network import Network, analyse, formal_names, structural_inputs
from mkb.graphs.quantized import QuantizedLayer
from mkb.graphs.ranges import Seen
from mkb.graphs.single import Piece
from mkb.graphs.spelling import INPUT, OUTPUT, standard_form
from mkb.graphs.trace import Traced, label, trace
from mkb.tasks.cases import dtype_of
from mkb.tasks.fixed_output import check_varies
from mkb.tasks.task import OPSET, Task, Tensor
from mkb.tasks.values import Domain

_OF_LAYERS = (
    "Each quantized convolution or product is one task. The other nodes are tasks on floats, as ONNX runs them."
)


class NodePlace(Frozen):
    """A node of the model. Its name can be missing or shared, so only its outputs identify it."""

    name: str
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    @classmethod
    def of(cls, node: onnx.NodeProto) -> "NodePlace":
        return cls(name=label(node), operator=node.op_type, inputs=tuple(node.input), outputs=tuple(node.output))


class Found(Frozen):
    """A task, and the nodes that it stands for. The task has the first node's weights, and all the nodes' ranges."""

    task: Task
    places: tuple[NodePlace, ...]
    count: int


class Skipped(Frozen):
    place: NodePlace
    reason: str


class Imported(Frozen):
    found: tuple[Found, ...]
    skipped: tuple[Skipped, ...] = ()
    folded: int  # How many nodes have no work at run time.
    advice: tuple[str, ...] = ()


@dataclass(eq=False)
class NodeGroup:
    """Nodes that one kernel would serve. Their tensors have ONNX's names for them, such as X and W."""

    nodes: list[onnx.NodeProto]
    inputs: list[Tensor]
    constants: dict[str, AnyArray]
    outputs: list[str]
    seen: dict[str, Seen] = field(default_factory=dict)
    places: list[NodePlace] = field(default_factory=list)
    around: list[NodePlace] = field(default_factory=list)  # The other nodes of quantized layers.

    def see(self, name: str, values: AnyArray) -> None:
        self.seen[name] = self.seen[name] | Seen.of(values) if name in self.seen else Seen.of(values)


class NodeGroups:
    """The nodes of a model, sorted into groups as a trace reaches them."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._groups: dict[Hashable, NodeGroup] = {}

    def __iter__(self) -> Iterator[NodeGroup]:
        return iter(self._groups.values())

    def add(self, step: Traced, piece: Piece) -> tuple[NodeGroup, dict[str, str]]:
        """Adds a node to its group.

        Returns the group, and the name that each of the node's tensors has in the group.
        """
        names = _formal_names(self._network, step.node, piece)
        alike = _group(self._network, step, piece, names)
        group = self._groups.setdefault(_identity(alike), alike)
        group.places.append(NodePlace.of(step.node))
        for name in step.inputs.keys() - self._network.constants:
            group.see(names[name], step.inputs[name])
        return group, names

    def add_layer(self, layer: QuantizedLayer, values: AnyArray) -> None:
        """Adds a quantized layer, whose input had these values. Layers that differ only in constants are alike."""
        piece = standard_form(layer, values.dtype)
        dtype = dtype_of(layer.input, helper.np_dtype_to_tensor_dtype(values.dtype))
        source = Tensor(name=INPUT, dtype=dtype, shape=values.shape)
        alike = NodeGroup(list(piece.nodes), [source], dict(piece.constants), [OUTPUT])
        # A kernel can leave out work where the weights' zero points are 0.
        group = self._groups.setdefault((_identity(alike, any_values=True), layer.weights.zeros.any()), alike)
        group.places.append(NodePlace.of(layer.core))
        others = (node for node in layer.nodes if node.output != layer.core.output)
        group.around += (NodePlace.of(node) for node in others if self._network.constants.isdisjoint(node.output))
        group.see(INPUT, values)


def split(model: onnx.ModelProto, given: Given, source: str) -> Imported:
    """Returns a task for each distinct node of a model. `source` names the model in each task's description."""
    network = analyse(model, given.samples)
    groups, layers, skipped = NodeGroups(network), Layers(network), []
    for step in trace(network, *settle(network, given)):
        try:
            if layers.covers(step):
                for layer, values in layers.entered_by(step):
                    groups.add_layer(layer, values)
            elif isinstance(step.piece, MkbError):
                raise step.piece
            else:
                groups.add(step, step.piece)
        except MkbError as error:
            skipped.append(Skipped(place=NodePlace.of(step.node), reason=error.message))

    found = []
    for group in groups:
        places = tuple(dict.fromkeys([*group.places, *group.around]))
        try:
            found.append(Found(task=task_of(group, source), places=places, count=len(group.places)))
        except MkbError as error:
            skipped += [Skipped(place=place, reason=error.message) for place in places]
    folded, advice = len(network.nodes) - len(network.live), (_OF_LAYERS,) if layers else ()
    return Imported(found=tuple(found), skipped=tuple(skipped), folded=folded, advice=advice)


def task_of(group: NodeGroup, source: str) -> Task:
    return contained(partial(_task, group, source))


def _formal_names(network: Network, node: onnx.NodeProto, piece: Piece) -> dict[str, str]:
    pairs: list[tuple[str, str]] = []
    for each, opset in ((node, network.opset), *((made, OPSET) for made in piece.nodes)):
        pairs += zip(each.input, formal_names(each, "inputs", opset), strict=True)
        pairs += zip(each.output, formal_names(each, "outputs", opset), strict=True)
    names = {"": ""}
    for name, formal in pairs:
        names.setdefault(name, f"{formal}_{len(names)}" if formal in names.values() else formal)
    return names


def _group(network: Network, step: Traced, piece: Piece, names: Mapping[str, str]) -> NodeGroup:
    nodes = [
        onnx.NodeProto(
            op_type=node.op_type,
            input=_renamed(node.input, names),
            output=_renamed(node.output, names),
            attribute=sorted(node.attribute, key=lambda attribute: attribute.name),
        )
        for node in piece.nodes
    ]
    group = NodeGroup(nodes, [], {}, [names[name] for name in step.node.output if name])
    for name, value in {**step.inputs, **piece.constants}.items():
        if not any(name in node.input for node in piece.nodes):
            continue
        if name in network.constants or name in piece.constants:
            group.constants[names[name]] = value
        else:
            dtype = dtype_of(name, helper.np_dtype_to_tensor_dtype(value.dtype))
            group.inputs.append(Tensor(name=names[name], dtype=dtype, shape=value.shape))
    return group


def _renamed(old: Iterable[str], names: Mapping[str, str]) -> list[str]:
    new = [names[name] for name in old]
    while new and not new[-1]:
        new.pop()
    return new


def _identity(group: NodeGroup, *, any_values: bool = False) -> Hashable:
    """Returns a key that is equal for nodes that differ only in the values of their weights.

    A kernel can depend on an exponent or an axis, so the values of such constants are part of the key, unless
    `any_values` will do.
    """
    structural = {name for node in group.nodes for name in structural_inputs(node, OPSET)}
    constants = (
        (
            name,
            value.dtype,
            value.shape,
            not any_values and (value.dtype.kind != "f" or value.size == 1 or name in structural) and value.tobytes(),
        )
        for name, value in group.constants.items()
    )
    return (*(node.SerializeToString(deterministic=True) for node in group.nodes), *group.inputs, *constants)


def _task(group: NodeGroup, source: str) -> Task:
    shapes = {tensor.name: tensor.shape for tensor in group.inputs}
    shapes |= {name: value.shape for name, value in group.constants.items()}
    values = {}
    for tensor in group.inputs:
        reader = next(node for node in group.nodes if tensor.name in node.input)
        values[tensor.name] = group.seen[tensor.name].values(tensor, Domain(reader, shapes))
    constants = [numpy_helper.from_array(value, name) for name, value in group.constants.items()]
    case = plain_case(group.nodes, group.inputs, constants, group.outputs, values)
    check_varies(case)

    first, others = group.places[0], len(group.places) - 1
    about = f"Node '{first.name[:200]}' of {source}" + (f", and {others} more like it." if others else ".")
    task = make_task("task", group.nodes, case, about, None)
    # The id comes from the content, so that importing again, or importing another model into the same folder, replaces
    # nothing.
    shape = "x".join(map(str, group.inputs[0].shape))[:40] or "scalar"
    return task.model_copy(update={"id": f"{first.operator.lower()}_{shape}_{digest(task.hash, about)[:6]}"})
