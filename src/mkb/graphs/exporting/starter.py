"""Writes a starter kernel, which compiles and reads all that its task gives, and leaves the computing to the user."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import AttributeProto, helper

from mkb.graphs.exporting.rendering import identifiers, render
from mkb.tasks.task import Constant, Task

_TYPES = {
    AttributeProto.INT: "int64_t",
    AttributeProto.FLOAT: "float",
    AttributeProto.STRING: "std::string",
    AttributeProto.INTS: "std::vector<int64_t>",
    AttributeProto.FLOATS: "std::vector<float>",
    AttributeProto.STRINGS: "std::vector<std::string>",
}


@dataclass(frozen=True)
class _Slot:
    side: str
    index: int
    variable: str
    type: str
    role: str


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: str
    fallback: str
    meaning: str


def starter_source(task: Task, *, heading: bool = True) -> str:
    """Returns the starter kernel. Its `heading` describes the task, and gives the command that judges the file."""
    schema = None if task.case.nodes else onnx.defs.get_schema(task.operator, task.opset)
    return render(
        "kernel.cpp",
        task=task,
        heading=heading,
        class_name=f"{schema.name if schema else 'Fused'}Kernel",
        slots=list(_slots(task, schema)),
        attributes=list(_attributes(schema)) if schema else [],
    )


def _slots(task: Task, schema: onnx.defs.OpSchema | None) -> Iterator[_Slot]:
    for side, tensors in (("input", task.case.inputs), ("output", task.case.outputs)):
        formals = getattr(schema, f"{side}s", ())
        present = {index: tensor for index, tensor in enumerate(tensors) if tensor}
        # The prefix keeps a tensor's name from being a keyword or a macro.
        variables = identifiers(f"{side[:-3]}_{tensor.name[-30:]}" for tensor in present.values())
        for (index, tensor), variable in zip(present.items(), variables, strict=True):
            meaning = _first_sentence(formals[min(index, len(formals) - 1)].description) if formals else ""
            if tensor.dtype == "int4":
                meaning = f"Signed int4, two to a byte, the first in the low half. {meaning}"
            role = f"{list(tensor.shape)}{', constant' if isinstance(tensor, Constant) else ''}. {meaning}"
            yield _Slot(side, index, variable, tensor.element.cpp_type, role)


def _attributes(schema: onnx.defs.OpSchema) -> Iterator[_Attribute]:
    for name, attribute in sorted(schema.attributes.items()):
        if kind := _TYPES.get(int(attribute.type)):  # type: ignore[call-overload]
            default = attribute.default_value
            fallback = _literal(helper.get_attribute_value(default)) if default.name else "{}"
            yield _Attribute(name, kind, fallback, _first_sentence(attribute.description))


def _first_sentence(description: str) -> str:
    """Returns the first sentence of a description from the installed ONNX package."""
    return re.split(r"(?<=[a-z)`]{2}\.) (?=[A-Z])", " ".join(description.split()))[0]


def _literal(value: object) -> str:
    match value:
        case list():
            return f"{{{', '.join(map(_literal, value))}}}"
        case bytes():
            return json.dumps(value.decode())
        case float():
            return f"{np.float32(value)!s}f"
    return str(value)
