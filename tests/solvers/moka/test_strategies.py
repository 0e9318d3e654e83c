"""The strategies, on kernels whose speeds are at least ten times apart."""

import json
import threading

import pytest

from mkb.reports.html import render_html
from mkb.reports.trajectory import iteration_table
from mkb.runs.history import iterations_of
from tests.scripted_model import ScriptedModel, fenced
from tests.solvers.moka.script import edit, slow, speed_up
from tests.support import relu_source

pytestmark = pytest.mark.usefixtures("known_peaks")

AT_LIMIT = json.dumps({"at_limit": "nothing is left to save"})


def passes(count, comment=""):
    return f"constexpr int kPasses = {count};{comment}"


def kernel(count, comment="", approach="plain"):
    return fenced(relu_source(slow("kPasses"), top=f"// Approach: {approach}\n{passes(count, comment)}\n"))


def kinds(report):
    return [step.kind for step in report.records[0].samples[0].steps]


def test_best_tunes_then_judges_variants_and_resumes_and_replays_without_searching_again(run, evaluator, monkeypatch):
    tunable = "  // tune: 200, 4000"
    variants = "".join(
        f"\n### Variant {name}\n{edit(passes(200, tunable), passes(count))}"
        for name, count in (("A: more", 3000), ("B: fewer", 10))
    )
    evaluate, evaluated = evaluator.evaluate, []
    monkeypatch.setattr(evaluator, "evaluate", lambda *given, **more: evaluated.append(1) or evaluate(*given, **more))

    with ScriptedModel(kernel(4000, tunable), speed_up("count again") + variants, AT_LIMIT) as server:
        stopped = run("moka", server, iterations=5, run_tokens=1)
        evaluated.clear()
        report = run("moka", server, iterations=5)

    sample, best = report.records[0].samples[0], report.records[0].best
    first, second, third = iterations_of(sample)
    assert (stopped.complete, kinds(stopped)) == (False, ["reply", "trial", "trial"])
    assert (len(server.requests), len(evaluated)) == (3, 3), "two variants, and the winner once more"
    assert (first.tuned.tuning.values, second.base, third.base) == ({"kPasses": 200}, first.tuned, second.trial)
    assert [trial.evaluation.over_parent.wins for trial in second.variants] == [False, True]
    assert passes(10) in best.kernel.files["kernel.cpp"]
    assert sample.ending.endswith("at its limit: nothing is left to save")
    assert [row[1] for row in iteration_table(report).rows] == ["1", "2", "3"]
    assert all(shown in render_html([report]) for shown in ("kPasses = 200 won", "fewer: ", "new best"))

    evaluated.clear()
    again = run("moka", model=f"replay:{report.run}", out="again", iterations=5)

    assert (kinds(again), len(evaluated)) == (kinds(report), 5)
    assert [trial.kernel for trial in again.records[0].samples[0].trials] == [trial.kernel for trial in sample.trials]
    assert (again.records[0].best.kernel, again.usage.replayed, again.usage.cost_usd) == (best.kernel, True, 0)
    assert again.records[0].best.evaluation.seed != best.evaluation.seed


def test_evolve_asks_at_once_and_drops_the_approach_that_is_beaten(run):
    both_asked = threading.Barrier(2, timeout=300)

    def second_generation(prompt):
        both_asked.wait()
        if passes(4000) in prompt:
            return speed_up("fewer passes") + "\n" + edit(passes(4000), passes(300))
        return kernel(10, approach="lean")

    script = (kernel(4000), second_generation, second_generation, lambda prompt: AT_LIMIT)
    with ScriptedModel(*script) as server:
        stopped = run("moka", server, strategy="evolve", iterations=4, run_tokens=3000)
        report = run("moka", server, strategy="evolve", iterations=4)

    first, improved, other, last = iterations_of(report.records[0].samples[0])
    assert (stopped.complete, len(stopped.records[0].samples[0].trials), len(server.requests)) == (False, 3, 4)
    assert (improved.base, other.base, other.plan, last.base) == (first.trial, first.trial, None, other.trial)
    assert any("plain" in prompt and passes(4000) not in prompt for prompt in server.prompts[1:3])
    assert report.records[0].best.kernel == other.trial.kernel
    assert len(report.records[0].samples[0].trials) == 3


def test_every_strategy_begins_with_the_same_prompt(run):
    with ScriptedModel("no code") as server:
        for strategy in ("best", "paper", "evolve"):
            run("moka", server, strategy=strategy, iterations=1, out=strategy)

    assert len(set(server.prompts[::2])) == 1
