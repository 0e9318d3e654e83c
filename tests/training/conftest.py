import json

import pytest

from mkb.cli.main import app
from mkb.runs.folder import RunFolder
from mkb.runs.records import Manifest, Sample, TaskRecord, Trial
from mkb.runs.settings import Settings
from tests.support import relu_kernel, relu_task


@pytest.fixture
def command(capsys):
    """Runs `mkb ... --json` in this process, so that the catalog and torch are loaded once. Raises what it raises."""

    def run(*arguments):
        capsys.readouterr()
        app([*map(str, arguments), "--json"], standalone_mode=False)
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture(scope="session")
def trial(evaluator):
    """Makes a stored trial of any code on any task, from one real evaluation. Without a speedup, it is a wrong one."""
    real = evaluator.evaluate(relu_task(), relu_kernel())

    def make(task, kernel, speedup=1.0, **changes):
        facts = {"task": task.id, "task_hash": task.hash, "kernel_hash": kernel.hash, "speedup": speedup}
        facts["speedup_interval"] = speedup and (speedup * 0.99, speedup * 1.01)
        facts["status"] = "correct" if speedup else "wrong_result"
        return Trial(kernel=kernel, evaluation=real.model_copy(update=facts | changes), seconds=1)

    return make


@pytest.fixture
def stored_run(evaluator, tmp_path):
    """Writes a run's folder from pairs of a task and its steps."""

    def store(*tries, solver="moka", name="run"):
        folder = RunFolder(tmp_path / name)
        manifest = Manifest.of(Settings(solver=solver), evaluator.conditions, [task for task, _ in tries])
        with folder.start(manifest):
            for task, (_, steps) in zip(manifest.tasks, tries, strict=True):
                folder.adopt(TaskRecord(task=task, samples=(Sample(steps=tuple(steps), done=True),), done=True))
        return folder.path

    return store


@pytest.fixture
def dataset(command, tmp_path):
    """Runs `mkb dataset`, and gives its summary and the rows of each file."""

    def make(*arguments):
        out = tmp_path / "data"
        summary = command("dataset", *arguments, "--out", out, "--force")
        files = {path.stem: list(map(json.loads, path.read_bytes().splitlines())) for path in out.glob("*.jsonl")}
        return summary, files

    return make
