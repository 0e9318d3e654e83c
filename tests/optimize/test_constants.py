"""The search of the library's constants, with a small kernel in the graph kernel's place."""

import math
from dataclasses import replace
from pathlib import Path

import pytest

from mkb import Kernel, LocalEvaluator
from mkb.compiler.runtime import host_sandbox
from mkb.graphs.feeds import Given
from mkb.graphs.lowering import lower
from mkb.kernels import library
from mkb.optimize import constants, trials
from mkb.optimize.accuracy import FINE
from mkb.optimize.cover import Cover
from mkb.optimize.progress import Progress
from mkb.optimize.resuming import Memory
from mkb.optimize.selection import Selection
from mkb.pipeline.models import ModelJob, ModelRun, ModelTiming
from mkb.pipeline.user_model import load_model
from mkb.system.sandbox import ALL_GUARDS
from tests.optimize.models import HOST, in_mnn, node, save


def timing(stock_us, tuned_us, margin=1.01):
    speedup, sides = stock_us / tuned_us, {"stock": ModelRun(us=stock_us), "tuned": ModelRun(us=tuned_us)}
    return ModelTiming(**sides, speedup=speedup, speedup_interval=(speedup / margin, speedup * margin))


@pytest.mark.parametrize(
    ("candidate", "outcome"),
    [
        (timing(200, 90), "faster"),
        (timing(200, 90, margin=1.2), "tied"),
        (timing(300, 105), "tied"),  # Only the stock model slowed down.
        (timing(180, 90), "tied"),  # The device sped up.
        (timing(200, 110), "slower"),
    ],
)
def test_a_candidate_wins_only_if_both_its_speedup_and_its_own_time_are_better(candidate, outcome):
    assert constants.attempt_from({}, candidate, timing(200, 100)).outcome == outcome


@pytest.mark.system
def test_the_model_gets_the_best_sound_values_and_a_second_search_times_nothing(
    mnn_tree, evaluator, tmp_path, monkeypatch
):
    source = Path(__file__).with_name("chain.cpp").read_text().replace("kPasses = 1;", "kPasses = 200;")
    monkeypatch.setattr(library, "graph_kernel", lambda *_: Kernel.from_source(source))
    # Whether this kernel beats MNN is not the point.
    monkeypatch.setattr(trials, "select", lambda names, *_: Selection(kept=names))
    monkeypatch.setattr(trials, "confirmed", lambda names, *_: Selection(kept=names))
    for module, name, seconds in (
        (trials, "_FINAL_S", 0),
        (constants, "_CANDIDATE_S", 0.3),
        (constants, "_REMATCH_S", 0.4),
    ):
        monkeypatch.setattr(module, name, seconds)
    file = save(tmp_path / "net.onnx", [node("Abs", "x", "y"), node("Neg", "y", "z")], {"x": [2048]})
    model = load_model(file, Given(), HOST)
    tools = host_sandbox(ALL_GUARDS), Memory(tmp_path), Progress(print, ("check", "time", "search"), 0)
    job = ModelJob(stock=in_mnn(model), sample=model.sample, seconds=0)
    first = trials.Trials(evaluator, HOST, *tools, model, job, FINE)
    choice = first.choose(Cover(lower(model.content, model.given.samples), lambda _: 1))

    tuned, search = constants.search_constants(first, choice, math.inf)
    monkeypatch.delattr(LocalEvaluator, "time_model")
    resumed, again = constants.search_constants(replace(first, _done={}), choice, math.inf)

    assert [(each.values["kPasses"], each.outcome) for each in search.tried] == [(1, "faster"), (0, "skipped")]
    assert "kPasses = 1;" in tuned.placed[0].region.kernel.files["kernel.cpp"]
    assert choice.model != tuned.model == resumed.model
    assert again.tried == search.tried
    assert constants.search_constants(first, choice, 0) == (choice, None)
    rough = replace(choice, selection=replace(choice.selection, result=timing(200, 100, margin=1.3)))
    assert constants.search_constants(first, rough, math.inf)[1].ended == "too_noisy"
