"""Estimates and times the library's kernels, at a task's own shape and on ordinary values. Every call is verified."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

from library_arm_rig import SIMULATOR, kept, with_ordinary_values

from mkb.compiler.device import Device
from mkb.compiler.runtime import KERNEL_HEADER, kernel_flags
from mkb.engines.engine import Conversion
from mkb.engines.registry import engine_named
from mkb.errors import MkbError
from mkb.frozen import Frozen, digest
from mkb.judge.evaluation import Evaluation
from mkb.kernels.library import kernel_for
from mkb.pipeline.building import BuildStage, Built
from mkb.pipeline.conditions import as_kernels_see
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage, plan_for, verdict_on
from mkb.system.sandbox import ALL_GUARDS
from mkb.targets.cpu import CPUS
from mkb.targets.loops.llvm import find_llvm
from mkb.targets.sim.cores import Cache, Core
from mkb.targets.sim.simulator import Simulator
from mkb.tasks.task import Task

_SEED = 0
_X86_WIDTH = 8  # No x86 core takes in more instructions. LLVM's model of a narrower core has its own limit.


class Estimate(Frozen):
    speedup: float = 0
    by_instructions: float = 0
    bounds: str = ""  # The kernel's and MNN's.
    problem: str | None = None


class Rig:
    def __init__(self, target: str, core: str | None, folder: Path) -> None:
        self._timed, self._folder = DeviceStage(target), folder
        self._options, self._builder = Measuring.of(), BuildStage()
        device = as_kernels_see(self._timed.device, self._options)
        if device.timing != "measured":
            raise MkbError("usage", f"{target} gives no times; use --target host or --target android")
        if (device.arch == "arm64") != bool(core):
            cure = "leave out --core" if core else "name the nearest simulated core with --core"
            raise MkbError("usage", f"{target} has an {device.arch} CPU; {cure}")
        simulated = f"sim:{core}" if core else Simulator("sim:host", _this_x86(device), ALL_GUARDS)
        self._simulated = DeviceStage(simulated)
        self._alone: dict[str, Built] = {}
        self._method = digest(*(path.read_bytes() for path in sorted(SIMULATOR)), repr(self._simulated.device))
        self.title = f"{self._simulated.device.model} against times of {device.model}"
        folder.mkdir(parents=True, exist_ok=True)

    def estimate(self, task: Task) -> Estimate:
        self._build(task, self._timed)  # Now, so that no compiler runs between the timings of a later run.
        built = self._build(task, self._simulated)
        if not built.conversion.model:
            return Estimate(problem=built.conversion.problem)

        def estimate_now() -> bytes:
            return _estimate_in(self._evaluate(task, built, self._simulated)).model_dump_json().encode()

        key = digest(self._method, task.hash, built.build.binary.kernel, built.build.binary.baseline_runner)
        return Estimate.model_validate_json(kept(self._folder / f"{key}.json", estimate_now))

    def time(self, task: Task) -> Evaluation:
        return self._evaluate(task, self._build(task, self._timed), self._timed)

    def _evaluate(self, task: Task, built: Built, stage: DeviceStage) -> Evaluation:
        task = with_ordinary_values(task)
        built = stage.with_right_baseline(task, built)
        plan = stage.fitted(replace(plan_for(task, built, _SEED), hidden=(), profiles=0))
        plan = replace(plan, budget_ns=0) if plan.traced else plan
        return verdict_on(task, plan, built, stage.observe(plan, built), stage.target, stage.device)

    def _build(self, task: Task, stage: DeviceStage) -> Built:
        """Compiles each kernel once for a platform, so on x86 the code that is timed is the code that was simulated."""
        device = self._timed.device if stage.device.platform == self._timed.device.platform else stage.device
        if device.platform not in self._alone:
            self._alone[device.platform] = self._builder.baseline_alone(Conversion(), device, self._options)
        alone, kernel = self._alone[device.platform], kernel_for(task)

        def compile_now() -> bytes:
            build = self._builder.compile(kernel, device, self._options).build
            if not build.binary:
                raise MkbError("compile_error", f"the library's {task.operator} does not compile: {build.problem}")
            return build.binary.kernel

        key = digest(kernel.hash, KERNEL_HEADER.read_bytes(), alone.compiler, *kernel_flags(device))
        conversion = engine_named(self._options.engine).convert(task, self._builder.sandbox)
        built = alone.with_parts(kernel=kept(self._folder / f"{key}.so", compile_now))
        return built.model_copy(update={"conversion": conversion})


def _estimate_in(result: Evaluation) -> Estimate:
    if not result.speedup:
        return Estimate(problem=result.message)
    return Estimate(
        speedup=result.speedup,
        by_instructions=result.baseline_instructions / result.kernel_instructions,
        bounds=f"{result.kernel_estimate.bound}, {result.baseline_estimate.bound}",
    )


def _this_x86(device: Device) -> Core:
    """Returns this machine's core: the model that LLVM finds nearest, with the caches that Linux reports."""
    about = subprocess.run([find_llvm() / "llvm-mca", "--version"], capture_output=True, text=True, check=True).stdout
    model = re.search(r"Host CPU: (\w\S*)", about)
    if not model:
        raise MkbError("unsupported_system", f"LLVM has no model of {device.model}; use --target android")
    return Core(model[1], model[1], _cache(0), _cache(2), _X86_WIDTH, arch="x86_64", features=device.features)


def _cache(index: int) -> Cache:
    size, ways = ((CPUS / f"cpu0/cache/index{index}/{name}").read_text() for name in ("size", "ways_of_associativity"))
    return Cache(int(size.strip("K\n")), int(ways))
