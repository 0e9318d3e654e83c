"""Measures the library's kernel for one task: beside MNN, beside ONNX Runtime, and against the hardware's limit."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from peer import observe_beside_ort

from mkb.judge.evaluation import Evaluation
from mkb.kernel import Kernel
from mkb.pipeline import BuildStage, Built, DeviceStage, choose_seed, conditions_of, verdict_on
from mkb.solvers.library import library_kernel
from mkb.solvers.moka.tools.peaks import Peaks
from mkb.solvers.moka.tools.performance import Profile, profile_of
from mkb.solvers.solver import TryEnded
from mkb.targets.plan import Plan
from mkb.tasks.task import Task

_TIMEOUT_S = 10
_PEER_BUDGET_NS, _PROBE_BUDGET_NS = 200_000_000, 30_000_000


@dataclass(frozen=True)
class Row:
    task: Task
    beside_mnn: Evaluation | None = None  # None where the library has no kernel.
    beside_ort: Evaluation | None = None
    profile: Profile | None = None

    @property
    def correct(self) -> bool:
        return bool(self.beside_mnn) and all(each.correct for each in (self.beside_mnn, self.beside_ort) if each)

    @property
    def over_mnn(self) -> float | None:
        return self.beside_mnn.speedup if self.correct else None

    @property
    def over_ort(self) -> float | None:
        return self.beside_ort.speedup if self.correct and self.beside_ort else None

    @property
    def over_faster(self) -> float | None:
        return min(filter(None, (self.over_mnn, self.over_ort)), default=None)

    @property
    def problems(self) -> list[str]:
        if not self.beside_mnn:
            return ["the library has no kernel"]
        if not self.correct:
            return [each.message for each in (self.beside_mnn, self.beside_ort) if each and not each.correct]
        general, ort = self.beside_mnn.general_problem, self.beside_ort and self.beside_ort.baseline_problem
        found = (general and f"not general: {general}", self.beside_mnn.baseline_problem, ort and f"as peer, {ort}")
        return [problem.replace("as peer, MNN", "ONNX Runtime") for problem in found if problem]


class Rig:
    """Builds each kernel once. To `Peaks` it is an evaluator, a brief one with no peer."""

    def __init__(self, threads: int) -> None:
        self._builder = BuildStage(allow_unsandboxed=False)
        self._host = DeviceStage("host", allow_unsandboxed=False)
        self._built: dict[str, Built] = {}
        self._peaks = Peaks()
        self.device = self._host.device.under("engine")
        self.conditions = conditions_of(self.device, threads, self._builder.compiler(self.device.platform))

    def build_ahead(self, tasks: Iterable[Task]) -> None:
        """On every core, before any timing starts."""
        with ThreadPoolExecutor(self.device.cores) as pool:
            list(pool.map(self._build_library, {task.operator for task in tasks}))

    def measure(self, task: Task, *, ort: bool, limit: bool) -> Row:
        built = self._build_library(task.operator)
        if not built:
            return Row(task)
        with_mnn = built.model_copy(update={"conversion": self._builder.convert_for_timing(task)})
        beside_mnn = self._host.evaluate(self._plan(task), with_mnn)
        if not beside_mnn.correct:
            return Row(task, beside_mnn)
        profile = profile_of(task, beside_mnn, self._peaks.measure(task, self)) if limit else None
        return Row(task, beside_mnn, self._beside_ort(task, built) if ort else None, profile)

    def evaluate(self, task: Task, kernel: Kernel) -> Evaluation:
        return self._host.evaluate(self._plan(task, budget_ns=_PROBE_BUDGET_NS), self._build(kernel))

    def _beside_ort(self, task: Task, built: Built) -> Evaluation:
        plan = self._plan(task.model_copy(update={"other_cases": ()}), budget_ns=_PEER_BUDGET_NS)
        return verdict_on(plan, built, observe_beside_ort(plan, built.build.binary), "host", self.device)

    def _plan(self, task: Task, **sampling: int) -> Plan:
        return Plan(task, choose_seed(None), self.conditions.threads, _TIMEOUT_S, **sampling)

    def _build_library(self, operator: str) -> Built | None:
        try:
            return self._build(library_kernel(operator))
        except TryEnded:
            return None

    def _build(self, kernel: Kernel) -> Built:
        if kernel.hash not in self._built:
            self._built[kernel.hash] = self._builder.compile(kernel, self.device)
        return self._built[kernel.hash]
