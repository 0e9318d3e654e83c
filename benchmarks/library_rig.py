"""Measures the library's kernel for one task: beside MNN, beside the best engine, and against the hardware's limit."""

import itertools
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from mkb.engines.registry import BEST
from mkb.judge.evaluation import EngineResult, Evaluation
from mkb.kernels.kernel import Kernel
from mkb.kernels.library import find_kernel
from mkb.pipeline.building import BuildStage, Built
from mkb.pipeline.conditions import as_kernels_see, conditions_of
from mkb.pipeline.options import Measuring, choose_seed
from mkb.pipeline.running import DeviceStage
from mkb.tasks.task import Task


@dataclass(frozen=True)
class Row:
    task: Task
    beside_mnn: Evaluation | None = None  # None where the library has no kernel.
    beside_best: Evaluation | None = None

    @property
    def correct(self) -> bool:
        return bool(self.beside_mnn) and all(each.correct for each in (self.beside_mnn, self.beside_best) if each)

    @property
    def over_mnn(self) -> float | None:
        return self.beside_mnn.speedup if self.correct else None

    @property
    def over_best(self) -> float | None:
        return self.beside_best.speedup if self.correct and self.beside_best else None

    def beside(self, engine: str) -> EngineResult | None:
        """Returns how an engine did among those of which the best counts."""
        results = self.beside_best.baselines if self.correct and self.beside_best else ()
        return next((each for each in results if each.engine == engine), None)

    def over(self, engine: str) -> float | None:
        return (result := self.beside(engine)) and result.speedup

    @property
    def problems(self) -> list[str]:
        if not self.beside_mnn:
            return ["the library has no kernel"]
        if not self.correct:
            return [each.message for each in (self.beside_mnn, self.beside_best) if each and not each.correct]
        general, best = self.beside_mnn.general_problem, self.beside_best and self.beside_best.baseline_problem
        found = (general and f"not general: {general}", self.beside_mnn.baseline_problem, best)
        return list(filter(None, found))


class Rig:
    """A test bench that builds each kernel once for MNN's instruction sets, and once for those of the best engine."""

    def __init__(self, threads: int, *, best: bool) -> None:
        self._builder, self._host, self._options = BuildStage(), DeviceStage(), Measuring.of(threads=threads)
        self._built: dict[tuple[str, str], Built] = {}
        self._engines = (self._options.engine, BEST) if best else (self._options.engine,)
        self.device = as_kernels_see(self._host.device, self._options)
        compiler = self._builder.compiler(self.device.platform, self._options)
        self.conditions = conditions_of(self._host.device, self._options.changed(engine=self._engines[-1]), compiler)

    def build_ahead(self, tasks: Iterable[Task]) -> None:
        """Builds the tasks' library kernels on every core, before any timing starts."""
        kernels = {kernel.hash: kernel for kernel in map(find_kernel, tasks) if kernel}.values()
        with ThreadPoolExecutor(self.device.cores) as pool:
            list(pool.map(lambda pair: self._build(*pair), itertools.product(kernels, self._engines)))

    def measure(self, task: Task) -> Row:
        kernel = find_kernel(task)
        if not kernel:
            return Row(task)
        beside_mnn = self._beside(self._options.engine, task, kernel)
        if not beside_mnn.correct:
            return Row(task, beside_mnn)
        return Row(task, beside_mnn, self._beside(BEST, task, kernel) if BEST in self._engines else None)

    def _beside(self, engine: str, task: Task, kernel: Kernel) -> Evaluation:
        built = self._builder.complete(task, kernel, self._host.device, self._build(kernel, engine))
        return self._host.evaluate(task, built, choose_seed(None))

    def _build(self, kernel: Kernel, engine: str) -> Built:
        if (key := (kernel.hash, engine)) not in self._built:
            self._built[key] = self._builder.compile(kernel, self._host.device, self._options.changed(engine=engine))
        return self._built[key]
