"""LLVM's view of a simulated core: the text of its blocks, and the model of its pipeline."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mkb.system.sandbox import Sandbox
from mkb.targets.loops.llvm import Analyser
from mkb.targets.sim.cores import Core
from mkb.targets.sim.trace import Block

# Code that no block holds, since a block ends at a trap, and the pattern of its text. It marks where a block ends.
_SEPARATORS = {
    "arm64": (bytes.fromhex("e0ff3fd4 1f2003d5"), r"\tbrk\t#0xffff\n\tnop\n"),
    # At the end of a page qemu can report a part of an x86 instruction. The first nops complete it.
    "x86_64": (b"\x90" * 15 + b"\xf4\x90", r"(?:\tnop\n)*\thlt\n\tnop\n"),
}


@dataclass(frozen=True)
class Llvm:
    folder: Path
    core: Core
    sandbox: Sandbox

    @property
    def analyser(self) -> Analyser:
        return Analyser(self.folder, self.core.arch, self.core.llvm_cpu, self.sandbox)

    def disassemble(self, blocks: Iterable[Block]) -> dict[Block, list[str]]:
        distinct, (separator, separator_text) = list(dict.fromkeys(blocks)), _SEPARATORS[self.core.arch]
        printed = self.analyser.disassemble(block.code + separator for block in distinct)
        listing = re.sub(r"\s+(//|# ).*|\t\.text\n", "", printed)
        texts = (text.expandtabs(1).splitlines() for text in re.split(separator_text, listing)[:-1])
        return {block: [line.strip() for line in text] for block, text in zip(distinct, texts, strict=True)}
