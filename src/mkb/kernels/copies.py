"""Compares kernels as code, whatever their layout, comments and file names."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from mkb.frozen import digest
from mkb.kernels.kernel import Kernel
from mkb.kernels.library import kernel_by_operators, library_sources
from mkb.kernels.tokens import Token, tokenize
from mkb.tasks import catalog

_QUOTE_TOKENS = 100  # About ten lines: longer than the idioms that any two authors share.
_SPAN_TOKENS = 24  # Shorter runs, such as the head of a loop, are in everyone's code.
_MOST = 0.7
_FEWEST_SPANS = 200  # A smaller kernel is a plain loop in the usual boilerplate, which is nobody's copy.
_KEYWORDS = re.compile(r"for|while|if|else|return|struct|class|template|const|constexpr|auto|float|void|using")


def fingerprint(kernel: Kernel) -> str:
    """Returns a hash that is equal for kernels with the same code."""
    return digest(*sorted(file_fingerprints(kernel)))


def file_fingerprints(kernel: Kernel) -> set[str]:
    return set(map(_fingerprint, kernel.files.values()))


def quotes_library(kernel: Kernel) -> bool:
    """Returns whether a kernel holds a passage of the library, word for word."""
    return not _library_quotes().isdisjoint(_quotes(kernel.files.values()))


def is_from_library(kernel: Kernel, task: str) -> bool:
    """Returns whether most of a kernel is in the library, or it holds most of the library's kernel for the task.

    Renaming, cutting and padding do not hide such a copy.
    """
    spans, original = _spans(kernel.files.values()), _original(task)
    if len(spans) >= _FEWEST_SPANS and len(spans & _library_spans()) >= _MOST * len(spans):
        return True
    return bool(original) and len(spans & original) >= _MOST * len(original)


@lru_cache(maxsize=1024)
def _fingerprint(source: str) -> str:
    return digest(*_words(source))


def _words(source: str) -> list[str]:
    return ["".join(text.split()) if kind == "directive" else text for kind, text in tokenize(source)]


def _quotes(sources: Iterable[str]) -> frozenset[int]:
    return _runs(map(_words, sources), _QUOTE_TOKENS)


def _spans(sources: Iterable[str]) -> frozenset[int]:
    unnamed = ([_unnamed(token) for token in tokenize(source) if token.kind != "directive"] for source in sources)
    return _runs(unnamed, _SPAN_TOKENS)


def _runs(files: Iterable[Sequence[str]], length: int) -> frozenset[int]:
    """Returns a hash of each run of `length` words within a file."""
    return frozenset(
        hash(run) for words in files for run in zip(*(words[start:] for start in range(length)), strict=False)
    )


def _unnamed(token: Token) -> str:
    return "name" if token.kind == "name" and not _KEYWORDS.fullmatch(token.text) else token.text


@cache
def _original(task: str) -> frozenset[int]:
    listing = catalog.all_listings().get(task)  # The task may be from an earlier catalog.
    kernel = kernel_by_operators(listing.operator) if listing else None
    return _spans(kernel.files.values() if kernel else ())


@cache
def _library_quotes() -> frozenset[int]:
    return _quotes(library_sources())


@cache
def _library_spans() -> frozenset[int]:
    return _spans(library_sources())
