"""Makes findings of a correct kernel's samples, on the machine that has the device."""

import re

from mkb.compiler.device import Device
from mkb.compiler.listing import Listing
from mkb.compiler.runtime import host_sandbox
from mkb.errors import MkbError
from mkb.judge.failure import explain
from mkb.judge.findings import Findings
from mkb.judge.profiling.loop import CALL, hot_loop_of
from mkb.judge.profiling.places import places_of
from mkb.judge.profiling.samples import read_samples
from mkb.system.sandbox import Guard
from mkb.targets.loops.hot_loop import HotLoop
from mkb.targets.loops.llvm import Analyser, find_llvm
from mkb.targets.observation import Side
from mkb.targets.sim.cores import CORES

_FEWEST_SAMPLES = 50


def with_profile(findings: Findings, kernel: Side, listing: Listing, timeout_s: float) -> Findings:
    if kernel.failure:
        problem = f"as it was sampled, the kernel {explain(kernel.failure, timeout_s)[1]}"
        return findings.model_copy(update={"profile_problem": problem})
    samples = read_samples(kernel.samples, listing)
    if not samples or samples.counts.total() < _FEWEST_SAMPLES:
        return findings.model_copy(update={"profile_problem": "the kernel's worker gave too few samples"})
    return findings.model_copy(
        update={"places": places_of(samples, listing), "hot_loop": hot_loop_of(samples, listing)}
    )


def analysed(loop: HotLoop, device: Device, required: Guard) -> HotLoop:
    """Returns the loop with LLVM's estimate of its cycles and their bound, or with the reason why there is none."""
    try:
        if calls := [line.partition(" ")[2] for line in loop.instructions if CALL.match(line)]:
            raise MkbError("not_analysed", f"it calls {calls[0]}, whose instructions are not known")
        analyser = Analyser(find_llvm(), device.arch, _llvm_cpu(device), host_sandbox(required))
        cycles, bound = analyser.bottleneck(loop.instructions)
    except MkbError as error:
        return loop.model_copy(update={"not_analysed": error.message})
    return loop.model_copy(update={"cycles": cycles, "bound": bound})


def _llvm_cpu(device: Device) -> str:
    """Returns LLVM's name for the core that a kernel's first thread runs on."""
    if named := re.match(r"Cortex-\w+|Neoverse \w+", "".join(device.core_kinds[:1])):
        name = named[0].lower().replace(" ", "-")
        return CORES[name].llvm_cpu if name in CORES else name
    if device.system == "android":
        raise MkbError("not_analysed", f"LLVM has no model that is known to fit the cores of {device.model}")
    return "native"
