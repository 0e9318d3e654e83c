"""Finds the best kernel for a hot spot: the user's own, the library's, or MoKA's improvement on either."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mkb.engines.engine import Judged
from mkb.errors import Fault
from mkb.kernels.kernel import SOURCE_SUFFIXES, Kernel
from mkb.kernels.library import find_kernel
from mkb.optimize.outcome import KernelSource, SpotOutcome
from mkb.optimize.spots import HotSpot
from mkb.pipeline.evaluator import Evaluator
from mkb.reports import text
from mkb.runs.folder import RunFolder
from mkb.runs.records import Manifest, Trial
from mkb.runs.settings import Settings
from mkb.solvers.choose import choose_solver
from mkb.solvers.folder import FolderSolver
from mkb.solvers.journal import Journal, trial_of
from mkb.solvers.moka.agent import Moka
from mkb.solvers.run import Run
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task


@dataclass(frozen=True)
class Winner(Judged):
    """A kernel that is worth trying in the whole model."""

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
    folder: Path | None = None  # The folder of the user's own kernels.
    agent: Agent | None = None

    def tune(self, hot: HotSpot) -> tuple[SpotOutcome, Winner | None]:
        task = hot.task
        if not task:
            return SpotOutcome(spot=hot.spot, fate="no_kernel", reason=f"it cannot be a task: {hot.problem}"), None
        ready, attempt = (
            self._ready_made(task),
            partial(SpotOutcome, spot=hot.spot, task=task.id, operator=task.operator),
        )
        if self.agent:
            trial = self.agent.improve(task, next(iter(ready.values()), None), self.evaluator)
        else:
            trials = {source: trial_of(self.evaluator, task, kernel) for source, kernel in ready.items()}
            trial = max(trials.values(), key=lambda trial: trial.evaluation.rank, default=None)
            if (own := trials.get("folder")) and own is not trial:
                attempt = partial(attempt, passed_over=own.evaluation)
        if not trial:
            reason = (
                "MoKA wrote no kernel" if self.agent else "the library has no kernel; with --model, MoKA writes one"
            )
            return attempt(fate="no_kernel", reason=reason), None

        evaluation = trial.evaluation
        source = next((source for source, kernel in ready.items() if kernel == trial.kernel), "moka")
        attempt = partial(attempt, solver=source, evaluation=evaluation)
        if not evaluation.correct:
            return attempt(fate="incorrect", reason=text.shortened(evaluation.message, 200)), None
        # A simulated core's profile is in instructions.
        saving = hot.spot.cost - len(hot.sites) * (evaluation.kernel_us or evaluation.kernel_instructions or 0)
        winner = Winner(task, trial.kernel, evaluation, hot.sites, saving)
        mark = " (estimated)" * evaluation.conditions.estimated
        if (evaluation.speedup or 0) > 1:
            return attempt(fate="faster_alone", reason=f"faster than MNN on its own{mark}"), winner
        # Where MNN's result for the node is outside the tolerance there is no speedup, but the profile stands.
        if saving > 0:
            less = "fewer instructions on its own than MNN runs" if mark else "faster on its own than MNN is"
            return attempt(fate="faster_alone", reason=f"{less} in the model"), winner
        return attempt(fate="slower", reason=f"no faster than MNN{mark}"), None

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
