"""Tells that a name is in a header which a kernel may not include. A header's path is all that ever comes out."""

import re
from collections.abc import Iterator
from pathlib import Path

from mkb.mnn.headers import framework_headers
from mkb.mnn.releases import TREE

_OPERATORS_FOLDERS = ("source/backend/cpu", "source/utils", "express", "tools/converter/source")


def header_named(include: str) -> str | None:
    """The one that an #include of this name was meant to reach."""
    name = include.rpartition("/")[2]
    return next((header for header, path in _headers() if path.name == name), None)


def header_declaring(name: str) -> str | None:
    """As a class, a macro, or a function outside any class."""
    word = re.escape(name)
    declared = re.compile(
        rf"^(?:[ \t]*(?:class|struct|#define)[ \t]+(?:MNN_PUBLIC )?{word}\b(?! *;)|\w[^\n(=]*[ *&]{word}\()",
        re.MULTILINE,
    )
    texts = ((header, path.read_text(encoding="utf-8", errors="replace")) for header, path in _headers())
    return next((header for header, text in texts if name in text and declared.search(text)), None)


def _headers() -> Iterator[tuple[str, Path]]:
    tree, framework = TREE.find(), framework_headers()
    for folder in _OPERATORS_FOLDERS:
        for path in sorted((tree / folder).rglob("*.h*"), key=lambda path: (len(path.parts), path)):
            if not (framework / path.relative_to(tree)).exists():
                yield path.relative_to(tree).as_posix(), path
