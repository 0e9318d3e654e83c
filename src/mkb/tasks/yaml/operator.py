"""Builds the tasks of a task file that describes one operator."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy.typing as npt
from onnx import NodeProto, helper, numpy_helper

from mkb.errors import MkbError
from mkb.tasks import catalog
from mkb.tasks.cases import make_case
from mkb.tasks.inputs import keys, sample
from mkb.tasks.task import MAX_INPUT_BYTES, Case, Task, Tensor, check_size, opset_for
from mkb.tasks.values import Domain
from mkb.tasks.yaml.document import Where, YamlFile
from mkb.tasks.yaml.misfits import Sketch, first_misfit
from mkb.tasks.yaml.signature import Signature
from mkb.tasks.yaml.stated import stated_data, stated_tensor
from mkb.tasks.yaml.task_file import InputEntry, OperatorEntry, VariantEntry


class OperatorBuilder:
    def __init__(self, source: YamlFile, entry: OperatorEntry) -> None:
        self._source, self._entry, self._at = source, entry, source.at
        with self._at(("operator",)):
            self._signature = Signature(
                entry.operator, opset_for(name for task in entry.tasks for name in task.attributes)
            )
        self._shared = self._named(("inputs",), entry.inputs)

    def task(self, index: int) -> Task:
        entry, operator = self._entry.tasks[index], self._signature.name
        here: Where = ("tasks", index)
        return Task(
            id=entry.id,
            operator=operator,
            category=self._entry.category or catalog.category_of(operator),
            about=entry.about.strip(),
            case=self._case(index, here, VariantEntry()),
            other_cases=tuple(
                self._case(index, (*here, "other_shapes", number), variant)
                for number, variant in enumerate(entry.other_shapes)
            ),
        )

    def _case(self, index: int, here: Where, variant: VariantEntry) -> Case:
        task, signature = self._entry.tasks[index], self._signature
        places: dict[str, Where] = {}  # Where each attribute and input is in the file.
        attributes = {}
        for where, given in ((("tasks", index), task.attributes), (here, variant.attributes)):
            for name, text in given.items():
                with self._at((*where, "attributes", name)):
                    attribute = signature.attribute(name, text)
                attributes[attribute.name] = attribute
                # If another shape does not suit the task's attribute, the error points at the shape, which is what
                # changed.
                places[attribute.name] = (*where, "attributes", name) if where == here else here

        own = self._named(("tasks", index, "inputs"), task.inputs)
        changed = self._named(self._inputs_of(here), variant.inputs)
        places |= {
            signature.input_name(typed): (*self._inputs_of(here), typed)
            for typed in (task.inputs if here == ("tasks", index) else variant.inputs)
        }
        with self._at(here):
            signature.check_required(attributes)
            node = helper.make_node(
                signature.name, signature.node_inputs(own | changed), signature.node_outputs(task.outputs)
            )
            if repeated := set(node.input) & set(node.output) - {""}:
                raise MkbError("bad_task", f"{repeated.pop()} names both an input and an output; rename one")
        node.attribute.extend(attributes[name] for name in sorted(attributes))

        entries = {
            name: changed.get(name, InputEntry()).over(
                own.get(name, InputEntry()).over(self._shared.get(signature.formal_input(position)))
            )
            for position, name in enumerate(node.input)
            if name
        }
        return self._filled(task.id, node, entries, lambda name: places.get(name, here))

    def _filled(
        self, task_id: str, node: NodeProto, entries: Mapping[str, InputEntry], place: Callable[[str], Where]
    ) -> Case:
        """Returns the Case of a node, with the inputs that `entries` describe."""
        dtypes = [entries[name].dtype if name else None for name in node.input]
        tensors: dict[str, Tensor] = {}
        constants: dict[str, npt.NDArray[Any]] = {}
        for name, entry in entries.items():
            with self._at(place(name)):
                tensors[name] = stated_tensor(name, self._signature.dtype(list(node.input).index(name), dtypes), entry)
                check_size("inputs", (tensor.shape for tensor in tensors.values()), MAX_INPUT_BYTES)
                if entry.data is not None:
                    constants[name] = stated_data(tensors[name], entry.data)

        integers = {name: array.ravel().tolist() for name, array in constants.items() if array.dtype.kind == "i"}
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        if misfit := first_misfit(Sketch(node.op_type, tensors, integers, attributes)):
            raise self._source.error(place(misfit[0]), misfit[1])

        domain = Domain(node, {name: tensor.shape for name, tensor in tensors.items()})
        values, origins = {}, {}
        for name in [name for name in entries if name not in constants]:
            with self._at(place(name)):
                values[name] = domain.values(tensors[name], entries[name])
            if entries[name].constant:
                origins[name] = values.pop(name)[0], keys(task_id, name, 1)[0]
                constants[name] = sample(tensors[name], *origins[name]).astype(tensors[name].dtype)
        with self._at(place("")):
            variables, outputs = [tensors[name] for name in values], list(filter(None, node.output))
            initializers = [numpy_helper.from_array(constants[name], name) for name in entries if name in constants]
            return make_case([node], variables, initializers, outputs, lambda tensor: values[tensor.name], origins)

    def _inputs_of(self, where: Where) -> Where:
        """Returns the place of a case's inputs in the file. An entry of `other_shapes` may omit the word `inputs`."""
        return (*where, "inputs") if (*where, "inputs") in self._source.lines else where

    def _named(self, where: Where, inputs: Mapping[str, InputEntry]) -> dict[str, InputEntry]:
        """Returns the same entries, under ONNX's spelling of their names."""
        named = {}
        for typed, entry in inputs.items():
            with self._at((*where, typed)):
                name = self._signature.input_name(typed)
                if name in named:
                    raise MkbError("bad_task", f"{name} is given twice; remove one")
                named[name] = entry
        return named
