"""Measures the library's kernel for one task: beside MNN, beside ONNX Runtime, and against the hardware's limit."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from mkb.engines.registry import engine_named
from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel
from mkb.kernels.library import find_kernel
from mkb.pipeline.building import BuildStage, Built
from mkb.pipeline.conditions import as_kernels_see, conditions_of
from mkb.pipeline.options import Measuring, choose_seed
from mkb.pipeline.running import DeviceStage
from mkb.tasks.task import Task

_ORT_BUDGET_NS = 200_000_000


@dataclass(frozen=True)
class Row:
    task: Task
    beside_mnn: Evaluation | None = None  # None where the library has no kernel.
    beside_ort: Evaluation | None = None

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
        found = (general and f"not general: {general}", self.beside_mnn.baseline_problem, ort)
        return list(filter(None, found))


class Rig:
    """A test bench that builds each kernel once."""

    def __init__(self, threads: int) -> None:
        self._builder, self._host, self._options = BuildStage(), DeviceStage(), Measuring.of(threads=threads)
        self._built: dict[str, Built] = {}
        self.device = as_kernels_see(self._host.device, self._options)
        compiler = self._builder.compiler(self.device.platform, self._options)
        self.conditions = conditions_of(self.device, self._options, compiler)

    def build_ahead(self, tasks: Iterable[Task]) -> None:
        """Builds the tasks' library kernels on every core, before any timing starts."""
        with ThreadPoolExecutor(self.device.cores) as pool:
            list(pool.map(self._build, {kernel.hash: kernel for kernel in map(find_kernel, tasks) if kernel}.values()))

    def measure(self, task: Task, *, ort: bool) -> Row:
        kernel = find_kernel(task)
        if not kernel:
            return Row(task)
        built = self._build(kernel)
        with_mnn = self._builder.complete(task, kernel, self.device, built)
        beside_mnn = self._host.evaluate(task, with_mnn, choose_seed(None))
        if not beside_mnn.correct:
            return Row(task, beside_mnn)
        return Row(task, beside_mnn, self._beside_ort(task, built) if ort else None)

    def _beside_ort(self, task: Task, built: Built) -> Evaluation:
        """Times the kernel beside ONNX Runtime.

        The binary is the one that was timed beside MNN, so it has MNN's instruction sets.
        """
        options = self._options.changed(engine="onnxruntime")
        alone = self._builder.baseline_alone(
            engine_named(options.engine).convert(task, self._builder.sandbox), self.device, options
        )
        with_kernel = alone.with_parts(kernel=built.build.binary.kernel)
        task = task.model_copy(update={"other_cases": ()})
        return self._host.evaluate(task, with_kernel, choose_seed(None), budget_ns=_ORT_BUDGET_NS)

    def _build(self, kernel: Kernel) -> Built:
        if kernel.hash not in self._built:
            self._built[kernel.hash] = self._builder.compile(kernel, self.device, self._options)
        return self._built[kernel.hash]
