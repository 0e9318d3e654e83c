"""Printing. Whatever a kernel, a model or a file said is shown as text, never obeyed as markup or escape codes."""

import errno
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class OutputFailed(Exception):
    """A failed write to standard output.

    This is not an OSError, for which Typer and Rich would exit 1, the status that means "not correct".
    """

    def __init__(self, error: OSError) -> None:
        self.error = error
        self.reader_left = error.errno == errno.EPIPE


class _StandardOutput(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            error.filename = f"standard output ({Path('/proc/self/fd/1').resolve()})"
            discard(1)
            raise OutputFailed(error) from None


def guard_stdout() -> None:
    """Makes a failed write to standard output raise OutputFailed, at the print that made it."""
    if sys.stdout:
        buffer = io.BufferedWriter(_StandardOutput(1, "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, sys.stdout.encoding, sys.stdout.errors, line_buffering=True)


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Redirects standard output to standard error, to keep what a solver or its libraries print out of the results."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def discard(stream: int) -> None:
    """Sends a stream that has failed to /dev/null, since Python exits 120 if its own last flush fails."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def plain(text: str) -> str:
    return _CONTROL.sub("?", text)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Iterable[int] = ()) -> None:
    """Prints a table, with the columns whose indices are in `right` aligned to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True, padding=(0, 1))
    numeric = set(right)
    for index, title in enumerate(header):
        table.add_column(Text(plain(title)), justify="right" if index in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))
