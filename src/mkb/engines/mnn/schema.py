"""The tables and enums of MNN's FlatBuffers schema, in which an operator's parameters come."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mkb.engines.mnn.releases import TREE
from mkb.errors import MkbError
from mkb.kernels.tokens import without
from mkb.system.text import decode

_LONGEST_WHOLE_ENUM = 6
_FOLDER = "schema/default"
_DEFINITION = re.compile(r"\b(?P<kind>table|struct|enum)\s+(?P<name>\w+)\s*:?\s*(?P<base>\w*)[^{;]*\{(?P<body>[^}]*)\}")
_FIELD = re.compile(r"(\w+)\s*:\s*(\[?)\s*(\w+)\s*\]?\s*(?:=\s*([^\s;(]+))?\s*(\([^)]*\))?\s*;")
_SCALARS = {
    "byte": "int8_t",
    "ubyte": "uint8_t",
    "short": "int16_t",
    "ushort": "uint16_t",
    "int": "int32_t",
    "uint": "uint32_t",
    "long": "int64_t",
    "ulong": "uint64_t",
    "float32": "float",
    "float64": "double",
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}


@dataclass(frozen=True)
class SchemaField:
    name: str
    type: str
    repeated: bool
    default: str | None


@dataclass(frozen=True)
class SchemaTable:
    name: str
    fields: tuple[SchemaField, ...]


@dataclass(frozen=True)
class SchemaEnum:
    name: str
    base: str
    values: Mapping[str, int]


@dataclass(frozen=True)
class Schema:
    definitions: Mapping[str, SchemaTable | SchemaEnum]

    def as_cpp(self, table: str, without: Collection[str] = (), given: Collection[str] | None = None) -> str:
        """Returns a table's accessors as flatc makes them, then the types that it leads to, except `without`.

        With `given`, a long enum has only the values of those names, and those that an absent field can have.
        """
        reached = {table: self.definitions[table]}
        blocks: list[str] = []
        wanted = set(given or ())
        while len(blocks) < len(reached):
            definition = list(reached.values())[len(blocks)]
            if isinstance(definition, SchemaEnum):
                blocks.append(_enum(definition, None if given is None else wanted))
                continue
            fields = [field for field in definition.fields if field.type not in without]
            wanted |= {field.default for field in fields if field.default}
            reached |= {field.type: self.definitions[field.type] for field in fields if field.type in self.definitions}
            blocks.append("\n".join([f"struct {definition.name} {{", *map(self._accessor, fields), "};"]))
        return "\n".join(blocks)

    def _accessor(self, field: SchemaField) -> str:
        type_, definition = field.type, self.definitions.get(field.type)
        if field.repeated:  # A vector holds an enum or a bool as the integer that stores it.
            type_ = definition.base if isinstance(definition, SchemaEnum) else "ubyte" if type_ == "bool" else type_
        name = "flatbuffers::String" if type_ == "string" else _SCALARS.get(type_, type_)
        by_pointer = type_ == "string" or isinstance(definition, SchemaTable)
        if field.repeated:
            name = f"flatbuffers::Vector<flatbuffers::Offset<{name}>>" if by_pointer else f"flatbuffers::Vector<{name}>"
        result = f"const {name}*" if by_pointer or field.repeated else name
        return f"  {result} {field.name}() const;" + (f"  // {field.default} by default" if field.default else "")


def _enum(enum: SchemaEnum, wanted: Collection[str] | None) -> str:
    values = [
        f"{enum.name}_{name} = {value}"
        for name, value in enum.values.items()
        if wanted is None or len(enum.values) <= _LONGEST_WHOLE_ENUM or name in wanted or not value
    ]
    return f"enum {enum.name} {{ {', '.join(values + ['...'] * (len(values) < len(enum.values)))} }};"


def parse_schema(text: str) -> Schema:
    return Schema({each.name: each for each in _definitions(without(text, "comment"))})


def stock_schema() -> Schema:
    """Returns MNN's schema. Raises MkbError, with the cure, if there is no tree of the right version."""
    return _schema_in(TREE.find())


@cache
def _schema_in(tree: Path) -> Schema:
    files = sorted((tree / _FOLDER).glob("*.fbs"))
    if not files:
        raise MkbError("no_mnn_tree", f"{tree} has no schema in {_FOLDER}; run `mkb toolchain {TREE.name}`")
    return parse_schema("\n".join(decode(file.read_bytes()) for file in files))


def _definitions(text: str) -> Iterator[SchemaTable | SchemaEnum]:
    for match in _DEFINITION.finditer(text):
        if match["kind"] == "enum":
            values, value = {}, -1
            for name, given in re.findall(r"(\w+)\s*(?:=\s*(-?\w+))?", match["body"]):
                value = values[name] = int(given, 0) if given else value + 1
            yield SchemaEnum(match["name"], match["base"], values)
        else:
            fields = (
                SchemaField(name, type_, bool(bracket), default or None)
                for name, bracket, type_, default, traits in _FIELD.findall(match["body"])
                if "deprecated" not in traits
            )
            yield SchemaTable(match["name"], tuple(fields))
