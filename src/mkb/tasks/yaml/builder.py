"""Builds the tasks that a task file describes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import numpy.typing as npt
from onnx import NodeProto, helper, numpy_helper

from mkb.errors import MkbError
from mkb.tasks import catalog
from mkb.tasks.cases import make_case
from mkb.tasks.elements import DType
from mkb.tasks.fixed_output import check_varies
from mkb.tasks.inputs import keys, sample
from mkb.tasks.task import MAX_INPUT_BYTES, Case, Task, Tensor, check_size
from mkb.tasks.values import Domain
from mkb.tasks.yaml.document import Where
from mkb.tasks.yaml.misfits import Sketch, first_misfit
from mkb.tasks.yaml.signature import Signature
from mkb.tasks.yaml.task_file import InputEntry, TaskFile, VariantEntry, number


class TaskBuilder:
    def __init__(self, file: TaskFile) -> None:
        self._file = file
        with self._at(("operator",)):
            self._signature = Signature(file.entry.operator)
        self._shared = self._named(("inputs",), file.entry.inputs)

    def task(self, index: int) -> Task:
        entry, operator = self._file.entry.tasks[index], self._signature.name
        here: Where = ("tasks", index)
        return Task(
            id=entry.id,
            operator=operator,
            category=self._file.entry.category or catalog.category_of(operator),
            about=entry.about.strip(),
            case=self._case(index, here, VariantEntry()),
            other_cases=tuple(
                self._case(index, (*here, "other_shapes", number), variant)
                for number, variant in enumerate(entry.other_shapes)
            ),
        )

    def checked_task(self, index: int) -> Task:
        """Returns a task, and refuses it if its output never varies.

        The catalog's tasks skip this check to save time, and tests check them instead.
        """
        task = self.task(index)
        with self._at(("tasks", index)):
            check_varies(task.case)
        return task

    def _case(self, index: int, here: Where, variant: VariantEntry) -> Case:
        task, signature = self._file.entry.tasks[index], self._signature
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
                tensors[name] = _tensor(name, self._signature.dtype(list(node.input).index(name), dtypes), entry)
                check_size("inputs", (tensor.shape for tensor in tensors.values()), MAX_INPUT_BYTES)
                if entry.data is not None:
                    constants[name] = _literal(tensors[name], entry.data)

        integers = {name: array.ravel().tolist() for name, array in constants.items() if array.dtype.kind == "i"}
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        if misfit := first_misfit(Sketch(node.op_type, tensors, integers, attributes)):
            raise self._file.source.error(place(misfit[0]), misfit[1])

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
        return (*where, "inputs") if (*where, "inputs") in self._file.source.lines else where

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

    @contextmanager
    def _at(self, where: Where) -> Iterator[None]:
        """Adds a place in the file to the errors that a `with` block raises."""
        try:
            yield
        except MkbError as error:
            raise self._file.source.error(where, error.message) from None


def _tensor(name: str, dtype: DType, entry: InputEntry) -> Tensor:
    if entry.shape is not None:
        return Tensor(name=name, dtype=dtype, shape=entry.shape)
    if entry.data is None:
        raise MkbError("bad_task", f"{name} needs a `shape`, like [1, 3, 224, 224], or `data`")
    return Tensor(name=name, dtype=dtype, shape=np.array(entry.data, object).shape)


def _literal(tensor: Tensor, data: object) -> npt.NDArray[Any]:
    convert = float if tensor.is_float else int
    try:
        items = [convert(str(number(item))) for item in np.array(data, object).ravel()]
        array = np.array(items, tensor.dtype)
    except (TypeError, ValueError, OverflowError):
        raise MkbError(
            "bad_task", f"the data of {tensor.name} must be {tensor.dtype} values, in lists of equal length"
        ) from None
    if array.size != tensor.size:
        raise MkbError(
            "bad_task", f"{tensor.name} has {array.size} values, and its shape needs {tensor.size}; drop `shape`"
        )
    return array.reshape(tensor.shape)


def build_listed(listing: catalog.Listing) -> Task:
    task = TaskBuilder(catalog.operator_file(listing.operator)).task(listing.index)
    return task.model_copy(update={"catalog_version": catalog.VERSION})
