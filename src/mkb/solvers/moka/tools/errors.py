"""The error extractor: each error of the compiler or linker, with the code around it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mkb.compiler.diagnostics import Diagnostic
from mkb.solvers.moka.tools import syntax
from mkb.solvers.moka.tools.repository import Files

_MOST_ERRORS = 8  # Later errors mostly follow from the first.
_LINES_AROUND = 6
_FRAMEWORK_NAME = re.compile(r"\bmkb(::|')|MKB_KERNEL|mkb/kernel\.hpp")
_MNN_NAME = re.compile(r"\bMNN|\bOpType_|\bflatbuffers::|No such file or directory|file not found")
_LINKER = re.compile(r"undefined (reference|symbol)|multiple definition|duplicate symbol")


@dataclass(frozen=True)
class Excerpt:
    file: str
    enclosing: str  # Such as "function Relu::run".
    code: str


@dataclass(frozen=True)
class Error:
    diagnostic: Diagnostic
    cross_file: bool  # Whether the error involves a file other than the kernel's own.
    excerpts: tuple[Excerpt, ...]


def extract_errors(
    diagnostics: Iterable[Diagnostic],
    kernel: Files,
    framework: Files,
    names_framework: Callable[[str], object] = _FRAMEWORK_NAME.search,
) -> list[Error]:
    errors = [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]
    return [_error(diagnostic, kernel, framework, names_framework) for diagnostic in errors[:_MOST_ERRORS]]


def names_mnn(message: str, kernel: Files) -> bool:
    """Returns whether a message names something of MNN's, other than the kernel's own classes in MNN's namespace."""
    own = "|".join(re.findall(r"\b(?:class|struct)\s+(\w+)[^;{]*\{", "\n".join(kernel.values()))) or "$"
    return bool(_MNN_NAME.search(re.sub(rf"\bMNN::(?:Express::|\W+anonymous[\w ]*\W+)*(?:{own})\b", "", message)))


def excerpt_at(file: str, source: str, line: int, column: int | None = None) -> Excerpt | None:
    """Returns the code around a line, which is marked, after the first line of the enclosing function or class."""
    lines = source.split("\n")
    if not 1 <= line <= len(lines):
        return None
    point = (line - 1, column - 1 if column else len(lines[line - 1]) - len(lines[line - 1].lstrip()))
    root = syntax.parse(source)
    around = syntax.ancestors(root.descendant_for_point_range(point, point))
    definition = next((node for node in around if node.type in ("function_definition", *syntax.CLASSES)), None)
    enclosing, first, last = "file scope", 1, len(lines)
    if definition:
        kind = "function" if definition.type == "function_definition" else "class"
        enclosing = f"{kind} {'::'.join([*syntax.scope_of(definition.parent), syntax.name_of(definition)])}"
        first, last = definition.start_point[0] + 1, definition.end_point[0] + 1
    shown = {
        first if definition else line,
        *range(max(first, line - _LINES_AROUND), min(last, line + _LINES_AROUND) + 1),
    }
    code = "\n".join(
        f"{'>' if number == line else ' '}{number:4} {lines[number - 1][:200]}" for number in sorted(shown)
    )
    return Excerpt(file, enclosing, code)


def _error(diagnostic: Diagnostic, kernel: Files, framework: Files, names_framework: Callable[[str], object]) -> Error:
    origin, _, origin_line = (diagnostic.origin or "").rpartition(":")
    places = [
        (diagnostic.file, kernel, diagnostic.line, diagnostic.column),
        (origin, framework, int(origin_line or 0), None),
    ]
    excerpts = (
        excerpt_at(file, files[file], line, column) for file, files, line, column in places if file in files and line
    )
    cross_file = diagnostic.origin or names_framework(diagnostic.message) or _LINKER.match(diagnostic.message)
    return Error(diagnostic, bool(cross_file), tuple(filter(None, excerpts)))
