"""Finds the loop in which most samples fell."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from mkb.compiler.listing import Listing
from mkb.judge.profiling.samples import Samples
from mkb.targets.loops.hot_loop import LONGEST, HotLoop, shortest_cycle

_LEAST_SHARE = 0.05
_CANDIDATES = 32
_NEARLY_ALL = 0.9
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
    """Returns the shortest way round a block that has many samples, with no estimate of its cycles yet."""
    blocks, weights, own = _Blocks(listing), Counter[int](), Counter[int]()
    for spot, count in samples.counts.items():
        if spot.instruction is not None:
            weights[block := blocks.holding(spot.instruction)] += count
            own[block] += count * (not spot.library)

    def around(first: int) -> tuple[int, list[int]]:
        path = shortest_cycle(first, lambda block: sorted(blocks.successors(block), key=lambda each: -weights[each]))
        # Code with no way back may be the body of a caller's loop, but is not hot for making one long call.
        return sum(weights[block] for block in path) if first in blocks.successors(path[-1]) else own[first], path

    # Templates and inlining make several loops of one in the source. They count together, and the hottest is shown.
    copies, taken = defaultdict[str | int, list[HotLoop]](list), set[int]()
    for block, _ in weights.most_common(_CANDIDATES):
        count, path = around(block)
        start = path.index(min(path))
        indices = [index for each in path[start:] + path[:start] for index in blocks.span(each)]
        if taken.isdisjoint(path) and len(indices) <= LONGEST:
            taken.update(path)
            loop = _loop(indices, count / samples.counts.total(), listing)
            copies[loop.where or block].append(loop)
    hottest = max(copies.values(), key=_share, default=[])
    if _share(hottest) < _LEAST_SHARE:
        return None
    return hottest[0].model_copy(update={"share": round(_share(hottest), 3), "copies": len(hottest)})


def _share(loops: Sequence[HotLoop]) -> float:
    return sum(loop.share for loop in loops)


def _loop(indices: Sequence[int], share: float, listing: Listing) -> HotLoop:
    inside = {listing.instructions[index].address for index in indices}
    texts = (listing.instructions[index].text for index in indices)
    return HotLoop(
        share=share,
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
    lines = defaultdict(list)  # By a function, its file, and the calls through which it is inlined.
    for stack in stacks:
        for depth, frame in enumerate(stack):
            lines[frame.function, frame.file, stack[depth + 1 :]].append(frame.line)
    holders = [key for key, held in lines.items() if len(held) >= _NEARLY_ALL * len(stacks)]
    if not holders:
        return None
    function, file, _ = innermost = max(holders, key=lambda key: len(key[2]))
    first, last = min(lines[innermost]), max(lines[innermost])
    return f"{file}:{first}{f'-{last}' * (last > first)}, in {function}"
