import threading

import pytest

from mkb import MkbError
from mkb.runs.folder import RunFolder
from mkb.runs.records import Manifest
from mkb.runs.settings import Settings
from mkb.solvers.choose import choose_solver
from mkb.solvers.run import Run
from mkb.system.locks import locked
from tests.scripted_model import ScriptedModel, fenced
from tests.solvers.moka.script import slow
from tests.support import RELU, RELU_TASK, mkb, relu_kernel, relu_source, relu_task, relu_tasks


class Searcher:
    def __init__(self, iterations):
        assert iterations == 2

    def solve(self, task, evaluator):
        if task.id == "relu_1":
            raise KeyError("oops")
        assert evaluator.evaluate(relu_task().model_copy(update={"other_cases": ()}), relu_kernel()).correct
        return relu_kernel("y[0] = 0;") if evaluator.evaluate(task, relu_kernel("oops")).diagnostics else None


def test_the_best_of_several_samples_counts_and_is_measured_again(run, tmp_path):
    answers = [fenced(relu_source(body)) for body in (slow(300), RELU, "y[0] = 0;")]
    with ScriptedModel(*answers, "no code") as server:
        report = run("oneshot", server, samples=4)

    record = report.records[0]
    assert record.best.kernel == record.samples[1].trials[0].kernel
    assert record.best.evaluation.seed != record.samples[1].trials[0].evaluation.seed
    assert report.results[0].speedup == record.best.evaluation.speedup
    assert report.pass_at_k == {"1": 0.5, "4": 1, "5": None, "10": None}
    assert report.first_attempt.geomean_speedup == pytest.approx(record.samples[0].trials[0].evaluation.speedup)
    assert (report.first_attempt.usage.prompt_tokens, report.usage.prompt_tokens) == (1000, 4000)
    assert RELU in (tmp_path / "run/kernels/relu_small/kernel.cpp").read_text()


def test_a_folder_of_kernels_is_scored_by_task_or_by_operator(run, tmp_path):
    (tmp_path / "relu_0").mkdir()
    (tmp_path / "relu_0/main.cpp").write_text(relu_source())
    (tmp_path / "relu_1.cpp").write_text(relu_source("oops"))
    (tmp_path / "relu_2").mkdir()
    (tmp_path / "Relu.cpp").write_text(relu_source(""))
    other = relu_task().model_copy(update={"id": "other", "operator": "Abs"})

    report = run(f"folder:{tmp_path}", tasks=[*relu_tasks(4), other])

    assert [result.status for result in report.results] == [
        "correct",
        "compile_error",
        "no_kernel",
        "wrong_result",
        "no_kernel",
    ]
    assert (report.csr, report.fcr) == (0.4, 0.2)


def test_the_progress_says_why_a_task_has_no_kernel(tmp_path):
    result = mkb("run", "--solver", "folder:.", "--tasks", RELU_TASK, "--out", "run", cwd=tmp_path)

    assert "[1/1] relu_small: no_kernel: . has no relu_small.cpp, relu_small/ or Relu.cpp" in result.stderr


def test_a_users_solver_plugs_in_and_its_exception_costs_only_that_task(run):
    report = run(f"{__name__}:Searcher", tasks=relu_tasks(2), iterations=2)

    statuses = [trial.evaluation.status for trial in report.records[0].samples[0].trials]
    assert statuses == ["compile_error", "wrong_result"]
    assert [result.status for result in report.results] == ["wrong_result", "incomplete"]
    assert "KeyError('oops') at" in report.results[1].message


@pytest.mark.parametrize(
    ("solver", "says"),
    [
        ("libary", "did you mean library"),
        ("folder:/no/such", "not a folder"),
        ("nothing:X", "No module"),
        ("json:JSONDecoder", "solve"),
        ("json:loads", "missing 1 required .*; it is given only those of api_base"),
    ],
)
def test_a_solver_that_cannot_be_had_is_named(run, solver, says):
    with pytest.raises(MkbError, match=says):
        run(solver)


def test_a_finished_run_is_not_repeated_and_a_different_one_is_refused(run):
    with ScriptedModel("no code") as server:
        run("oneshot", server)
        run("oneshot", server, jobs=3)
        with pytest.raises(MkbError, match="--temperature None, not 1"):
            run("oneshot", server, temperature=1)
        with pytest.raises(MkbError, match="other tasks"):
            run("oneshot", server, tasks=relu_tasks(1))

    assert len(server.requests) == 1


def test_a_folder_in_use_or_with_a_users_files_is_left_alone(run, tmp_path):
    (tmp_path / "run/kernels").mkdir(parents=True)

    with locked(tmp_path / "run"), pytest.raises(MkbError, match="another process"):
        run("library")
    with pytest.raises(MkbError, match="already holds 'kernels'"):
        run("library")


def test_tasks_wait_for_the_model_side_by_side(run):
    together = threading.Barrier(3, timeout=60)

    with ScriptedModel(lambda _: f"reply {together.wait()}") as server:
        report = run("oneshot", server, tasks=relu_tasks(3), jobs=3)

    assert (report.complete, len(server.requests)) == (True, 3)


def test_a_tasks_budget_ends_it_after_judging_what_was_paid_for(run):
    with ScriptedModel(fenced(relu_source("oops"))) as server:
        report = run("moka", server, task_tokens=1000)

    sample = report.records[0].samples[0]
    assert (report.complete, len(sample.replies), len(sample.trials)) == (True, 1, 1)
    assert sample.ending == "the task's budget of 1,000 tokens is spent"


@pytest.mark.parametrize("budget", [{"run_tokens": 2000}, {"run_usd": 0.006}])
def test_a_runs_budget_stops_it_until_it_is_raised(run, budget):
    with ScriptedModel("no code") as server:  # litellm prices each of these replies at $0.0035.
        stopped = run("oneshot", server, model="openai/gpt-4o", tasks=relu_tasks(4), **budget)
        resumed = run("oneshot", server, model="openai/gpt-4o", tasks=relu_tasks(4))

    assert (stopped.incomplete, stopped.usage.cost_usd) == (2, pytest.approx(0.007))
    assert "budget" in stopped.results[2].message
    assert (resumed.complete, len(server.requests)) == (True, 4)


@pytest.mark.parametrize(("budget", "complete"), [("task_seconds", True), ("run_seconds", False)])
def test_time_is_a_budget_too(run, budget, complete):
    with ScriptedModel("no code") as server:
        report = run("oneshot", server, samples=50, **{budget: 1e-6})

    assert report.complete == complete
    assert len(server.requests) <= 1


def test_a_budget_in_dollars_is_refused_for_a_model_with_no_price(run):
    with ScriptedModel("no code") as server, pytest.raises(MkbError, match="use --run-tokens"):
        run("oneshot", server, task_usd=5)

    assert not server.requests


def test_an_edited_kernel_is_judged_again_and_the_others_are_not(run, tmp_path):
    (tmp_path / "Relu.cpp").write_text(relu_source(""))
    before = run(f"folder:{tmp_path}", tasks=relu_tasks(2))
    (tmp_path / "relu_1.cpp").write_text(relu_source())

    after = run(f"folder:{tmp_path}", tasks=relu_tasks(2))

    assert [result.status for result in after.results] == ["wrong_result", "correct"]
    assert after.records[0].best.evaluation.seed == before.records[0].best.evaluation.seed


def test_a_result_from_other_conditions_than_the_runs_is_never_kept(evaluator, tmp_path):
    """A farm's device worker can be upgraded while a run is under way."""
    settings, folder, tasks = Settings(solver="library"), RunFolder(tmp_path), [relu_task()]
    earlier = evaluator.conditions.model_copy(update={"engine_release": "MNN 3.0.0"})

    with folder.start(Manifest.of(settings, earlier, tasks)), pytest.raises(MkbError, match=r"MNN 3\.0\.0, now"):
        Run(folder, settings, choose_solver(settings), evaluator).solve_all(tasks, print)

    assert not folder.record(folder.manifest().tasks[0]).samples
