"""Picks the vectoriser's remarks that can lead to a gain: those on plain inner loops that are on the clock."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tree_sitter import Node

from mkb.compiler.remarks import Remark
from mkb.kernels.tokens import without
from mkb.solvers.moka.tools import syntax
from mkb.solvers.moka.tools.repository import Files

_TIMED = ("run", "onExecute")
_LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_WORD = re.compile(r"[A-Za-z_]\w*")
_VECTOR_CODE = re.compile(r"_mm\d*_\w+|__m\d+\w*|v\w+_(?:bf|[fsup])\d+(?:_x\d)?|\w+\d+x\d+(?:x\d)?_t|(?:__)?asm(?:__)?")


def remarks_worth_reading(remarks: Sequence[Remark], kernel: Files) -> list[Remark]:
    """Returns the remarks, less those on outer loops, on loops of intrinsics, and on code that `run` never reaches.

    A loop counts as an inner loop if the loops inside it have no remarks, as when the compiler has unrolled them.
    """
    roots = {name: syntax.parse(source) for name, source in kernel.items()}
    uses: dict[str, set[str]] = defaultdict(set)
    for root in roots.values():
        for function in _below(root, "function_definition", "preproc_function_def"):
            uses[_name(function)] |= _words(function)
    timed = _reached(_TIMED, uses)

    def is_worth_reading(remark: Remark) -> bool:
        around = [loop for loop in _below(roots[remark.file], *_LOOPS) if _holds(loop, remark)]
        if not around:
            return False
        loop = around[-1]
        function = next((node for node in syntax.ancestors(loop) if node.type == "function_definition"), None)
        return (
            not any(other != remark and other.file == remark.file and _holds(loop, other) for other in remarks)
            and (function is None or _name(function) in timed)
            and not any(map(_VECTOR_CODE.fullmatch, _reached(_words(loop), uses)))
        )

    return [remark for remark in remarks if remark.file in roots and is_worth_reading(remark)]


def _holds(loop: Node, remark: Remark) -> bool:
    return loop.start_point[0] < remark.line <= loop.end_point[0] + 1


def _below(root: Node, *types: str) -> Iterator[Node]:
    """Yields the nodes of these types, from `root` down, each before those inside it."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in types:
            yield node
        waiting += reversed(node.named_children)


def _reached(names: Iterable[str], uses: Mapping[str, set[str]]) -> set[str]:
    """Returns the names, with all that the functions of these names mention, directly or through other functions."""
    reached = set(names)
    while more := set().union(*(uses.get(name, ()) for name in reached)) - reached:
        reached |= more
    return reached


def _name(function: Node) -> str:
    return syntax.name_of(function).partition("<")[0].rpartition("::")[2]


def _words(node: Node) -> set[str]:
    return set(_WORD.findall(without(syntax.text_of(node), "comment", "string")))
