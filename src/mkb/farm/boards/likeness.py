"""Whether a kernel is one of our library's, or a copy with other names, comments, layout, cuts or padding."""

import re
from functools import cache

from mkb.kernel import HEADER_SUFFIXES, SOURCE_SUFFIXES, Kernel
from mkb.solvers.library import LIBRARY, library_kernel
from mkb.solvers.solver import TryEnded
from mkb.tasks import catalog

_SPAN = 24  # Tokens. Shorter runs, such as the head of a loop, are in everyone's code.
_MOST = 0.7
_FEWEST_SPANS = 200  # A plain loop in the frame that every kernel has is nobody's copy.

# Each of the things that are passed over may run to the end, so that an unclosed one takes no second look.
_TOKEN = re.compile(r"//.*|/\*(?s:.*?)(?:\*/|\Z)|#[ \t]*(?:include|pragma).*|(\w+|\S)")
_KEYWORDS = re.compile(r"for|while|if|else|return|struct|class|template|const|constexpr|auto|float|void|using|\d.*")


def is_from_library(kernel: Kernel, task: str) -> bool:
    """True if most of it is in the library, or if it holds most of the library's kernel for the task."""
    spans, original = _spans(*kernel.files.values()), _original(task)
    if len(spans) >= _FEWEST_SPANS and len(spans & _whole_library()) >= _MOST * len(spans):
        return True
    return bool(original) and len(spans & original) >= _MOST * len(original)


def _spans(*sources: str) -> frozenset[int]:
    spans: set[int] = set()
    for source in sources:
        tokens = [_unnamed(token) for token in _TOKEN.findall(source) if token]
        spans.update(map(hash, zip(*(tokens[start:] for start in range(_SPAN)), strict=False)))
    return frozenset(spans)


def _unnamed(token: str) -> str:
    return "name" if token.isidentifier() and not _KEYWORDS.fullmatch(token) else token


@cache
def _original(task: str) -> frozenset[int]:
    try:
        return _spans(*library_kernel(catalog.listings()[task].operator).files.values())
    except (KeyError, TryEnded):  # The task is from an earlier catalog, or the library has nothing for it.
        return frozenset()


@cache
def _whole_library() -> frozenset[int]:
    paths = (path for path in LIBRARY.rglob("*") if path.suffix in SOURCE_SUFFIXES + HEADER_SUFFIXES)
    return _spans(*(path.read_text(encoding="utf-8") for path in paths))
