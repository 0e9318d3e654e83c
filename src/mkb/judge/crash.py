"""Reads AddressSanitizer's report, and finds the kernel's lines in it."""

import io
import posixpath
import re
from collections.abc import Collection

from mkb.frozen import Frozen

_ERROR = re.compile(r"ERROR: AddressSanitizer: ([\w-]+)")
_ACCESS = re.compile(r"(READ|WRITE)(?: of size (\d+)| memory access)")
_FRAME = re.compile(r"frame (\S+) 0x([0-9a-f]+)")
_MAX_LINES = 4
_MEANINGS = {
    "use-after-poison": "outside a tensor",
    "unknown-crash": "that runs past the end of a tensor or buffer",
    "heap-buffer-overflow": "outside an allocated buffer",
    "stack-buffer-overflow": "outside a local array",
    "global-buffer-overflow": "outside a global array",
    "heap-use-after-free": "in memory that was freed",
    "SEGV": "through a null, wild or misaligned pointer, or into a read-only input",
}
_EVENTS = {"FPE": "an integer division by zero", "ABRT": "a failed assertion or index check, or abort()"}


class SourcePlace(Frozen):
    file: str
    line: int


class Crash(Frozen):
    """What a kernel did wrong, and where. `stack` holds the kernel's own lines, the innermost first."""

    what: str
    stack: tuple[SourcePlace, ...]

    def __str__(self) -> str:
        places = ", called from ".join(f"{place.file}:{place.line}" for place in self.stack)
        return f"{self.what}, at {places}" if places else self.what


def read_crash(report: str, library: bytes, files: Collection[str]) -> Crash | None:
    error, access = _ERROR.search(report), _ACCESS.search(report)
    if not error:
        return None
    kind = error[1]
    size = f" of {access[2]} bytes" if access and access[2] else ""
    action = f"a {access[1].lower()}{size}" if access else "an access"
    what = f"{action} {_MEANINGS[kind]}" if kind in _MEANINGS else _EVENTS.get(kind, kind)

    first_stack = report[error.end() :].split("\n\n")[0]
    offsets = [int(offset, 16) for module, offset in _FRAME.findall(first_stack) if module.endswith("kernel.so")]
    rows = _line_table(library, files)
    places = filter(None, (_place_of(offset, rows) for offset in offsets))
    return Crash(what=what, stack=tuple(dict.fromkeys(places))[:_MAX_LINES])


def _line_table(library: bytes, files: Collection[str]) -> list[tuple[int, SourcePlace | None]]:
    """Returns the address where each run of code begins, in order, with its line in the kernel if it has one."""
    from elftools.elf.elffile import ELFFile

    rows: list[tuple[int, SourcePlace | None]] = []
    try:
        dwarf = ELFFile(io.BytesIO(library)).get_dwarf_info()
        for program in filter(None, map(dwarf.line_program_for_CU, dwarf.iter_CUs())):
            folders = [b"", *program["include_directory"]]
            names = [
                posixpath.normpath(posixpath.join(folders[entry.dir_index], entry.name).decode())
                for entry in program["file_entry"]
            ]
            for state in filter(None, (entry.state for entry in program.get_entries())):
                name = names[state.file - 1]
                # An intrinsic is always inlined, and its code belongs to the line of the kernel that came before.
                if state.end_sequence or not (re.search(r"intrin\.h$|arm_neon\.h$", name) or state.line == 0):
                    own = name in files and not state.end_sequence
                    rows.append((state.address, SourcePlace(file=name, line=state.line) if own else None))
    except Exception:  # A kernel's assembly can put anything in these sections.
        return []
    return sorted(rows, key=lambda row: (row[0], row[1] is not None))


def _place_of(offset: int, rows: list[tuple[int, SourcePlace | None]]) -> SourcePlace | None:
    return next((place for address, place in reversed(rows) if address <= offset), None)
