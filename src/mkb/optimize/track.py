"""Where races are run: here, on an attached phone, or on a farm."""

from collections.abc import Mapping
from typing import Protocol

from mkb.compiler.build import IDLE_KERNEL
from mkb.errors import MkbError
from mkb.kernel import Kernel
from mkb.mnn.adapter import adapt_several
from mkb.mnn.assignment import Assignment
from mkb.mnn.convert import Conversion
from mkb.mnn.releases import TREE
from mkb.optimize.race import Race, RaceResult, not_run, result_of
from mkb.pipeline import BuildStage, Built, DeviceStage, Evaluator, LocalEvaluator, system_faults
from mkb.targets.device import Device


class Track(Protocol):
    @property
    def evaluator(self) -> Evaluator:
        """Judges single kernels on the same device."""

    def run(self, race: Race, threads: int) -> RaceResult:
        """Whatever a model does is in the result. Raises MkbError only when the race could not be run."""

    def tree_problem(self) -> str | None:
        """Why no tuned model can be run, for want of MNN's source tree."""


class LocalTrack:
    def __init__(self, *, target: str, isa: str, threads: int, timeout: float, allow_unsandboxed: bool) -> None:
        self.evaluator = LocalEvaluator(
            target=target,
            form="portable",
            isa=isa,
            threads=threads,
            timeout=timeout,
            allow_unsandboxed=allow_unsandboxed,
        )
        self._timeout = timeout
        self._stage = DeviceStage(target, allow_unsandboxed=allow_unsandboxed)
        self._builder = RaceBuilder(BuildStage(allow_unsandboxed=allow_unsandboxed), self.evaluator.device)

    def run(self, race: Race, threads: int) -> RaceResult:
        with system_faults():
            built = self._builder.build(race)
            return run_race(race, built, self._stage, threads, self._timeout) if isinstance(built, Built) else built

    def tree_problem(self) -> str | None:
        try:
            TREE.find()
        except MkbError as error:
            return error.message
        return None


class RaceBuilder:
    """Compiles again only for a kernel that no earlier library holds."""

    def __init__(self, stage: BuildStage, device: Device) -> None:
        self._stage, self._device = stage, device
        self._libraries: list[tuple[Mapping[str, Kernel], Built]] = []

    def build(self, race: Race) -> Built | RaceResult:
        """Gives the race's result, where that needs no device."""
        built = self._compiled(race.kernels)
        if not built.build.binary:
            return not_run(f"its kernels do not compile together: {built.build.problem}")
        if race.kernels:
            built = built.assigned([Assignment(race.case, race.tuned)])
        return built.model_copy(update={"conversion": Conversion(model=race.stock)})

    def _compiled(self, kernels: Mapping[str, Kernel]) -> Built:
        for held, built in self._libraries:
            if bool(held) == bool(kernels) and all(held.get(name) == kernel for name, kernel in kernels.items()):
                return built
        if kernels:
            built = self._stage.compile(adapt_several(kernels), self._device, "mnn", parts=1 + len(kernels))
        else:  # The supervisor runs MNN only beside a kernel.
            built = self._stage.compile(IDLE_KERNEL, self._device)
        if built.build.binary:
            self._libraries.append((kernels, built))
        return built


def run_race(race: Race, built: Built, stage: DeviceStage, threads: int, timeout_s: float) -> RaceResult:
    plan = race.plan(threads, timeout_s)
    observation = stage.observe(plan, built)
    assert observation, "a race that did not compile never reaches a device"
    return result_of(race, plan, observation)
