"""The folder:DIR solver, which answers with kernels that were written elsewhere."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mkb.errors import MkbError
from mkb.kernels.kernel import SOURCE_SUFFIXES, Form, Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.records import TaskRecord
from mkb.runs.settings import Settings
from mkb.solvers.solver import TryEnded
from mkb.tasks.task import Task


@dataclass(frozen=True)
class FolderSolver:
    folder: Path

    def solve(self, task: Task, evaluator: Evaluator) -> Kernel:
        return _kernel_in(self.folder, task)


def sample_folders(settings: Settings) -> list[Path]:
    """Returns the folder of each sample, or an empty list if the solver is not folder:DIR."""
    kind, _, name = settings.solver.partition(":")
    if kind != "folder" or not name:
        return []
    root, samples = Path(name).expanduser(), settings.samples
    folders = [root] if samples == 1 else [root / str(number + 1) for number in range(samples)]
    for folder in folders:
        if not folder.is_dir():
            layout = f"; with --samples {samples}, each sample has a folder, from 1 to {samples}" if samples > 1 else ""
            raise MkbError("unknown_solver", f"{folder} is not a folder{layout}")
    return folders


def form_of_folders(folders: Iterable[Path]) -> Form:
    """Returns the form that most of the folders' kernels are written in."""
    forms: Counter[Form] = Counter()
    for path in (path for folder in folders for path in folder.iterdir()):
        if path.is_dir() or path.suffix in SOURCE_SUFFIXES:
            with suppress(MkbError):
                forms[Kernel.load(path).form] += 1
    return "mnn" if forms["mnn"] > forms["portable"] else "portable"


def is_outdated(settings: Settings, task: Task, record: TaskRecord) -> bool:
    """Returns whether the task's kernel has been edited, added or removed since it was recorded."""

    def now(folder: Path) -> list[Kernel]:
        try:
            return [_kernel_in(folder, task)]
        except MkbError:
            return []

    return any(
        now(folder) != [trial.kernel for trial in sample.trials]
        for folder, sample in zip(sample_folders(settings), record.samples, strict=False)
    )


def _kernel_in(folder: Path, task: Task) -> Kernel:
    """Loads the source file or subfolder that is named after the task, or else after the task's operator."""
    for name in (task.id, task.operator):
        for suffix in (*SOURCE_SUFFIXES, ""):
            if (folder / f"{name}{suffix}").exists():
                return Kernel.load(folder / f"{name}{suffix}")
    raise TryEnded(f"{folder} has no {task.id}.cpp, {task.id}/ or {task.operator}.cpp")
