"""Reads what gcc, clang and their linkers print, and places each complaint on a line of the kernel."""

import posixpath
import re
from collections.abc import Collection, Iterable
from typing import Literal

from mkb.frozen import Frozen

ENTRY_POINT = "mkb_create_kernel"

_MAX_DIAGNOSTICS = 20
_MAX_MESSAGE = 1000

_PLACE = r"(?P<file>[^\s:][^:]*):(?P<line>\d{1,9})(?::(?P<column>\d{1,9}))?"
_COMPLAINT = re.compile(_PLACE + r": (?:fatal )?(?P<severity>error|warning|Error): (?P<message>.*)")
# gcc prints the includes and instantiations that led to an error before the error, and clang in notes after it.
_CONTEXT = re.compile(r"(?:In file included from | +(?:inlined from .* at |from ))?" + _PLACE + r"(?:[:,]$|:   .*)")
_NOTE = re.compile(_PLACE + r": note: (?P<message>.*)")
_LINKER = re.compile(
    r"(?:\S*\bld(?:\.\w+)?: )?(?:error: )?(?:(?P<file>[^\s:][^:]*):(?:(?P<line>\d{1,9})|\([^)]*\)):(?:\([^)]*\):)? )?"
    r"(?P<message>(?:undefined|multiple definition|duplicate symbol|unresolvable symbol).*)"
)


class Diagnostic(Frozen):
    """An error or a warning at a place in the kernel. If it arose in another header, `origin` is the place there."""

    file: str
    line: int | None = None
    column: int | None = None
    severity: Literal["error", "warning"] = "error"
    message: str
    origin: str | None = None
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{place}: {self.severity}: {self.message}"


def parse_diagnostics(log: str, files: Collection[str]) -> tuple[Diagnostic, ...]:
    """Returns the distinct diagnostics in a compiler's log, errors first. `files` are the kernel's file names."""
    lines = [line[: 4 * _MAX_MESSAGE] for line in log.splitlines()]
    starts = [index for index, line in enumerate(lines) if _COMPLAINT.match(line)]
    found = [
        _complaint(lines[before + 1 : start], lines[start], lines[start + 1 : after], files)
        for before, start, after in zip([-1, *starts], starts, [*starts[1:], len(lines)], strict=False)
    ]
    if not any(entry.severity == "error" for entry in found):
        # lld gives the place on the next line. GNU ld gives it first.
        joined = re.sub(r".*error: (undefined .*)\n>>> referenced by (\S+:\d+).*", r"\2: \1", "\n".join(lines))
        found += filter(None, (_linker_error(line, files) for line in joined.splitlines()))
    return tuple(sorted(dict.fromkeys(found), key=lambda entry: entry.severity != "error"))[:_MAX_DIAGNOSTICS]


def _complaint(before: list[str], line: str, after: list[str], files: Collection[str]) -> Diagnostic:
    match = _COMPLAINT.match(line)
    assert match
    notes = list(filter(None, map(_NOTE.match, after)))
    context = list(filter(None, map(_CONTEXT.match, before)))
    # The line that includes a header says less than the line that uses the header's code.
    uses = sorted([*context, *notes], key=lambda place: place.re is _CONTEXT and not place["column"])
    place = _first_in([match, *uses], files)
    return Diagnostic(
        file=_name(place or match),
        line=int(place["line"]) if place else None,
        column=int(place["column"]) if place and place["column"] else None,
        severity="warning" if match["severity"] == "warning" else "error",
        message=match["message"][:_MAX_MESSAGE],
        origin=None if place is match else f"{_name(match)}:{match['line']}",
        notes=tuple(note["message"][:_MAX_MESSAGE] for note in notes[:3]),
    )


def _linker_error(line: str, files: Collection[str]) -> Diagnostic | None:
    first = min(files, key=lambda name: not name.endswith(".cpp"))
    if ENTRY_POINT in line and re.search("undefined|unresolvable|not found", line):
        return Diagnostic(file=first, message="no kernel is registered; add MKB_KERNEL(YourClass) after the class")
    match = _LINKER.match(line)
    if not match:
        return None
    own = match["file"] and _name(match) in files
    return Diagnostic(
        file=_name(match) if own else first,
        line=int(match["line"]) if own and match["line"] else None,
        message=match["message"][:_MAX_MESSAGE],
    )


def _first_in(places: Iterable[re.Match[str]], files: Collection[str]) -> re.Match[str] | None:
    return next((place for place in places if _name(place) in files), None)


def _name(place: re.Match[str]) -> str:
    """Returns a place's file name. Our header and an engine's get the names that kernels use, not their cache paths."""
    name = re.sub(r".*/cache/(?:\w+-headers|header)/\w+/", "", posixpath.normpath(place["file"]))
    return "mkb/kernel.hpp" if name.endswith("/mkb/kernel.hpp") else name
