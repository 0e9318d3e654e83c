"""LLVM's disassembler and its machine code analyser, which model a core's pipeline."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mkb.errors import Fault, MkbError
from mkb.system.home import scratch
from mkb.system.sandbox import Limits, Sandbox
from mkb.targets.sim.cores import Core
from mkb.targets.sim.trace import Block

# The models change from one release to the next, so every estimate uses this one. Debian 12 and 13 both have it.
VERSION = 19

_LIMITS = Limits(seconds=300, memory_bytes=2 << 30, file_bytes=256 << 20)


class _Dialect(NamedTuple):
    triple: str
    everything: tuple[str, ...]  # The flags that let LLVM know every extension.
    # Code that no block holds, since a block ends at a trap, and the pattern of its text. It marks where a block ends.
    separator: bytes
    separator_text: str


_DIALECTS = {
    "arm64": _Dialect("aarch64", ("-mattr=+all",), bytes.fromhex("e0ff3fd4 1f2003d5"), r"\tbrk\t#0xffff\n\tnop\n"),
    # At the end of a page qemu can report a part of an x86 instruction. The first nops complete it.
    "x86_64": _Dialect("x86_64", (), b"\x90" * 15 + b"\xf4\x90", r"(?:\tnop\n)*\thlt\n\tnop\n"),
}


class Analysis(NamedTuple):
    cycles_per_instruction: float
    width: float  # The least cycles of an iteration, by how many operations the core takes in at once.
    busiest: tuple[str, ...]  # The units with the most work.
    pressure: float  # The cycles of an iteration for which each of those is busy.


@dataclass(frozen=True)
class Llvm:
    """Runs LLVM's tools in the sandbox, since they read code that a kernel chose."""

    folder: Path
    core: Core
    sandbox: Sandbox

    def disassemble(self, blocks: Iterable[Block]) -> dict[Block, list[str]]:
        distinct, dialect = list(dict.fromkeys(blocks)), _DIALECTS[self.core.arch]
        lines = (" ".join(map(hex, block.code + dialect.separator)) for block in distinct)
        flags = ["--disassemble", f"-triple={dialect.triple}", *dialect.everything]
        listing = re.sub(r"\s+(//|# ).*|\t\.text\n", "", self._run("llvm-mc", flags, lines))
        texts = (text.expandtabs(1).splitlines() for text in re.split(dialect.separator_text, listing)[:-1])
        return {block: [line.strip() for line in text] for block, text in zip(distinct, texts, strict=True)}

    def analyse(self, loops: Sequence[Sequence[str]], iterations: int) -> list[Analysis]:
        """Runs each list of instructions through the pipeline's model as a loop, with every load in the L1 cache."""
        dialect = _DIALECTS[self.core.arch]
        flags = [f"-mtriple={dialect.triple}", f"-mcpu={self.core.llvm_cpu}", *dialect.everything, "-json"]
        flags += [f"-iterations={iterations}", "-call-latency=1", "-skip-unsupported-instructions=any"]
        lines = (line for loop in loops for line in ("# LLVM-MCA-BEGIN", *loop, "# LLVM-MCA-END"))
        report = json.loads(self._run("llvm-mca", [*flags, "-instruction-info=false"], lines))
        return [_analysis(region, report["TargetInfo"]["Resources"]) for region in report["CodeRegions"]]

    def _run(self, tool: str, flags: Sequence[str], lines: Iterable[str]) -> str:
        with scratch() as folder:
            (folder / "input").write_text("".join(f"{line}\n" for line in lines))
            command = [str(self.folder / tool), *flags, "input", "-o", "output"]
            finished = self.sandbox.run(
                command, folder=folder, limits=_LIMITS, readable=[self.folder.parent], environment={}
            )
            if not finished.ok:
                raise Fault("llvm_failed", f"{tool} could not read a call's instructions: {finished.log[-500:]}")
            return (folder / "output").read_text(errors="replace")


def _analysis(region: Mapping[str, Any], units: Sequence[str]) -> Analysis:
    summary, usage = region["SummaryView"], region["ResourcePressureView"]["ResourcePressureInfo"]
    # The row after the last instruction has the totals.
    totals = [each for each in usage if each["InstructionIndex"] == len(region["Instructions"])]
    busy = {units[each["ResourceIndex"]].partition(".")[0]: each["ResourceUsage"] for each in totals}
    most = max(busy.values(), default=0)
    return Analysis(
        cycles_per_instruction=summary["TotalCycles"] / summary["Instructions"],
        width=summary["TotaluOps"] / summary["Iterations"] / summary["DispatchWidth"],
        busiest=tuple(unit for unit, cycles in busy.items() if cycles >= 0.95 * most),
        pressure=most,
    )


def find_llvm() -> Path:
    """Returns the folder that holds LLVM's programs."""
    if found := shutil.which(f"llvm-mca-{VERSION}"):
        return Path(found).resolve().parent
    raise MkbError(
        "no_llvm", f"llvm-mca-{VERSION} was not found; on Debian and Ubuntu, run `apt install llvm-{VERSION}`"
    )
