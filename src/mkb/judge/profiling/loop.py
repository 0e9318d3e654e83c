"""Finds the loop in which most samples fell."""

import bisect
import re
from collections import Counter
from collections.abc import Sequence

from mkb.compiler.listing import Listing
from mkb.judge.profiling.samples import Samples
from mkb.targets.loops.hot_loop import LONGEST, HotLoop, shortest_cycle

_LEAST_SHARE = 0.05
_DESTINATION = re.compile(r"\b(?:0x)?([0-9a-f]+) <(.*)>$")
_JUMP = re.compile(r"((notrack|bnd) )?(j\w+|b|br|b\.\w+|cbn?z|tbn?z) ")
_NO_NEXT = re.compile(r"((notrack|bnd|repz) )?(jmpq?|retq?|ud2|b|br|brk)( |$)")
_PADDING = re.compile(r"((data16|cs) )*nop|xchg %ax,%ax")
CALL = re.compile(r"(callq?|blr?) ")


class _Blocks:
    """The listing's runs of instructions that have one way in and one way out, each known by its first index."""

    def __init__(self, listing: Listing) -> None:
        self._texts = [each.text for each in listing.instructions]
        indices = {each.address: index for index, each in enumerate(listing.instructions)}
        ends = [index for index, text in enumerate(self._texts) if _JUMP.match(text) or _NO_NEXT.match(text)]
        jumps = ((index, _DESTINATION.search(self._texts[index])) for index in ends)
        self._targets = {index: indices[at] for index, to in jumps if to and (at := int(to[1], 16)) in indices}
        self._starts = sorted({0, len(self._texts), *self._targets.values(), *(index + 1 for index in ends)})

    def holding(self, index: int) -> int:
        return self._starts[bisect.bisect_right(self._starts, index) - 1]

    def span(self, block: int) -> range:
        return range(block, self._starts[bisect.bisect_right(self._starts, block)])

    def successors(self, block: int) -> list[int]:
        last = self.span(block)[-1]
        falls_through = last + 1 < len(self._texts) and not _NO_NEXT.match(self._texts[last])
        return ([self._targets[last]] if last in self._targets else []) + [last + 1] * falls_through


def hot_loop_of(samples: Samples, listing: Listing) -> HotLoop | None:
    """Returns the shortest way round the block with most samples, with no estimate of its cycles yet."""
    blocks, weights = _Blocks(listing), Counter[int]()
    for spot, count in samples.counts.items():
        if spot.instruction is not None:
            weights[blocks.holding(spot.instruction)] += count
    if not weights:
        return None
    hottest = max(weights, key=weights.__getitem__)
    path = shortest_cycle(hottest, lambda block: sorted(blocks.successors(block), key=lambda each: -weights[each]))
    start = path.index(min(path))
    indices = [index for block in path[start:] + path[:start] for index in blocks.span(block)]
    share = sum(weights[block] for block in path) / samples.counts.total()
    if share < _LEAST_SHARE or len(indices) > LONGEST:
        return None
    inside = {listing.instructions[index].address for index in indices}
    texts = (listing.instructions[index].text for index in indices)
    return HotLoop(
        share=round(share, 3),
        instructions=tuple(_with_labels(text, inside) for text in texts if not _PADDING.match(text)),
        sampled=True,
        where=_where(indices, listing),
    )


def _with_labels(text: str, inside: set[int]) -> str:
    """Replaces an address, which says nothing to a reader, and which an assembler would refuse."""
    if not (to := _DESTINATION.search(text)):
        return text
    if CALL.match(text):
        label = to[2].removesuffix("@plt")[:60]
    else:
        label = (".Lloop" if int(to[1], 16) in inside else ".Lout") if _JUMP.match(text) else ".Ldata"
    return text[: to.start()] + label


def _where(indices: Sequence[int], listing: Listing) -> str | None:
    """Names the innermost function that holds nearly all of the loop, with the loop's lines in it."""
    stacks = [stack for index in indices if (stack := listing.stacks[listing.instructions[index].stack])]
    held = Counter(key for stack in stacks for key in dict.fromkeys(frame[:2] for frame in stack))
    for function, file, _ in max(stacks, key=len, default=()):
        if held[function, file] >= 0.9 * len(stacks):
            lines = {frame.line for stack in stacks for frame in stack if frame[:2] == (function, file)}
            return f"{file}:{min(lines)}{f'-{max(lines)}' * (len(lines) > 1)}, in {function}"
    return None
