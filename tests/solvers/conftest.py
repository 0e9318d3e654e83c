import pytest

from mkb.runs.folder import RunFolder
from mkb.runs.metrics import report_on
from mkb.runs.records import Manifest
from mkb.runs.settings import Settings
from mkb.solvers.choose import choose_solver
from mkb.solvers.run import Run
from tests.support import relu_task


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
