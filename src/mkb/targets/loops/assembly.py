"""Reads a loop's assembly, for x86 in AT&T's syntax or for arm64."""

import re
from collections import Counter
from collections.abc import Sequence

MOST_LINES = 40

_HEAD, _TAIL = 28, 10
_LONGEST_PATTERN = 24
_MOST_NAMED = 6

_STACK_SLOT = re.compile(r"\(%rsp\)|\[sp[,\]]")
# Compilers address the stack through these registers only in functions that keep a frame pointer.
_FRAME_SLOT = re.compile(r"-\w+\(%rbp\)|\[x29[,\]]")
_SETS_FRAME_POINTER = re.compile(r", ?%[re]bp$|^\S+ x29,|\[x29.*!|\[x29\],")
_PARTICULARS = re.compile(r"%[re][a-z0-9]+|(, )?[-#$]+(0x[0-9a-f]+|\d+)|0x[0-9a-f]+|\d+")


def count_spills(instructions: Sequence[str]) -> int:
    """Counts the accesses to fixed places on the stack. An indexed access is to a local array, and is no spill."""
    framed = not any(map(_SETS_FRAME_POINTER.search, instructions))
    accesses = (line for line in instructions if not line.startswith(("lea", "nop")))
    return sum(bool(_STACK_SLOT.search(line) or (framed and _FRAME_SLOT.search(line))) for line in accesses)


def folded(instructions: Sequence[str]) -> list[str]:
    """Returns the instructions in at most MOST_LINES lines. A loop that fits is left whole."""
    if len(instructions) <= MOST_LINES:
        return list(instructions)
    shapes, at = [_shape(line) for line in instructions], 0
    lines: list[tuple[str, Sequence[str]]] = []  # Each with the instructions that it stands for.
    while at < len(shapes):
        length, times = _repeat_at(shapes, at)
        lines += [(line, [line]) for line in instructions[at : at + length]]
        if times > 1:
            above = "line" if length == 1 else f"{length} lines"
            note = f"... the {above} above {times} times in all, with other registers and offsets"
            lines.append((note, instructions[at + length : at + length * times]))
        at += length * times
    texts = [text for text, _ in lines]
    if len(lines) <= MOST_LINES:
        return texts
    return [*texts[:_HEAD], _summary([each for _, hidden in lines[_HEAD:-_TAIL] for each in hidden]), *texts[-_TAIL:]]


def _shape(line: str) -> str:
    """Returns an instruction without its registers' numbers and its offsets."""
    name, _, operands = line.partition(" ")
    return f"{name} {_PARTICULARS.sub('', operands)}"


def _repeat_at(shapes: Sequence[str], at: int) -> tuple[int, int]:
    """Returns the length and the count of the repeats from `at` whose folding saves most lines, or else 1 and 1."""
    best, saved = (1, 1), 1
    for length in range(1, min(_LONGEST_PATTERN, (len(shapes) - at) // 2) + 1):
        pattern, times = shapes[at : at + length], 1
        while shapes[at + length * times : at + length * (times + 1)] == pattern:
            times += 1
        if length * (times - 1) > saved:
            best, saved = (length, times), length * (times - 1)
    return best


def _summary(instructions: Sequence[str]) -> str:
    counts = Counter(line.partition(" ")[0] for line in instructions)
    named = ", ".join(f"{count} {name}" for name, count in counts.most_common(_MOST_NAMED))
    return f"... {len(instructions)} more instructions: {named}{' and others' * (len(counts) > _MOST_NAMED)}"
