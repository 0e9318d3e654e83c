"""Which of an agent's kernels counts."""

import pytest

from mkb.mcp.history import History
from mkb.runs.folder import RunFolder
from mkb.runs.log import Entry
from mkb.runs.metrics import report_on
from mkb.runs.records import Manifest
from mkb.runs.settings import MCP_SOLVER, Settings
from mkb.solvers.journal import trial_of
from tests.support import relu_kernel, relu_task


@pytest.fixture(scope="module")
def good(evaluator):
    return trial_of(evaluator, relu_task(), relu_kernel())


@pytest.fixture
def folder(evaluator, tmp_path):
    with RunFolder(tmp_path).start(Manifest.of(Settings(solver=MCP_SOLVER), evaluator.conditions, [relu_task()])):
        yield RunFolder(tmp_path)


def claiming(trial, speedup, kernel=None):
    """The trial as if a kernel had been measured at that speedup."""
    kernel = kernel or trial.kernel
    evaluation = trial.evaluation.model_copy(update={"speedup": speedup, "kernel_hash": kernel.hash})
    return trial.model_copy(update={"kernel": kernel, "evaluation": evaluation})


def test_a_lucky_timing_does_not_count_and_sending_a_kernel_again_gives_no_new_draw(evaluator, folder, good):
    history = History(evaluator, folder)
    history.add(relu_task(), good)
    history.add(relu_task(), claiming(good, 1e6))
    afresh = report_on(folder).records[0].best.evaluation

    history.add(relu_task(), claiming(good, 2e6))

    assert afresh.seed != good.evaluation.seed and afresh.speedup < 1e6
    assert report_on(folder).records[0].best.evaluation == afresh


def test_a_kernel_that_fails_when_measured_afresh_gives_way_to_the_next(evaluator, folder, good):
    history = History(evaluator, folder)
    history.add(relu_task(), good)

    history.add(relu_task(), claiming(good, 1e6, relu_kernel("y[0] = 0;")))

    assert report_on(folder).records[0].best.kernel == good.kernel
    assert history.best(relu_task().id, relu_task().hash).kernel == good.kernel


def test_a_trial_from_just_before_a_kill_counts_once_the_run_resumes(evaluator, folder, good):
    folder.append(folder.manifest().tasks[0], Entry(step=good.after(), sample=0))
    history = History(evaluator, folder)
    assert list(history.unended()) == ["relu_small"]

    history.end(relu_task())

    assert report_on(folder).results[0].status == "correct"
    assert not list(History(evaluator, folder).unended())
