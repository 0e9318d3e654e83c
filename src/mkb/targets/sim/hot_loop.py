"""Finds the loop that a simulated call spends most instructions in, and what bounds it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from mkb.targets.loops.hot_loop import LONGEST, HotLoop, shortest_cycle
from mkb.targets.sim.llvm import Llvm
from mkb.targets.sim.trace import Block, Window


def find_hot_loop(windows: Sequence[Window], texts: Mapping[Block, Sequence[str]], llvm: Llvm) -> HotLoop | None:
    weights = Counter[Block]()
    for block in itertools.chain(*windows):
        weights[block] += block.instructions
    path = shortest_cycle(max(weights, key=weights.__getitem__), _successors(windows).__getitem__)
    start = path.index(min(path))
    instructions = tuple(line for block in path[start:] + path[:start] for line in texts[block])
    if not 0 < len(instructions) <= LONGEST:
        return None
    cycles, bound = llvm.analyser.bottleneck(instructions, llvm.core.width)
    share = round(sum(weights[block] for block in path) / weights.total(), 3)
    return HotLoop(share=share, instructions=instructions, cycles=cycles, bound=bound)


def _successors(windows: Sequence[Window]) -> Mapping[Block, list[Block]]:
    """Returns the blocks that followed each block, the most frequent first."""
    pairs = Counter(pair for window in windows for pair in itertools.pairwise(window))
    successors = defaultdict(list)
    for (block, following), _ in pairs.most_common():
        successors[block].append(following)
    return successors
