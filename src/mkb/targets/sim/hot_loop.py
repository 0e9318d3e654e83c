"""Finds the loop that a call spends most instructions in, and what bounds it."""

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence

from mkb.targets.sim.estimate import HotLoop
from mkb.targets.sim.llvm import Analysis, Llvm
from mkb.targets.sim.trace import Block, Window

_ITERATIONS = 100
_LONGEST = 1000  # In instructions.
_SATURATED = 0.85  # The share of the time for which a part of the core must be busy to count as the bottleneck.


def find_hot_loop(windows: Sequence[Window], texts: Mapping[Block, Sequence[str]], llvm: Llvm) -> HotLoop | None:
    weights = Counter[Block]()
    for block in itertools.chain(*windows):
        weights[block] += block.instructions
    path = _shortest_cycle(max(weights, key=weights.__getitem__), windows)
    start = path.index(min(path))
    instructions = tuple(line for block in path[start:] + path[:start] for line in texts[block])
    if not 0 < len(instructions) <= _LONGEST:
        return None
    (analysis,) = llvm.analyse([instructions], _ITERATIONS)
    intake = max(analysis.width, len(instructions) / llvm.core.width)
    cycles = max(intake, analysis.cycles_per_instruction * len(instructions))
    return HotLoop(
        share=round(sum(weights[block] for block in path) / weights.total(), 3),
        instructions=instructions,
        cycles=round(cycles, 2),
        bound=_bottleneck(analysis, intake, cycles),
    )


def _shortest_cycle(first: Block, windows: Sequence[Window]) -> list[Block]:
    """Returns the fewest blocks that lead from `first` back to it, or `first` alone if the windows show no way back."""
    successors = defaultdict(list)
    for (block, following), _ in Counter(
        pair for window in windows for pair in itertools.pairwise(window)
    ).most_common():
        successors[block].append(following)
    paths, seen = deque([[first]]), {first}
    while paths:
        path = paths.popleft()
        if first in successors[path[-1]]:
            return path
        paths.extend([*path, block] for block in successors[path[-1]] if block not in seen)
        seen.update(successors[path[-1]])
    return [first]


def _bottleneck(loop: Analysis, intake: float, cycles: float) -> str:
    if loop.pressure >= max(intake, _SATURATED * cycles):
        return f"the execution units {', '.join(loop.busiest)}, each busy for {loop.pressure:.1f} cycles"
    if intake >= _SATURATED * cycles:
        return "the number of instructions, which the core cannot take in any faster"
    return "instructions that wait for each other's results"
