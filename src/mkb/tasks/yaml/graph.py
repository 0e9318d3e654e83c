"""Builds the tasks of a task file that describes a graph of several nodes."""

import math
from collections.abc import Iterator, Mapping, Sequence

from onnx import NodeProto, helper

from mkb.errors import MkbError, did_you_mean
from mkb.tasks.cases import Values, initializer, make_case
from mkb.tasks.elements import Array
from mkb.tasks.inputs import keys, sample
from mkb.tasks.task import MAX_INPUT_BYTES, Case, Distribution, Task, Tensor, check_size, operator_name, opset_for
from mkb.tasks.values import Domain, checked
from mkb.tasks.yaml.document import Where, YamlFile
from mkb.tasks.yaml.nodes import attribute_text, extent, literal_entry, read_nodes
from mkb.tasks.yaml.quantizer import Quantizer
from mkb.tasks.yaml.signature import Signature
from mkb.tasks.yaml.stated import stated_data, stated_tensor
from mkb.tasks.yaml.task_file import GraphEntry, GraphInputEntry, GraphVariantEntry, InputEntry

# The entries that describe a case, each with its place in the file. A later entry overrides an earlier one.
_Layers = Sequence[tuple[Where, GraphVariantEntry]]


class GraphBuilder:
    def __init__(self, source: YamlFile, entry: GraphEntry) -> None:
        self._source, self._entry = source, entry
        self._nodes = read_nodes(source, entry.nodes)
        self._opset = opset_for(name for node in self._nodes for name in (node.operator, *node.attributes))
        self._read = {name for node in self._nodes for name in node.inputs if name}
        self._outputs = self._checked_outputs()

    def task(self, index: int) -> Task:
        entry = self._entry.tasks[index]
        layers: _Layers = [((), self._entry), (("tasks", index), entry)]
        return Task(
            id=entry.id,
            operator=operator_name([node.op_type for node in self._onnx_nodes(self._sizes(layers))]),
            category=self._entry.category or "others",
            about=entry.about.strip(),
            case=self._case(entry.id, layers),
            other_cases=tuple(
                self._case(entry.id, [*layers, (("tasks", index, "other_shapes", number), variant)])
                for number, variant in enumerate(entry.other_shapes)
            ),
        )

    def _case(self, task_id: str, layers: _Layers) -> Case:
        entries: dict[str, GraphInputEntry] = {}
        places: dict[str, Where] = {}
        for where, layer in layers:
            for name, entry in layer.inputs.items():
                entries[name], places[name] = entry.over(entries.get(name)), (*where, "inputs", name)
        self._check_names(places)
        sizes = self._sizes(layers)
        for index, node in enumerate(self._nodes):
            for name, literal in node.literals.items():
                with self._source.at(("nodes", index)):
                    entries[name], places[name] = literal_entry(literal, sizes), ("nodes", index)
        nodes, tensors = list(self._onnx_nodes(sizes)), {}
        for name, entry in entries.items():
            with self._source.at(places[name]):
                tensors[name] = stated_tensor(name, entry.dtype or "float32", _plain(entry, sizes))
                check_size("inputs", (tensor.shape for tensor in tensors.values()), MAX_INPUT_BYTES)

        values: dict[str, Values] = {}
        constants: dict[str, Array] = {}
        origins: dict[str, tuple[Distribution, int]] = {}
        quantizer = Quantizer(nodes, tensors, values, constants)
        for name, entry in _in_order(entries, nodes):
            tensor, key = tensors[name], keys(task_id, name, 1)[0]
            with self._source.at(places[name]):
                if entry.calibrated:
                    constants |= quantizer.calibrated(name, positive=entry.calibrated == "positive")
                elif entry.product_of:
                    constants[name] = quantizer.product(tensor, entry.product_of)
                elif entry.weights and tensor.is_float:
                    origins[name] = _weight_values(tensor, entry, nodes), key
                    constants[name] = sample(tensor, *origins[name])
                elif entry.weights:
                    constants[name] = quantizer.weights(tensor, key)
                elif entry.data is not None:
                    constants[name] = stated_data(tensor, entry.data)
                elif entry.constant:
                    origins[name] = _values(tensor, _plain(entry, sizes), nodes, tensors)[0], key
                    constants[name] = sample(tensor, *origins[name])
                else:
                    values[name] = _values(tensor, _plain(entry, sizes), nodes, tensors)
        with self._source.at(layers[-1][0]):
            return make_case(
                nodes,
                [tensor for name, tensor in tensors.items() if name not in constants],
                [initializer(tensor, constants[name]) for name, tensor in tensors.items() if name in constants],
                self._outputs,
                lambda tensor: values[tensor.name],
                origins,
            )

    def _checked_outputs(self) -> list[str]:
        written = [name for node in self._nodes for name in node.outputs if name]
        unread = [name for name in written if name not in self._read]
        outputs = list(dict.fromkeys(self._entry.outputs or unread))
        if unknown := [name for name in outputs if name not in written]:
            hint = did_you_mean(unknown[0], written) or "; name a node's output"
            raise self._source.error(("outputs",), f"no node gives '{unknown[0]}'{hint}")
        if unused := [name for name in unread if name not in outputs]:
            raise self._source.error(("outputs",), f"no node reads '{unused[0]}'; list it here, or remove its node")
        return outputs

    def _sizes(self, layers: _Layers) -> dict[str, int]:
        """Returns a case's sizes. Another shape may only change sizes, since a misspelt name would change nothing."""
        sizes: dict[str, int] = {}
        for where, layer in layers:
            if "other_shapes" in where and (new := sorted(layer.sizes.keys() - sizes.keys())):
                hint = did_you_mean(new[0], sizes) or f"; it has {', '.join(sizes) or 'none'}"
                raise self._source.error(where, f"the task has no size '{new[0]}'{hint}")
            sizes |= layer.sizes
        return sizes

    def _onnx_nodes(self, sizes: Mapping[str, int]) -> Iterator[NodeProto]:
        for index, written in enumerate(self._nodes):
            with self._source.at(("nodes", index)):
                signature = Signature(written.operator, self._opset)
                given = (
                    signature.attribute(name, attribute_text(value, sizes))
                    for name, value in written.attributes.items()
                )
                node = helper.make_node(signature.name, written.inputs, written.outputs)
                node.attribute.extend(sorted(given, key=lambda attribute: attribute.name))
                signature.check_required(attribute.name for attribute in node.attribute)
                signature.check_counts(len(written.inputs), len(written.outputs))
            yield node

    def _check_names(self, inputs: Mapping[str, Where]) -> None:
        known = set(inputs)
        for index, node in enumerate(self._nodes):
            for name in filter(None, node.inputs):
                if name not in known and name not in node.literals:
                    hint = did_you_mean(name, known) or "; add it under `inputs`"
                    raise self._source.error(("nodes", index), f"no input or earlier node gives '{name}'{hint}")
            for name in filter(None, (*node.literals, *node.outputs)):
                if name in known:
                    raise self._source.error(("nodes", index), f"two tensors have the name {name}; rename one")
                known.add(name)
        for name, where in inputs.items():
            if name not in self._read:
                raise self._source.error(
                    where, f"no node reads '{name}'{did_you_mean(name, self._read) or '; remove it'}"
                )


def _plain(entry: GraphInputEntry, sizes: Mapping[str, int]) -> InputEntry:
    """Returns an entry as a file of one operator would write it, with the shape worked out."""
    fields = {name: getattr(entry, name) for name in entry.model_fields_set & InputEntry.model_fields.keys()}
    if entry.shape is not None:
        fields["shape"] = tuple(extent(text, sizes) for text in entry.shape)
    return InputEntry.model_construct(**fields)


def _in_order(entries: Mapping[str, GraphInputEntry], nodes: Sequence[NodeProto]) -> list[tuple[str, GraphInputEntry]]:
    """Returns the entries with the derived constants last, in the order in which the nodes need them."""
    read = [name for node in nodes for name in node.input]
    return sorted(
        entries.items(), key=lambda item: read.index(item[0]) if item[1].calibrated or item[1].product_of else -1
    )


def _weight_values(tensor: Tensor, entry: GraphInputEntry, nodes: Sequence[NodeProto]) -> Distribution:
    """Returns the range of float weights, divided by the root of their fan-in so that sums are as large as terms."""
    node = next(node for node in nodes if tensor.name in node.input)
    transposed = any(attribute.name == "transB" and attribute.i for attribute in node.attribute)
    if node.op_type not in ("Conv", "Gemm", "MatMul") or node.input[1] != tensor.name or len(tensor.shape) < 2:
        raise MkbError(
            "bad_task",
            "float `weights` are the second input of a Conv, Gemm or MatMul, with two axes or more; "
            f"give {tensor.name} `constant: true` and a `range`",
        )
    fan_in = math.prod(tensor.shape[1:]) if node.op_type == "Conv" or transposed else tensor.shape[-2]
    low, high = (end / math.sqrt(max(fan_in, 1)) for end in entry.range or tensor.element.usual_range)
    return checked(tensor, Distribution(low=low, high=high))


def _values(tensor: Tensor, entry: InputEntry, nodes: Sequence[NodeProto], tensors: Mapping[str, Tensor]) -> Values:
    reader = next(node for node in nodes if tensor.name in node.input)
    values = Domain(reader, {name: each.shape for name, each in tensors.items()}).values(tensor, entry)
    # The edge values that suit one operator can be outside the next operator's domain.
    return values if entry.edges else values[:1]
