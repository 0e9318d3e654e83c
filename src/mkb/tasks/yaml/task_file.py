"""The format of a task file. docs/tasks.md describes it for authors."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, FiniteFloat, ValidationError, field_validator, model_validator

from mkb.errors import did_you_mean
from mkb.frozen import Frozen
from mkb.tasks.elements import DType
from mkb.tasks.yaml.document import YamlFile, read_yaml

FORMAT = 1
TASK_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}")


def number(text: object) -> object:
    """Spells YAML's infinities, NaN and booleans as Python reads them."""
    if not isinstance(text, str):
        return text
    lower = text.lower()
    return {"true": "1", "false": "0"}.get(lower) or re.sub(r"\.(inf|nan)$", r"\1", lower)


def dtype_name(text: object) -> str:
    name = str(text).lower()
    return {"float": "float32", "fp32": "float32", "boolean": "bool"}.get(name, name)


def _extent(text: object) -> object:
    if not re.fullmatch(r"\+?[0-9][0-9_]{0,11}(\.0*)?", str(text)):
        raise ValueError(f"a task's shapes are fixed; write a whole number of up to 12 digits in place of '{text}'")
    return text


class _Entry(Frozen):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        if cls.model_config["extra"] == "forbid":
            for name in data.keys() - cls.model_fields.keys():
                hint = did_you_mean(name, cls.model_fields) or f"; the fields here are {', '.join(cls.model_fields)}"
                raise _UnknownField(name, hint)
        return {name: value for name, value in data.items() if value is not None}


class _UnknownField(ValueError):
    def __init__(self, name: str, hint: str) -> None:
        super().__init__(f"there is no such field{hint}")
        self.name = name


class ValuesEntry(_Entry):
    range: tuple[FiniteFloat, FiniteFloat] | None = None
    step: Annotated[FiniteFloat, Field(gt=0)] | None = None
    values: tuple[Annotated[float, BeforeValidator(number)], ...] | None = None
    share: Annotated[float, Field(gt=0, le=1)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.range and self.range[0] > self.range[1]:
            raise ValueError(f"the range runs backwards; write [{self.range[1]:g}, {self.range[0]:g}]")
        if self.share and not self.values:
            raise ValueError("`share` is the share of `values`; list them, or remove it")
        return self


class InputEntry(ValuesEntry):
    shape: Annotated[tuple[Annotated[int, BeforeValidator(_extent)], ...], Field(max_length=8)] | None = None
    dtype: Annotated[DType, BeforeValidator(dtype_name)] | None = None
    edges: Annotated[tuple[ValuesEntry, ...], Field(max_length=8)] | None = None
    distinct_along: int | None = None
    boxes: bool | None = None
    constant: bool | None = None
    data: Any = None

    @property
    def gives_values(self) -> bool:
        return bool(self.range or self.values) or self.data is not None

    def over(self, base: "InputEntry | None") -> "InputEntry":
        """Returns this entry, with the fields that it leaves out taken from `base`."""
        return base.model_copy(update={name: getattr(self, name) for name in self.model_fields_set}) if base else self


def _shape_alone(data: object) -> object:
    if not isinstance(data, list | dict):
        raise ValueError("write a shape, like [1, 3, 224, 224], or a constant, like {data: 6}")
    return {"shape": data} if isinstance(data, list) else data


Inputs = dict[str, Annotated[InputEntry, BeforeValidator(_shape_alone)]]


class VariantEntry(_Entry):
    """Another shape of a task: the inputs and attributes that change."""

    inputs: Inputs = Field(default_factory=dict)
    attributes: dict[str, Any] = Field(default_factory=dict)


def _inputs_alone(data: object) -> object:
    if not isinstance(data, dict) or "inputs" in data:
        return data
    return {"inputs": {k: v for k, v in data.items() if k != "attributes"}, "attributes": data.get("attributes")}


class TaskEntry(_Entry):
    id: str
    about: str = ""
    attributes: dict[str, Any] = Field(default_factory=dict)
    inputs: Annotated[Inputs, Field(min_length=1)]
    outputs: tuple[str, ...] | None = None
    other_shapes: Annotated[
        tuple[Annotated[VariantEntry, BeforeValidator(_inputs_alone)], ...], Field(max_length=8)
    ] = ()

    @field_validator("id")
    @classmethod
    def _check_id(cls, text: str) -> str:
        if not TASK_ID.fullmatch(text):
            raise ValueError("use up to 80 letters, digits, '_' and '-'")
        return text


class OperatorEntry(_Entry):
    format: int = FORMAT
    operator: str
    category: str | None = None
    inputs: Inputs = Field(default_factory=dict)
    tasks: Annotated[tuple[TaskEntry, ...], Field(min_length=1)]


@dataclass(frozen=True)
class TaskFile:
    source: YamlFile
    entry: OperatorEntry


def read_task_file(path: Path) -> TaskFile:
    source = read_yaml(path)
    if not isinstance(source.data, dict):
        raise source.error((), "a task file has the fields `operator` and `tasks`, as docs/tasks.md shows")
    if str(source.data.get("format", FORMAT)) != str(FORMAT):
        raise source.error(("format",), f"this release reads format {FORMAT}; correct the number, or upgrade mkb")
    try:
        entry = OperatorEntry.model_validate(source.data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        cause = error.get("ctx", {}).get("error")
        where = (*error["loc"], cause.name) if isinstance(cause, _UnknownField) else error["loc"]
        field = next((part for part in reversed(where) if isinstance(part, str)), "the file")
        found = f" (found '{error['input']}')" if isinstance(error["input"], str) and not cause else ""
        plain = _PLAIN.get(error["type"])
        problem = str(cause) if cause else plain.format_map(error.get("ctx", {})) if plain else error["msg"].lower()
        where = tuple(part for part in where if part != "inputs" or "other_shapes" not in where)
        raise source.error(where, f"{field}: {problem}{found}") from None
    ids = [task.id for task in entry.tasks]
    for index, task_id in enumerate(ids):
        if task_id in ids[:index]:
            raise source.error(("tasks", index, "id"), f"two tasks have the id {task_id}; rename one")
    return TaskFile(source, entry)


_PLAIN = {
    "missing": "this is missing or incomplete; add it",
    "tuple_type": "write a list, like [1, 2]",
    "dict_type": "write `name: value` pairs, with a space after each colon",
    "model_type": "write `name: value` pairs, with a space after each colon",
    "string_type": "write text, in quotes if it has a colon or a bracket",
    "bool_parsing": "write true or false",
    "literal_error": "write {expected}",
    "too_short": "list at least {min_length}",
    "too_long": "list at most {max_length}, not {actual_length}",
    "greater_than": "write a number above {gt:g}",
    "less_than_equal": "write a number up to {le:g}",
    "finite_number": "write a finite number, and list infinity and NaN under `values`",
    "int_parsing": "write a whole number",
    "float_parsing": "write a number, like 0.5 or 1e-5",
}
