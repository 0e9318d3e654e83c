"""What the emulator's plugin saw of one call. native/protocol/trace.hpp writes it."""

from typing import NamedTuple

from mkb.targets.wire import Reader


class Block(NamedTuple):
    """Instructions that run one after another, up to a branch."""

    address: int
    instructions: int
    code: bytes


Window = tuple[Block, ...]


class Trace(NamedTuple):
    instructions: int
    l1_lines: int  # The lines that each cache fetched or wrote back.
    l2_lines: int
    mispredictions: int
    windows: tuple[Window, ...]  # Short stretches of the call, spread evenly over it.


def read_trace(reader: Reader) -> Trace:
    def window() -> Window:
        blocks, rest = [], Reader(reader.blob())
        while rest:
            blocks.append(Block(rest.integer(), rest.integer(), rest.blob()))
        return tuple(blocks)

    return Trace(reader.integer(), reader.integer(), reader.integer(), reader.integer(), reader.sequence(window))
