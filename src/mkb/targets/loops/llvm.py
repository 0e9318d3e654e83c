"""LLVM's machine code analyser, which models a core's pipeline."""

import json
import math
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mkb.compiler.device import Arch
from mkb.errors import Fault, MkbError
from mkb.system.home import scratch
from mkb.system.sandbox import Limits, Sandbox

# The models change from one release to the next, so every estimate uses this one. Debian 12 and 13 both have it.
VERSION = 19

_LIMITS = Limits(seconds=300, memory_bytes=2 << 30, file_bytes=256 << 20)
_TRIPLES = {"arm64": "aarch64", "x86_64": "x86_64"}
_EVERY_EXTENSION = {"arm64": ("-mattr=+all",), "x86_64": ()}
_LOOP_ITERATIONS = 100
_SATURATED = 0.85  # The share of the time for which a part of the core must be busy to count as the bottleneck.


class Analysis(NamedTuple):
    cycles_per_instruction: float
    width: float  # The least cycles of an iteration, by how many operations the core takes in at once.
    busiest: tuple[str, ...]  # The units with the most work.
    pressure: float  # The cycles of an iteration for which each of those is busy.


@dataclass(frozen=True)
class Analyser:
    """Runs LLVM's tools in the sandbox, since they read code that a kernel chose."""

    folder: Path
    arch: Arch
    cpu: str  # As LLVM names it.
    sandbox: Sandbox

    def analyse(self, loops: Sequence[Sequence[str]], iterations: int) -> list[Analysis]:
        """Runs each list of instructions through the pipeline's model as a loop, with every load in the L1 cache."""
        flags = [f"-mtriple={_TRIPLES[self.arch]}", f"-mcpu={self.cpu}", "-json", "-instruction-info=false"]
        flags += [f"-iterations={iterations}", "-call-latency=1", "-skip-unsupported-instructions=any"]
        lines = (line for loop in loops for line in ("# LLVM-MCA-BEGIN", *loop, "# LLVM-MCA-END"))
        report = json.loads(self._run("llvm-mca", flags, lines) or "{}")
        if not report.get("CodeRegions"):
            raise Fault("llvm_failed", f"llvm-mca could not model these instructions on {self.cpu}")
        return [_analysis(region, report["TargetInfo"]["Resources"]) for region in report["CodeRegions"]]

    def bottleneck(self, loop: Sequence[str], width: float = math.inf) -> tuple[float, str]:
        """Returns an iteration's cycles and their bound, on a core that takes in `width` instructions a cycle."""
        (analysis,) = self.analyse([loop], _LOOP_ITERATIONS)
        intake = max(analysis.width, len(loop) / width)
        cycles = max(intake, analysis.cycles_per_instruction * len(loop))
        return round(cycles, 2), _bound(analysis, intake, cycles)

    def disassemble(self, codes: Iterable[bytes]) -> str:
        lines = (" ".join(map(hex, code)) for code in codes)
        return self._run("llvm-mc", ["--disassemble", f"-triple={_TRIPLES[self.arch]}"], lines)

    def _run(self, tool: str, flags: Sequence[str], lines: Iterable[str]) -> str:
        with scratch() as folder:
            (folder / "input").write_text("".join(f"{line}\n" for line in lines))
            command = [str(self.folder / tool), *flags, *_EVERY_EXTENSION[self.arch], "input", "-o", "output"]
            finished = self.sandbox.run(
                command, folder=folder, limits=_LIMITS, readable=[self.folder.parent, "/proc/cpuinfo"], environment={}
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


def _bound(loop: Analysis, intake: float, cycles: float) -> str:
    if loop.pressure >= max(intake, _SATURATED * cycles):
        return f"the execution units {', '.join(loop.busiest)}, each busy for {loop.pressure:.1f} cycles"
    if intake >= _SATURATED * cycles:
        return "the number of instructions, which the core cannot take in any faster"
    return "instructions that wait for each other's results"


def find_llvm() -> Path:
    """Returns the folder that holds LLVM's programs."""
    if found := shutil.which(f"llvm-mca-{VERSION}"):
        return Path(found).resolve().parent
    raise MkbError(
        "no_llvm", f"llvm-mca-{VERSION} was not found; on Debian and Ubuntu, run `apt install llvm-{VERSION}`"
    )
