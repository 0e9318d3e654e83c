"""Writes and reads the JSON that the database holds. Each document starts with the version of its format."""

import json
import re
from typing import Any, TypeVar

from mkb.errors import MkbError
from mkb.frozen import Frozen

# A document that was stored without a version is in format 1.
FORMAT = 1

_Document = TypeVar("_Document", bound=Frozen)
_VERSION = re.compile(r'\{"format":(\d+),?')


def dump(document: Frozen) -> str:
    return versioned(document.model_dump_json())


def load(kind: type[_Document], text: str | None) -> _Document:
    return kind.model_validate_json(unversioned(str(text)))


def load_fields(text: str) -> Any:
    return json.loads(unversioned(text))


def versioned(text: str) -> str:
    """Returns a JSON object with the version put first in it."""
    return f'{{"format":{FORMAT}{"," * (text != "{}")}{text[1:]}'


def unversioned(text: str) -> str:
    """Returns the JSON without its version. Raises MkbError if a later release wrote it."""
    if not (version := _VERSION.match(text)):
        return text
    if int(version[1]) > FORMAT:
        raise MkbError("newer_database", f"a later release has stored data in format {version[1]}; upgrade mkb")
    return "{" + text[version.end() :]
