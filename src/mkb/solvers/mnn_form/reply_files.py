"""Finds an MNN operator in a model's reply, where it may be several files, named in any of the usual ways."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from mkb.kernels.kernel import SOURCE_SUFFIXES
from mkb.kernels.tokens import tokenize
from mkb.solvers.blocks import ELISION, Block, fenced_blocks, is_cpp

_NAME = r"(?:[\w./-]*/)?(\w[\w-]*\.(?:cpp|cc|cxx|hpp|h))\b"
_FILE = re.compile(_NAME)
# A comment that is little but a file's name, such as "// ---- File: CPURelu.hpp ----".
_TITLE = re.compile(rf"^(?://|/\*)[-=*/ \t]*(?:file(?: ?name)?:? *)?{_NAME}[-=*/ \t]*$", re.MULTILINE | re.IGNORECASE)
_GUARD = re.compile(
    r"^[ \t]*#[ \t]*(?:pragma[ \t]+once|ifndef[ \t]+(\w+)\s*#[ \t]*define[ \t]+\1[ \t]*$)", re.MULTILINE
)
_INCLUDE = re.compile(rf'#[ \t]*include[ \t]*"{_NAME}"')
_REGISTERS = re.compile(r"\b(?:REGISTER_(?:CPU_OP_CREATOR|GEOMETRY)\w*|MKB_KERNEL)\s*\(|OnnxExtraManager::get\b")
_CLASS = re.compile(r"\b(?:class|struct)\s+(\w+)[^;{]*\{")


@dataclass(frozen=True)
class _Piece:
    name: str | None
    text: str

    @property
    def registers(self) -> bool:
        return bool(_REGISTERS.search(self.text))

    @property
    def is_header(self) -> bool:
        if self.name and not self.name.endswith(SOURCE_SUFFIXES):
            return not self.registers or bool(_GUARD.search(self.text))
        return bool(_GUARD.search(self.text)) and not self.registers

    @property
    def completeness(self) -> tuple[bool, ...]:
        """A sort key that ranks a whole file above a part of the file that the reply quotes again."""
        return (self.registers, not ELISION.search(self.text), "#" in self.text, "{" in self.text)


def files_in(answer: str, base: Mapping[str, str], *, cut_off: bool = False) -> dict[str, str]:
    """Returns the files in a reply, or an empty dict if the reply has no code.

    `base` is the kernel that the reply revises. The files of `base` that the reply leaves unchanged are included.
    """
    pieces = [piece for block in fenced_blocks(answer) for piece in _pieces(block)]
    if cut_off and not any(piece.registers for piece in pieces):
        return {}  # A new header beside the old source would be a kernel that nobody wrote.
    main = next((name for name, text in base.items() if _Piece(name, text).registers), "kernel.cpp")
    included = [name for text in (*(piece.text for piece in pieces), *base.values()) for name in _INCLUDE.findall(text)]
    found: dict[str, _Piece] = {}
    for piece in pieces:
        named_as_source = piece.name and piece.name.endswith(SOURCE_SUFFIXES)
        if piece.is_header:
            name = piece.name if piece.name and not named_as_source else _header_name(piece.text, included)
        elif piece.registers:
            name = main = piece.name if piece.name and named_as_source else main
        else:
            name = piece.name if "#include" in piece.text else None
        if name and (name not in found or piece.completeness >= found[name].completeness):
            found[name] = piece
    files = {name: piece.text for name, piece in found.items()}
    sources = [piece.text for piece in pieces if not piece.is_header and not piece.name and "#include" in piece.text]
    if sources and not any(name.endswith(SOURCE_SUFFIXES) for name in files):  # No source registers an operator.
        files[main] = max(sources, key=len)
    return _with_unchanged(files, base) if files else {}


def _pieces(block: Block) -> Iterator[_Piece]:
    if not (is_cpp(block) or _FILE.search(block.info) or _REGISTERS.search(block.text)):
        return
    if not block.closed and not _REGISTERS.search(block.text):
        return
    first: dict[str, re.Match[str]] = {}  # A name may come again, to close the file.
    for title in _TITLE.finditer(block.text):
        first.setdefault(title[1], title)
    titles = list(first.values())
    if titles and not _has_code(block.text[: titles[0].start()]):
        starts = [0, *(title.start() for title in titles[1:]), len(block.text)]
        for title, start, end in zip(titles, starts, starts[1:], strict=False):
            yield _Piece(title[1], block.text[start:end].strip() + "\n")
    else:
        names = _FILE.findall(block.info) or _FILE.findall(block.caption)
        yield _Piece(names[0] if len(set(names)) == 1 else None, block.text)


def _has_code(text: str) -> bool:
    return any(tokenize(text))


def _header_name(text: str, included: list[str]) -> str | None:
    """Returns the included name that matches the header's class or include guard, if any."""
    guard = _GUARD.search(text)
    stems = {word.replace("_", "").lower() for word in (*_CLASS.findall(text), guard and guard[1]) if word}
    return next(
        (
            name
            for name in included
            if stems & {re.sub(r"[\W_]", "", part).lower() for part in (name, PurePosixPath(name).stem)}
        ),
        None,
    )


def _with_unchanged(files: dict[str, str], base: Mapping[str, str]) -> dict[str, str]:
    """Returns `files` with the files of `base` that are still needed.

    A new source that registers an operator replaces the old such source. A header stays while a file includes it.
    """
    replaced = any(_REGISTERS.search(text) for text in files.values())
    kept = {
        name: text
        for name, text in base.items()
        if name.endswith(SOURCE_SUFFIXES) and not (replaced and _REGISTERS.search(text))
    } | files
    while wanted := {
        name: text
        for name, text in base.items()
        if name not in kept and any(PurePosixPath(name).name in _INCLUDE.findall(other) for other in kept.values())
    }:
        kept |= wanted
    return kept
