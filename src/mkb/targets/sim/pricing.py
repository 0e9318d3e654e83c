"""Turns a call's trace into cycles."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from mkb.targets.sim.cores import L2_LINE_CYCLES, MEMORY_LINE_CYCLES
from mkb.targets.sim.estimate import CycleEstimate
from mkb.targets.sim.hot_loop import find_hot_loop
from mkb.targets.sim.llvm import Llvm
from mkb.targets.sim.trace import Block, Trace, Window

_WINDOWS_OF_A_KIND = 3
_ITERATIONS = 6  # Enough that filling and draining the pipeline adds little.


def price(trace: Trace, llvm: Llvm) -> CycleEstimate:
    windows = [window for window in trace.windows if window]
    texts = llvm.disassemble(block for window in windows for block in window)
    return CycleEstimate(
        instructions=trace.instructions,
        execution_cycles=round(trace.instructions * _cycles_per_instruction(windows, texts, llvm)),
        misprediction_cycles=trace.mispredictions * llvm.core.misprediction_cycles,
        l2_cycles=trace.l1_lines * L2_LINE_CYCLES,
        memory_cycles=trace.l2_lines * MEMORY_LINE_CYCLES,
        hot_loop=find_hot_loop(windows, texts, llvm),
    )


def _cycles_per_instruction(windows: Sequence[Window], texts: Mapping[Block, Sequence[str]], llvm: Llvm) -> float:
    """Prices whole windows, since pricing each block as a loop would invent dependencies.

    Windows that run the same blocks are of one kind, and only a few of each kind are priced. LLVM is slow to read them.
    """
    kinds = defaultdict(list)
    for window in windows:
        kinds[frozenset(window)].append(window)
    samples = (kind[:: math.ceil(len(kind) / _WINDOWS_OF_A_KIND)] for kind in kinds.values())
    loops = [[line for window in sample for block in window for line in texts[block]] for sample in samples]
    costs = [
        max(each.cycles_per_instruction, 1 / llvm.core.width) for each in llvm.analyser.analyse(loops, _ITERATIONS)
    ]
    return statistics.fmean(costs, weights=list(map(_instructions, kinds.values())))


def _instructions(windows: Iterable[Window]) -> int:
    return sum(block.instructions for window in windows for block in window)
