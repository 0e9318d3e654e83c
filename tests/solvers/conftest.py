import zipfile

import pytest

from mkb.runs.folder import RunFolder
from mkb.runs.metrics import report_on
from mkb.runs.records import Manifest
from mkb.runs.settings import Settings
from mkb.solvers.choose import choose_solver
from mkb.solvers.run import Run
from tests.support import ROOT, relu_task


@pytest.fixture
def run(evaluator, tmp_path):
    """What `mkb run` does, in this process, so that litellm is imported once."""

    def start(solver, server=None, *, tasks=None, out="run", evaluator=evaluator, **options):
        served = {"model": "openai/scripted", "api_base": server.url} if server else {}
        settings, tasks, folder = (
            Settings(solver=solver, **{"jobs": 1, "strategy": "best"} | served | options),
            tasks or [relu_task()],
            RunFolder(tmp_path / out),
        )
        make_solver = choose_solver(settings)
        with folder.start(Manifest.of(settings, evaluator.conditions, tasks)):
            Run(folder, settings, make_solver, evaluator).solve_all(tasks, lambda record: None)
        return report_on(folder)

    return start


@pytest.fixture
def released_prompts(tmp_path):
    """A user's copy of all the templates of release 0.1.0."""
    with zipfile.ZipFile(ROOT / "tests/released/prompts-0.1.0.zip") as archive:
        archive.extractall(tmp_path / "prompts")
    return str(tmp_path / "prompts")
