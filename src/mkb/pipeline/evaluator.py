"""The interface that solvers evaluate through, and the evaluator that calls both stages in a row."""

import copy
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol, Self

from mkb.compiler.device import QEMU, Device
from mkb.compiler.isa import import_decoder
from mkb.engines.registry import BEST, engine_named, host_of
from mkb.errors import Fault, MkbError
from mkb.judge.baseline import Baseline
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Kernel
from mkb.pipeline.building import BuildStage, Built
from mkb.pipeline.conditions import as_kernels_see, check_suits, conditions_of, engines_for, with_engines
from mkb.pipeline.model_building import ModelBuilder
from mkb.pipeline.models import ModelJob, ModelTiming
from mkb.pipeline.options import Options, choose_seed
from mkb.pipeline.running import DeviceStage
from mkb.targets.host import Host, install
from mkb.targets.plan import Peer
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Task


class Evaluator(Protocol):
    @property
    def conditions(self) -> Conditions:
        """The device, threads and tools that every evaluation will use."""

    @property
    def device(self) -> Device:
        """The CPU that kernels are built for, with the features that they may use."""

    def baseline(self, task: Task) -> Baseline:
        """Returns the engine's cost on a task and the hardware's limits, with no kernel."""

    def evaluate(self, task: Task, kernel: Kernel, *, parent: Kernel | None = None) -> Evaluation:
        """Returns the verdict, whatever the kernel does. Raises MkbError only when the kernel could not be judged.

        A correct kernel is then timed in turns with `parent`, which gives `over_parent`, or else `parent_problem`.
        """

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        """Looks into why the kernel got that evaluation: where it crashed, or where its time goes."""


class FullEvaluator(Evaluator, Protocol):
    """The evaluator that commands use, on this machine or on a farm. A solver is given only an Evaluator."""

    def evaluate(
        self, task: Task, kernel: Kernel, *, parent: Kernel | None = None, seed: int | None = None
    ) -> Evaluation: ...

    def time_model(self, job: ModelJob) -> ModelTiming:
        """Times a whole model. The model's failures are in the result. Raises MkbError only if it could not be run."""

    def on_threads(self, threads: int) -> "FullEvaluator":
        """Returns an evaluator for the same device, with another number of threads."""

    def without_estimates(self) -> "FullEvaluator":
        """Returns, for a simulated core, an evaluator on plain qemu, which can run threads. Otherwise returns self."""

    def hosting_problem(self) -> str | None:
        """Returns why no kernel can be run inside the engine, if something is missing for that."""


def worth_examining(evaluation: Evaluation) -> bool:
    return evaluation.compiled and evaluation.status != "timeout"


@contextmanager
def system_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Fault("system_error", f"the system refused an operation: {error}") from error


class LocalEvaluator:
    """Evaluates kernels here or on an attached phone. Threads may share an evaluator; timed evaluations take turns.

    The constructor takes Options, or their fields. With no `form`, each kernel is judged in the form that its source
    shows, and `conditions` is the portable form's.
    """

    def __init__(self, options: Options | None = None, /, **fields: object) -> None:
        self._options = options or Options.of(**fields)
        self._device_stage = DeviceStage(self._options.target, self._options.guards)
        self._build_stage = BuildStage(self._options.guards)
        # The set of engines is a condition, so it must not change while this evaluator is in use.
        self._device = self._device_stage.device
        if self._options.engine == BEST:
            self._device = with_engines(self._device)
        check_suits(self.device, self._options)
        self._compiler = self._build_stage.compiler(self.device.platform, self._options)
        for name in engines_for(self.device, self._options) if self.device.timing != "none" else ():
            engine_named(name).check_ready(self.device.platform)
        self._models = ModelBuilder(self._build_stage, self._device_stage.device)
        # A compiler at work would disturb a timing.
        self._turn: AbstractContextManager[object] = nullcontext() if self.device.platform == QEMU else threading.Lock()

    @property
    def conditions(self) -> Conditions:
        return conditions_of(self.device, self._options, self._compiler)

    @property
    def device(self) -> Device:
        return as_kernels_see(self._device, self._options)

    def baseline(self, task: Task) -> Baseline:
        with self._turn, system_faults():
            built = self._build_stage.baseline(task, self.device, self._options)
            return self._device_stage.baseline(task, built, choose_seed(None))

    def evaluate(
        self, task: Task, kernel: Kernel, *, parent: Kernel | None = None, seed: int | None = None
    ) -> Evaluation:
        """Judges a kernel. Passing an earlier evaluation's `seed` repeats its inputs."""
        return self._evaluate(lambda: task, kernel, parent, seed)

    def _evaluate(
        self, load: Callable[[], Task], kernel: Kernel, parent: Kernel | None, seed: int | None
    ) -> Evaluation:
        """Judges a kernel, and asks for the task only when the compiler is done."""
        chosen = choose_seed(seed)
        with self._turn, system_faults():
            compiled, task = self._build_stage.compile(kernel, self.device, self._options), load()
            task = at_precision(task, self._options.precision)
            built = self._build_stage.complete(task, kernel, self.device, compiled)
            built = self._build_stage.with_parent(task, parent, self.device, built)
            return self._device_stage.evaluate(task, built, chosen)

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        if not worth_examining(evaluation):
            return Findings()
        with self._turn, system_faults():
            findings, built = self._build_stage.examine(
                task, kernel, self.device, self._options, correct=evaluation.correct
            )
            if built:
                findings = self._device_stage.examine(task, built, evaluation.seed, findings)
            return findings.with_estimate_of(evaluation)

    def time_model(self, job: ModelJob) -> ModelTiming:
        with self._turn, system_faults():
            built = self._models.build(job, self._options)
            return self._device_stage.time_model(job, built, self._peer(job)) if isinstance(built, Built) else built

    def _peer(self, job: ModelJob) -> Peer | None:
        if not job.onnx or self._device_stage.target != Host.name or self._options.engine == "onnxruntime":
            return None
        engine, platform = engine_named("onnxruntime"), self.device.platform
        programs = {path.name: path.read_bytes() for path in engine.worker(Host.toolchain(), platform).iterdir()}
        return Peer(install(programs, engine.libraries(platform)), job.onnx)

    def on_threads(self, threads: int) -> Self:
        other = copy.copy(self)
        other._options = self._options.changed(threads=threads)
        check_suits(self.device, other._options)
        return other

    def without_estimates(self) -> "LocalEvaluator":
        return LocalEvaluator(self._options.changed(target=QEMU)) if self.conditions.estimated else self

    def hosting_problem(self) -> str | None:
        try:
            host_of(self._options.engine).check_ready(self.device.platform)
        except MkbError as error:
            return error.message
        return None


def evaluate_while_loading(
    evaluator: LocalEvaluator, load: Callable[[], Task], kernel: Kernel, seed: int | None, parent: Kernel | None = None
) -> Evaluation:
    """Judges a kernel, and loads the task while the kernel compiles, since a process's first task is slow to load."""
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load)
        if evaluator.device.avx2_at_most:
            pool.submit(import_decoder)
        return evaluator._evaluate(loading.result, kernel, parent, seed)
