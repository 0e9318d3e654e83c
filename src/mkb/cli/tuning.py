"""The part of `mkb eval` that --tune adds."""

import codecs
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from mkb.cli.output import plain, print_table
from mkb.cli.saving import check_folder, save_all
from mkb.errors import MkbError
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.kernels.kernel import SOURCE_SUFFIXES, Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.reports.search import conclusion, progress_line, search_table
from mkb.tasks.task import Task
from mkb.tuning.record import Attempt, SearchBudget
from mkb.tuning.search import Tuned, tune
from mkb.tuning.tunables import EXAMPLE, tunables_of


@dataclass(frozen=True)
class Tuning:
    path: Path  # Where `kernel` was read from.
    kernel: Kernel
    budget: SearchBudget
    out: Path | None
    force: bool

    def check(self, conditions: Conditions) -> None:
        """Checks, before the slow work, that there is something to tune and that the result can be saved."""
        if not (tunables := tunables_of(self.kernel)):
            raise MkbError("bad_tunable", f"{self.path} has nothing to tune; declare a tunable, as in `{EXAMPLE}`")
        if conditions.timing == "none":
            raise MkbError("bad_option", "an emulated device has no speed to tune for; choose another --target")
        if not self.out:
            return
        if self.path.is_dir() and self.path.resolve() in self.out.resolve().parents:
            raise MkbError("bad_option", f"{self.out} would become a part of the kernel; choose an --out outside it")
        sources, changing = self._paths_under(self.path), {each.file for each in tunables}
        for name, path in self._paths_under(self.out).items():
            check_folder(path.parent)
            if path.is_dir():
                raise MkbError("file_exists", f"{path} is a folder; choose another --out")
            stays = name not in changing and path.is_file() and path.read_bytes() == sources[name].read_bytes()
            if os.path.lexists(path) and not (self.force or stays):
                raise MkbError("file_exists", f"{path} exists; choose another --out, or pass --force to replace it")

    def run(self, task: Task, evaluation: Evaluation, evaluator: Evaluator) -> Tuned:
        """Tunes the kernel, and saves the result if the kernel is correct."""

        def say(attempt: Attempt) -> None:
            line = progress_line(attempt, estimated=evaluation.conditions.estimated)
            print(plain(line), file=sys.stderr, flush=True)

        tuned = tune(task, self.kernel, evaluation, evaluator, self.budget, say)
        if self.out and evaluation.correct:
            paths = self._paths_under(self.out)
            save_all({paths[name]: self._content(name, tuned.kernel) for name in paths}, force=self.force)
        return tuned

    def show(self, tuned: Tuned) -> None:
        estimated = tuned.evaluation.conditions.estimated
        table = search_table(tuned, estimated=estimated)
        if table.rows:
            print()
            print_table(table.header, table.rows, right=table.numeric)
        print(plain(f"\n{conclusion(tuned, estimated=estimated)}"))
        if self.out and tuned.evaluation.correct:
            print(plain(f"The kernel is saved in {self.out}"))
        elif tuned.improved:
            print("No file was changed. Write those values in, or pass --out to save the tuned kernel.")

    def _paths_under(self, root: Path) -> dict[str, Path]:
        """Returns where each of the kernel's files lies. A source file stands for the main file, among its headers."""
        is_file = root.is_file() if root == self.path else self.path.is_file() and root.suffix in SOURCE_SUFFIXES
        if not is_file:
            return {name: root / name for name in self.kernel.files}
        main = self.path.name if self.path.name in self.kernel.files else "kernel.cpp"
        return {name: root if name == main else root.parent / name for name in self.kernel.files}

    def _content(self, name: str, tuned: Kernel) -> bytes:
        """Returns a file as it is on disk or, if it changed, as UTF-8 with the same line ends and byte order mark."""
        before = self._paths_under(self.path)[name].read_bytes()
        if tuned.files[name] == self.kernel.files[name]:
            return before
        mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
        return mark + tuned.files[name].replace("\n", "\r\n" if b"\r" in before else "\n").encode()
