"""Kernels in their places in a whole model. Whether the small kernels here gain is not the point."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from mkb import Kernel, MkbError
from mkb.compiler.runtime import host_sandbox
from mkb.graphs.feeds import Given
from mkb.graphs.lowering import lower
from mkb.kernels import library
from mkb.optimize import trials
from mkb.optimize.accuracy import FINE
from mkb.optimize.cover import Cover
from mkb.optimize.progress import Progress
from mkb.optimize.resuming import Memory
from mkb.optimize.selection import Selection
from mkb.optimize.spots import Wanted, survey
from mkb.optimize.tuning import Tuner, Winner
from mkb.pipeline.models import ModelJob
from mkb.pipeline.user_model import load_model
from mkb.system.sandbox import ALL_GUARDS
from tests.optimize.models import HOST, in_mnn, node, residual, save
from tests.support import relu_source

HERE = Path(__file__).parent
GEMM = HERE / "gemm.cpp"


def job_of(model):
    return ModelJob(stock=in_mnn(model), sample=model.sample, seconds=0)


def hot_spot(evaluator, model, operator):
    job = job_of(model)
    profile = evaluator.time_model(job.model_copy(update={"profile": True})).stock.operators
    times = [time.model_copy(update={"us": 1}) for time in profile]
    hot = survey(model, HOST.outline(job.stock), times, Wanted(9, blocks=True)).hot
    return next(each for each in hot if each.task.operator == operator)


@pytest.fixture(scope="module")
def model(phases_file):
    return load_model(phases_file, Given({"frames": (50,)}), HOST)


@pytest.fixture(scope="module")
def hot(evaluator, model):
    """Both linear layers."""
    return hot_spot(evaluator, model, "Gemm")


@pytest.fixture
def choose(mnn_tree, without_regions, evaluator, tmp_path, monkeypatch):
    """Puts the regions and the winners into a model, and keeps all that are sound."""
    monkeypatch.setattr(trials, "select", lambda names, *_: Selection(kept=names))

    def run(model, *winners):
        cover = Cover(lower(model.content, model.given.samples), lambda _: 1, winners)
        tools = host_sandbox(ALL_GUARDS), Memory(tmp_path), Progress(print, ("check", "time"), 0)
        return trials.Trials(evaluator, HOST, *tools, model, job_of(model), FINE).choose(cover)

    return run


def test_a_users_own_kernel_competes_with_the_librarys(evaluator, hot, tmp_path):
    tuner = Tuner(evaluator, Memory(tmp_path / ".resume"), tmp_path)
    untouched, _ = tuner.tune(hot, in_region=True)
    shutil.copy(GEMM, tmp_path / "Linear.cpp")
    (tmp_path / "Gemm.cpp").write_text("not C++")

    beaten, winner = tuner.tune(hot, in_region=True)

    assert (untouched.fate, untouched.evaluation, tuner.unused([hot])) == ("in_region", None, ["Linear.cpp"])
    assert (beaten.solver, beaten.passed_over.status, winner) == ("library", "compile_error", None)


def test_a_kernel_that_is_right_only_on_the_values_seen_does_not_ship(evaluator, model, tmp_path, monkeypatch):
    monkeypatch.setattr(library, "SINGLE_OPERATORS", frozenset())
    atan = hot_spot(evaluator, model, "Atan")
    body = "for (int64_t i = 0; i < n; ++i) y[i] = std::abs(x[i]) > 100 ? 0 : std::atan(x[i]);"
    (tmp_path / "Atan.cpp").write_text(relu_source(body))

    attempt, winner = Tuner(evaluator, Memory(tmp_path / ".resume"), tmp_path).tune(atan)

    assert (attempt.evaluation.correct, attempt.fate, winner) == (True, "incorrect", None)
    assert attempt.reason.startswith("it is not general")


@pytest.mark.system
def test_each_place_gets_its_own_weights_and_a_kernel_for_one_thread_only_stays_out(choose, model, hot, tmp_path):
    sound = Winner(hot.task, Kernel.load(GEMM), hot.sites)
    unsafe = replace(sound, kernel=Kernel.from_source(GEMM.read_text().replace("= sum;", "= sum * op.threads();")))

    kept, refused = choose(model, sound), choose(model, unsafe)

    assert (len(kept.placed), len(kept.check.tuned.errors)) == (2, 3)
    assert kept.check.tuned.error < 1e-4
    assert not refused.placed
    assert refused.selection.dropped[hot.task.id].startswith("on 3 threads with it, the model's outputs are off")
    (tmp_path / "model.mnn").write_bytes(kept.model)
    with pytest.raises(MkbError, match="give the model that it was made from"):
        load_model(tmp_path / "model.mnn", Given(), HOST)


@pytest.mark.system
def test_a_kernel_takes_each_block_that_it_was_judged_for(choose, evaluator, tmp_path):
    model = load_model(residual(tmp_path / "net.onnx"), Given({"frames": (16,)}), HOST)
    block = hot_spot(evaluator, model, "Atan+Reshape+Mul+Add")

    choice = choose(model, Winner(block.task, Kernel.load(HERE / "block.cpp"), block.sites))

    assert [list(each.region.reads) for each in choice.placed] == [["y0", "x"], ["y1", "x"]], choice.selection.dropped
    assert choice.check.tuned.error < 1e-4


@pytest.mark.system
def test_nodes_that_the_graph_kernel_refuses_stay_with_mnn_and_the_rest_is_split_again(choose, tmp_path, monkeypatch):
    monkeypatch.setattr(library, "GRAPH_OPERATORS", {"Neg", "Abs", "Sin"})
    monkeypatch.setattr(library, "graph_kernel", lambda *_: Kernel.load(HERE / "chain.cpp"))
    operators = ["Neg", "Sin", "Abs", "Neg", "Sin", "Neg"]
    nodes = [node(operator, f"t{at}", f"t{at + 1}") for at, operator in enumerate(operators)]

    choice = choose(load_model(save(tmp_path / "net.onnx", nodes, {"t0": ["n"]}), Given({"n": (64,)}), HOST))

    assert [each.steps for each in choice.placed] == [{"t1"}, {"t3", "t4"}, {"t6"}]
    assert choice.cover.refused == dict.fromkeys(["t2", "t5"], "the library's graph kernel refused it: not today")
    assert choice.check.tuned.error < 1e-4
