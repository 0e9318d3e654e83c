"""The format of a task file. docs/tasks.md describes it for authors."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, FiniteFloat, ValidationError, field_validator, model_validator

from mkb.errors import did_you_mean
from mkb.frozen import Frozen
from mkb.tasks.elements import DType
from mkb.tasks.task import MAX_NODES
from mkb.tasks.yaml.document import YamlFile, read_yaml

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


class _TensorEntry(ValuesEntry):
    dtype: Annotated[DType, BeforeValidator(dtype_name)] | None = None
    edges: Annotated[tuple[ValuesEntry, ...], Field(max_length=8)] | None = None
    distinct_along: int | None = None
    boxes: bool | None = None
    constant: bool | None = None
    data: Any = None

    @property
    def gives_values(self) -> bool:
        return bool(self.range or self.values) or self.data is not None

    def over(self, base: Self | None) -> Self:
        """Returns this entry, with the fields that it leaves out taken from `base`."""
        return base.model_copy(update={name: getattr(self, name) for name in self.model_fields_set}) if base else self


class InputEntry(_TensorEntry):
    shape: Annotated[tuple[Annotated[int, BeforeValidator(_extent)], ...], Field(max_length=8)] | None = None


class GraphInputEntry(_TensorEntry):
    """An input of a graph. Its shape may name sizes, and it may be one of the constants that a quantizer writes."""

    shape: Annotated[tuple[str, ...], Field(max_length=8)] | None = None
    weights: bool | None = None
    product_of: tuple[str, str] | None = None
    calibrated: Literal["all", "positive"] | None = None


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


class _NamedEntry(_Entry):
    id: str
    about: str = ""

    @field_validator("id")
    @classmethod
    def _check_id(cls, text: str) -> str:
        if not TASK_ID.fullmatch(text):
            raise ValueError("use up to 80 letters, digits, '_' and '-'")
        return text


class TaskEntry(_NamedEntry):
    attributes: dict[str, Any] = Field(default_factory=dict)
    inputs: Annotated[Inputs, Field(min_length=1)]
    outputs: tuple[str, ...] | None = None
    other_shapes: Annotated[
        tuple[Annotated[VariantEntry, BeforeValidator(_inputs_alone)], ...], Field(max_length=8)
    ] = ()


class OperatorEntry(_Entry):
    format: int = 1
    operator: str
    category: str | None = None
    inputs: Inputs = Field(default_factory=dict)
    tasks: Annotated[tuple[TaskEntry, ...], Field(min_length=1)]


GraphInputs = dict[str, Annotated[GraphInputEntry, BeforeValidator(_shape_alone)]]
Sizes = dict[str, Annotated[int, BeforeValidator(_extent)]]


class GraphVariantEntry(_Entry):
    """Another shape of a graph's task: the sizes and inputs that change."""

    sizes: Sizes = Field(default_factory=dict)
    inputs: GraphInputs = Field(default_factory=dict)


def _sizes_alone(data: object) -> object:
    if not isinstance(data, dict) or "sizes" in data:
        return data
    return {"sizes": {name: size for name, size in data.items() if name != "inputs"}, "inputs": data.get("inputs")}


class GraphTaskEntry(_NamedEntry, GraphVariantEntry):
    other_shapes: Annotated[
        tuple[Annotated[GraphVariantEntry, BeforeValidator(_sizes_alone)], ...], Field(max_length=8)
    ] = ()


class GraphEntry(GraphVariantEntry):
    format: int = 2
    nodes: Annotated[tuple[str, ...], Field(min_length=2, max_length=MAX_NODES)]
    outputs: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    category: str | None = None
    tasks: Annotated[tuple[GraphTaskEntry, ...], Field(min_length=1)]


@dataclass(frozen=True)
class TaskFile:
    source: YamlFile
    entry: OperatorEntry | GraphEntry


def read_task_file(path: Path) -> TaskFile:
    source = read_yaml(path)
    if not isinstance(source.data, dict):
        raise source.error((), "a task file has the fields `operator` and `tasks`, as docs/tasks.md shows")
    kind: type[OperatorEntry | GraphEntry] = GraphEntry if "nodes" in source.data else OperatorEntry
    if source.data.get("format") not in (None, str(kind.model_fields["format"].default)):
        formats = "format 1, with `operator`, and format 2, with `nodes`"
        raise source.error(("format",), f"this release reads {formats}; correct the number, or upgrade mkb")
    try:
        entry = kind.model_validate(source.data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        cause = error.get("ctx", {}).get("error")
        where = (*error["loc"], cause.name) if isinstance(cause, _UnknownField) else error["loc"]
        field = next((part for part in reversed(where) if isinstance(part, str)), "the file")
        found = f" (found '{error['input']}')" if isinstance(error["input"], str) and not cause else ""
        plain = _PLAIN.get(error["type"])
        problem = str(cause) if cause else plain.format_map(error.get("ctx", {})) if plain else error["msg"].lower()
        unwritten = "sizes" if kind is GraphEntry else "inputs"  # The word that an entry of `other_shapes` may omit.
        where = tuple(part for part in where if part != unwritten or "other_shapes" not in where)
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
