"""Finds the best kernel for a hot spot: the user's own, the library's, or MoKA's improvement on either."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mkb.errors import Fault
from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import SOURCE_SUFFIXES, Kernel
from mkb.kernels.library import find_kernel
from mkb.optimize.outcome import Fate, KernelSource, SpotOutcome
from mkb.optimize.resuming import Memory
from mkb.optimize.spots import HotSpot, Site
from mkb.pipeline.evaluator import Evaluator
from mkb.reports import text
from mkb.runs.folder import RunFolder
from mkb.runs.records import Manifest, Trial
from mkb.runs.settings import Settings
from mkb.solvers.choose import choose_solver
from mkb.solvers.folder import FolderSolver
from mkb.solvers.journal import Journal
from mkb.solvers.moka.agent import Moka
from mkb.solvers.run import Run
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task


@dataclass(frozen=True)
class Winner:
    """A spot's kernel that is worth trying in the whole model."""

    task: Task
    kernel: Kernel
    sites: Sequence[Site]
    saving: float = 0  # The model's saving, if a node took as long in the model as it does alone.


class Agent:
    """Improves kernels with MoKA. Each task is a run of its own in `folder`, so no reply is paid for twice."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._make_solver = choose_solver(settings)
        # The solver gets another name, so that no report takes these runs for the benchmark's, which start from
        # nothing.
        self._settings, self._folder = settings.model_copy(update={"solver": "moka from the library"}), folder

    def improve(self, task: Task, start: Kernel | None, evaluator: Evaluator) -> Trial | None:
        def make_solver(journal: Journal) -> Moka:
            solver = self._make_solver(journal)
            assert isinstance(solver, Moka)
            return replace(solver, start=start)

        run, manifest = RunFolder(self._folder / task.id), Manifest.of(self._settings, evaluator.conditions, [task])
        with run.start(manifest):
            Run(run, self._settings, make_solver, evaluator).solve_all([task], lambda _: None)
        record = run.record(manifest.tasks[0])
        if record.fault:
            raise Fault("run_incomplete", f"MoKA did not finish {task.id}: {record.fault}; the same command resumes it")
        return record.best


@dataclass(frozen=True)
class Tuner:
    evaluator: Evaluator
    memory: Memory
    folder: Path | None = None  # The folder of the user's own kernels.
    agent: Agent | None = None

    @property
    def has_rivals(self) -> bool:
        """Whether any kernel can compete with the library's."""
        return bool(self.folder or self.agent)

    def tune(self, hot: HotSpot, *, in_region: bool = False) -> tuple[SpotOutcome, Winner | None]:
        """Returns the best kernel's fate so far, and the kernel if it is to be tried in the model.

        For a spot `in_region`, the library's kernel is in the model anyway, and only a better kernel is a winner.
        """
        task, attempt = hot.task, partial(SpotOutcome, spot=hot.spot)
        if task:
            attempt = partial(attempt, task=task.id, operator=task.operator)
        ready = self._ready_made(task) if task else {}
        by_region = {"solver": "library", "fate": "in_region", "reason": "in a region"}
        if in_region and not (task and (self.agent or "folder" in ready)):
            return attempt(**by_region), None
        if not task:
            return attempt(fate="no_kernel", reason=f"it cannot be a task: {hot.problem}"), None

        trial, own = self._best(task, ready)
        attempt = partial(attempt, passed_over=own.evaluation if own and own is not trial else None)
        if not trial:
            none = "MoKA wrote no kernel" if self.agent else "the library has no kernel; with --model, MoKA writes one"
            return attempt(**by_region) if in_region else attempt(fate="no_kernel", reason=none), None
        source = next((source for source, kernel in ready.items() if kernel == trial.kernel), "moka")
        if in_region and source == "library":
            return attempt(evaluation=trial.evaluation, **by_region), None
        # A simulated core's profile is in instructions.
        alone = trial.evaluation.kernel_us or trial.evaluation.kernel_instructions or 0
        saving = hot.spot.cost - len(hot.sites) * alone
        fate, reason = _fate(trial.evaluation, saving)
        winner = Winner(task, trial.kernel, hot.sites, saving) if fate == "faster_alone" else None
        return attempt(solver=source, evaluation=trial.evaluation, fate=fate, reason=reason), winner

    def _best(self, task: Task, ready: Mapping[KernelSource, Kernel]) -> tuple[Trial | None, Trial | None]:
        """Returns the best trial, and the trial of the user's own kernel if that was judged as it is."""
        trials: dict[KernelSource, Trial | None] = {}
        if self.agent:
            trials["moka"] = self.agent.improve(task, next(iter(ready.values()), None), self.evaluator)
        for source, kernel in ready.items():
            if not self.agent or (source == "library" and "folder" in ready):  # Otherwise MoKA started from it.
                trials[source] = self.memory.trial(self.evaluator, task, kernel)
        best = max(filter(None, trials.values()), key=lambda trial: _rank(trial.evaluation), default=None)
        return best, trials.get("folder")

    def unused(self, hot: Sequence[HotSpot]) -> list[str]:
        """Returns the user's kernels that are named after no hot spot."""
        wanted = {name for each in hot if each.task for name in (each.task.id, each.task.operator)}
        found = sorted(self.folder.glob("[!.]*")) if self.folder else []
        kernels = (path for path in found if path.is_dir() or path.suffix in SOURCE_SUFFIXES)
        return [path.name for path in kernels if path.stem not in wanted]

    def _ready_made(self, task: Task) -> dict[KernelSource, Kernel]:
        """Returns the user's kernel and then the library's kernel for a task, where they exist."""
        found: dict[KernelSource, Kernel] = {}
        with suppress(TryEnded):
            if self.folder:
                found["folder"] = FolderSolver(self.folder).solve(task, self.evaluator)
        if kernel := find_kernel(task):
            found["library"] = kernel
        return found


def _rank(evaluation: Evaluation) -> tuple[object, ...]:
    return evaluation.correct and evaluation.general is not False, *evaluation.rank


def _fate(evaluation: Evaluation, saving: float) -> tuple[Fate, str]:
    engine, mark = evaluation.conditions.engine_title, " (estimated)" * evaluation.conditions.estimated
    if not evaluation.correct:
        return "incorrect", text.shortened(evaluation.message, 200)
    if evaluation.general is False:
        return "incorrect", text.shortened(f"it is not general: {evaluation.general_problem}", 200)
    if (evaluation.speedup or 0) > 1:
        return "faster_alone", f"faster than {engine} on its own{mark}"
    # Where the engine's result for the task is outside the tolerance there is no speedup, but the profile stands.
    if saving > 0:
        less = f"fewer instructions on its own than {engine} runs" if mark else f"faster on its own than {engine} is"
        return "faster_alone", f"{less} in the model"
    return "slower", f"no faster than {engine}{mark}"
