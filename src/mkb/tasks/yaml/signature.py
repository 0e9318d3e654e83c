"""Maps the names and text of a task file onto an operator's definition in ONNX."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper
from onnx.defs import OpSchema

from mkb.errors import MkbError, did_you_mean
from mkb.tasks.elements import BY_ONNX_TYPE, ELEMENT_TYPES, DType
from mkb.tasks.task import OPSET, opset_for
from mkb.tasks.yaml.task_file import dtype_name, number

_VARIADIC = OpSchema.FormalParameterOption.Variadic
_REQUIRED = OpSchema.FormalParameterOption.Single
# Where a file states no type, an input has the first of these types that it accepts: ONNX's indices and shapes are
# int64.
_TYPE_NAMES = {
    f"tensor({element.onnx_name})": element.in_graph
    for element in sorted(ELEMENT_TYPES.values(), key=lambda element: (not element.is_float, element.name != "int64"))
}


class Signature:
    def __init__(self, operator: str, opset: int = OPSET) -> None:
        def opset_of(name: str) -> int:
            return max(opset, opset_for([name]))

        if not onnx.defs.has(operator, opset_of(operator)):
            known = [each.name for each in onnx.defs.get_all_schemas() if onnx.defs.has(each.name, opset_of(each.name))]
            operator = _match(operator, known, f"ONNX opset {opset} has no operator")
        self._schema = onnx.defs.get_schema(operator, opset_of(operator))
        self.name: str = self._schema.name

    def input_name(self, typed: str) -> str:
        if typed in self._schema.attributes:
            raise MkbError("bad_task", f"{typed} is an attribute of {self.name}; move it under `attributes`")
        return self._name(typed, self._schema.inputs, "input")

    def formal_input(self, position: int) -> str:
        """Returns ONNX's name for the input at a position. All the inputs of a variadic operator share one name."""
        return str(self._schema.inputs[min(position, len(self._schema.inputs) - 1)].name)

    def node_inputs(self, names: Iterable[str]) -> list[str]:
        return self._arrange(list(names), self._schema.inputs, "input")

    def node_outputs(self, typed: Sequence[str] | None) -> list[str]:
        """Returns the node's output names. Without `typed`, these are ONNX's required outputs, or else its first."""
        formals = self._schema.outputs
        if not typed:
            return [formal.name for formal in formals if formal.option == _REQUIRED] or [formals[0].name]
        return self._arrange([self._name(name, formals, "output") for name in typed], formals, "output")

    def dtype(self, position: int, given: Sequence[DType | None]) -> DType:
        """Returns an input's type: the given type, or that of another input that must match, or the usual type."""
        formals = [self._schema.inputs[min(index, len(self._schema.inputs) - 1)] for index in range(len(given))]
        formal = formals[position]
        shared = (dtype for dtype, other in zip(given, formals, strict=True) if other.type_str == formal.type_str)
        usual = [dtype for name, dtype in _TYPE_NAMES.items() if name in formal.types]
        first = next(filter(None, shared), None) or next(iter(usual), "float32")
        dtype = given[position] or first
        if dtype not in usual:
            cure = f"use {' or '.join(usual)}" if usual else "a task cannot hold the types that it does"
            raise MkbError("bad_task", f"{self.name} does not take {formal.name} as {dtype}; {cure}")
        if dtype != first and formal.is_homogeneous:
            raise MkbError("bad_task", f"{self.name} takes this input in the type of the others; write dtype: {first}")
        return dtype

    def attribute(self, typed: str, text: Any) -> AttributeProto:
        if any(formal.name.lower() == typed.lower() for formal in self._schema.inputs):
            cure = f"move it under `inputs`, as `{typed}: {{data: ...}}`"
            raise MkbError("bad_task", f"in opset {OPSET}, {typed} is an input of {self.name}; {cure}")
        if text is None:
            cure = "inside { }, a comma ends a value, so quote text that has one and write decimals with a point"
            raise MkbError("bad_task", f"'{typed}' has no value; {cure}")
        name = _match(typed, sorted(self._schema.attributes), f"{self.name} has no attribute")
        kind = int(self._schema.attributes[name].type)  # type: ignore[call-overload]
        if name == "to":
            text = _onnx_type(text)
        if kind not in _ATTRIBUTE_TYPES:
            raise MkbError("bad_task", f"{name} is not a number, a string or a list, so no kernel could read it")
        convert, is_list, expected = _ATTRIBUTE_TYPES[kind]
        items = text if isinstance(text, list) else [text]
        try:
            if (isinstance(text, list) and not is_list) or not all(isinstance(item, str | int) for item in items):
                raise ValueError
            values = [convert(item if convert is str else number(item)) for item in items]
        except (ValueError, OverflowError):
            raise MkbError("bad_task", f"{name} must be {expected}, not {text!r}") from None
        return helper.make_attribute(name, values if is_list else values[0], attr_type=kind)

    def check_required(self, attributes: Iterable[str]) -> None:
        required = {name for name, attribute in self._schema.attributes.items() if attribute.required}
        if missing := sorted(required - set(attributes)):
            raise MkbError("bad_task", f"{self.name} needs the attribute {missing[0]}; add it under `attributes`")

    def check_counts(self, inputs: int, outputs: int) -> None:
        schema = self._schema
        for kind, count, fewest, most in (
            ("inputs", inputs, schema.min_input, schema.max_input),
            ("outputs", outputs, schema.min_output, schema.max_output),
        ):
            if not fewest <= count <= most:
                bound = f"at least {fewest}" if count < fewest else f"at most {most}"
                raise MkbError("bad_task", f"{self.name}'s {kind} are {bound}, not {count}; correct the node")

    def _name(self, typed: str, formals: Sequence[OpSchema.FormalParameter], kind: str) -> str:
        if any(formal.option == _VARIADIC for formal in formals):
            return typed
        return _match(typed, [formal.name for formal in formals], f"{self.name} has no {kind}")

    def _arrange(self, names: list[str], formals: Sequence[OpSchema.FormalParameter], kind: str) -> list[str]:
        """Returns the names in ONNX's order, with "" for each name that is omitted before the last."""
        if any(formal.option == _VARIADIC for formal in formals):
            return names
        for formal in formals:
            if formal.option == _REQUIRED and formal.name not in names:
                raise MkbError("bad_task", f"{self.name} needs the {kind} {formal.name}; add it under `{kind}s`")
        arranged = [formal.name if formal.name in names else "" for formal in formals]
        while arranged and not arranged[-1]:
            arranged.pop()
        return arranged


def _onnx_type(text: Any) -> int:
    """Returns ONNX's number for the type in Cast's `to`, which may be given by name or by number."""
    for code, element in BY_ONNX_TYPE.items():
        if dtype_name(text) in (element.name, str(code)):
            return code
    raise MkbError("bad_task", f"a task cannot hold the type {text!r}; cast to one of {', '.join(ELEMENT_TYPES)}")


def _int64(text: Any) -> int:
    return int(np.int64(int(text)))


_ATTRIBUTE_TYPES: dict[int, tuple[Any, bool, str]] = {
    AttributeProto.INT: (_int64, False, "a whole number"),
    AttributeProto.FLOAT: (float, False, "a number"),
    AttributeProto.STRING: (str, False, "text"),
    AttributeProto.INTS: (_int64, True, "a list of whole numbers"),
    AttributeProto.FLOATS: (float, True, "a list of numbers"),
    AttributeProto.STRINGS: (str, True, "a list of names"),
}


def _match(typed: str, known: Iterable[str], complaint: str) -> str:
    """Returns the known name that `typed` spells, in upper or lower case."""
    names = list(known)
    for name in names:
        if name == typed or (typed not in names and name.lower() == typed.lower()):
            return name
    listed = f"; it has {', '.join(names) or 'none'}" if len(names) < 20 else ""
    raise MkbError("bad_task", f"{complaint} '{typed}'{did_you_mean(typed, names) or listed}")
