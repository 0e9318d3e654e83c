"""A kernel's files, line by line, with each of the compiler's diagnostics at its line."""

from collections.abc import Sequence
from dataclasses import dataclass

from mkb.compiler.diagnostics import Diagnostic
from mkb.kernels.kernel import Kernel

_MOST_LINES = 3000  # For a whole kernel. Beyond this limit, only the lines that have a diagnostic are shown.


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    diagnostics: list[Diagnostic]


@dataclass(frozen=True)
class SourceListing:
    name: str
    lines: list[Line]
    left_out: int

    @property
    def has_complaints(self) -> bool:
        return any(line.diagnostics for line in self.lines)


def listings(kernel: Kernel, diagnostics: Sequence[Diagnostic]) -> list[SourceListing]:
    """Returns a listing for each of the kernel's files, with source files before headers."""
    at: dict[tuple[str, int | None], list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        at.setdefault((diagnostic.file, diagnostic.line), []).append(diagnostic)
    found, room, sources = [], _MOST_LINES, kernel.sources
    for name in sorted(kernel.files, key=lambda name: name not in sources):
        # Not splitlines(), which also breaks at characters that the compiler does not count as ends of lines.
        texts = kernel.files[name].replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
        lines = [
            Line(number, text, at.get((name, number), []))
            for number, text in enumerate(texts, 1)
            if number <= room or (name, number) in at
        ]
        found.append(SourceListing(name, lines, len(texts) - len(lines)))
        room -= len(lines)
    return found
