"""The supervisor's stopping rule and the judge's figures, on real measurements."""

import json
from functools import partial

import pytest

from mkb import Evaluation
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from mkb.reports.verdict import describe
from mkb.targets import sampling
from tests.support import DATA, RELU, relu_kernel, relu_task

PRINTING = relu_kernel(f'{RELU} static int calls; if (++calls <= 5) printf("%a ", x[9]);', top="#include <cstdio>")


@pytest.fixture(scope="module")
def evaluate():
    device = DeviceStage()
    built = BuildStage().build(relu_task(), PRINTING, device.device, Measuring())
    return partial(device.evaluate, relu_task(), built, seed=1)


def test_sampling_ends_as_soon_as_it_is_precise_enough_and_says_so(evaluate, monkeypatch):
    monkeypatch.setattr(sampling, "PRECISION", 10.0)  # So that any machine can reach it.

    result = evaluate(budget_ns=60 * 10**9)

    assert (result.sampling_ended, result.mean_calls) == ("precise", 100)
    assert result.timed_calls < sampling.MAX_REPETITIONS * 64
    assert result.speedup_interval[1] <= 11 * result.speedup
    assert "sampled until within" in describe(result, PRINTING, None)


def test_sampling_that_never_gets_precise_ends_at_its_limit_and_says_so(evaluate, monkeypatch):
    monkeypatch.setattr(sampling, "PRECISION", 1e-9)

    result = evaluate(budget_ns=1)

    assert result.sampling_ended == "time_limit"
    assert result.timed_calls <= sampling.MIN_REPETITIONS * 64
    assert min(result.kernel_mean_us, result.baseline_mean_us, result.prepare_us, result.baseline_prepare_us) > 0


def test_the_time_of_prepare_is_reported_and_kept_out_of_the_kernels(evaluator):
    result = evaluator.evaluate(relu_task(), relu_kernel(top="#include <unistd.h>", prepare="usleep(30000);"))

    assert result.prepare_us >= 30_000 > result.kernel_us


def test_a_stored_seed_repeats_the_inputs_of_checks_and_of_later_calls(evaluate):
    first = evaluate(seed=2**52 + 1, budget_ns=0)
    stored = Evaluation.model_validate_json(first.model_dump_json())

    again, other = (evaluate(seed=seed, budget_ns=0) for seed in (stored.seed, 5))

    assert len(first.printed.split()) == 5
    assert again.printed == first.printed != other.printed


def test_an_evaluation_of_the_first_judge_still_opens():
    record = json.loads((DATA / "run_of_format_1/tasks/layernorm_encoder.json").read_text())
    stored = next(step["evaluation"] for step in record["samples"][0]["steps"] if "evaluation" in step)
    old_fields = {"schema", "task", "task_hash", "catalog_version", "kernel_hash", "target", "conditions", "seed"}
    old_fields |= {"status", "message", "kernel_us", "baseline_us", "speedup", "speedup_interval", "timed_calls"}

    result = Evaluation.model_validate({name: stored[name] for name in old_fields})

    assert (result.speedup, result.sampling_ended, result.noisy) == (stored["speedup"], None, None)
    assert "sampled" not in describe(result, PRINTING, None)
