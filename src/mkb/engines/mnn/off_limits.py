"""Finds the header, among those that a kernel may not include, that has a name. Only the header's path is revealed."""

import re
from collections.abc import Iterator
from pathlib import Path

from mkb.engines.mnn.headers import framework_headers
from mkb.engines.mnn.releases import TREE
from mkb.system.text import decode

_OPERATORS_FOLDERS = ("source/backend/cpu", "source/utils", "express", "tools/converter/source")


def header_named(include: str) -> str | None:
    """Returns the off-limits header that an #include of this name was meant to reach."""
    name = include.rpartition("/")[2]
    return next((header for header, path in _headers() if path.name == name), None)


def header_declaring(name: str) -> str | None:
    """Returns the off-limits header that declares a name as a class, a macro, or a function outside any class."""
    word = re.escape(name)
    declared = re.compile(
        rf"^(?:[ \t]*(?:class|struct|#define)[ \t]+(?:MNN_PUBLIC )?{word}\b(?! *;)|\w[^\n(=]*[ *&]{word}\()",
        re.MULTILINE,
    )
    texts = ((header, decode(path.read_bytes())) for header, path in _headers())
    return next((header for header, text in texts if name in text and declared.search(text)), None)


def _headers() -> Iterator[tuple[str, Path]]:
    tree, framework = TREE.find(), framework_headers()
    for folder in _OPERATORS_FOLDERS:
        for path in sorted((tree / folder).rglob("*.h*"), key=lambda path: (len(path.parts), path)):
            if not (framework / path.relative_to(tree)).exists():
                yield path.relative_to(tree).as_posix(), path
