"""Reads what the compiler's vectoriser says about a kernel's loops."""

import posixpath
import re
from collections.abc import Collection

from mkb.frozen import Frozen

FLAGS = {
    "gcc": ["-fopt-info-vec-optimized-missed"],
    "clang": ["-Rpass=loop-vectorize", "-Rpass-missed=loop-vectorize", "-Rpass-analysis=loop-vectorize"],
}

_MAX_REMARKS = 30
_REMARK = re.compile(
    r"(?P<file>[^\s:][^:]*):(?P<line>\d{1,9}):\d+: (?:optimized|missed|remark): +(?P<text>.*?)(?: \[-R.*)?$"
)
_SUCCESS = re.compile(r"loop vectorized|vectorized loop")
_LOOP_FAILED = re.compile(r"couldn't vectorize loop|loop not vectorized")


class Remark(Frozen):
    file: str
    line: int
    vectorized: bool
    message: str


def parse_remarks(log: str, files: Collection[str]) -> tuple[Remark, ...]:
    """Returns a remark for each loop of the kernel. A loop counts as vectorised if any copy of it was."""
    said = [match for match in map(_REMARK.match, log.splitlines()) if match]
    loops: dict[tuple[str, int], Remark] = {}
    for match, following in zip(said, [*said[1:], None], strict=False):
        place, text = (posixpath.normpath(match["file"]), int(match["line"])), match["text"]
        vectorized = bool(_SUCCESS.match(text))
        if place[0] not in files or not (vectorized or _LOOP_FAILED.match(text)):
            continue
        if following and following["text"].startswith(("not vectorized", "statement clobbers")) and not vectorized:
            # gcc gives the reason on a line of its own, and may go on to quote its inner form of a statement.
            text = re.sub(r": [^:]*(=|\b_\d|\().*", "", following["text"])
        if place not in loops or (vectorized and not loops[place].vectorized):
            loops[place] = Remark(file=place[0], line=place[1], vectorized=vectorized, message=text[:200])
    return tuple(loops[place] for place in sorted(loops))[:_MAX_REMARKS]
