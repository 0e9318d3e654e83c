"""Kernels compared as code, whatever their layout, comments and file names."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from mkb.frozen import digest
from mkb.kernel import HEADER_SUFFIXES, SOURCE_SUFFIXES, Kernel
from mkb.solvers.library import LIBRARY

# About ten lines: longer than the idioms that any two authors share.
_PASSAGE_TOKENS = 100

_TOKEN = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:\\.|[^"\\\n])*"|\w+|\S)""", re.DOTALL)


def fingerprint(kernel: Kernel) -> str:
    return digest(*sorted(file_fingerprints(kernel)))


def file_fingerprints(kernel: Kernel) -> set[str]:
    return set(map(_fingerprint, kernel.files.values()))


def quotes_library(kernel: Kernel) -> bool:
    """Whether it holds a passage of the library's kernels or of their shared headers."""
    return any(not _library_passages().isdisjoint(_passages(source)) for source in kernel.files.values())


@lru_cache(maxsize=1024)
def _fingerprint(source: str) -> str:
    return digest(" ".join(_tokens(source)))


@cache
def _library_passages() -> set[int]:
    files: Iterable[str] = (
        path.read_text(encoding="utf-8")
        for path in LIBRARY.rglob("*")
        if path.name.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES)
    )
    return {passage for source in files for passage in _passages(source)}


def _passages(source: str) -> Iterator[int]:
    tokens = _tokens(source)
    return (hash(tokens[start : start + _PASSAGE_TOKENS]) for start in range(len(tokens) - _PASSAGE_TOKENS + 1))


def _tokens(source: str) -> tuple[str, ...]:
    return tuple(filter(None, _TOKEN.findall(source)))
