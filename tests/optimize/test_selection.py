import math

import pytest

from mkb.compiler.device import Device
from mkb.optimize.accuracy import COARSE, FINE
from mkb.optimize.outcome import StockSetting
from mkb.optimize.selection import flawed, select
from mkb.optimize.settings import advice_on, stall_of
from mkb.pipeline.models import ModelRun, ModelTiming, OperatorTime


def timed(speedup, *, error=0.0, margin=0.005, noisy=False):
    return ModelTiming(
        stock=ModelRun(us=100, error=0),
        tuned=ModelRun(us=100 / speedup, error=error),
        speedup=speedup,
        speedup_interval=(speedup - margin, speedup + margin),
        noisy=noisy,
    )


def choose(names, measure, confirm=None):
    return select(names, measure, confirm or measure, FINE.flaw)


def test_a_kernel_that_slows_the_whole_model_is_dropped():
    gains = {"loses_a_fusion": 0.9, "changes_nothing": 1, "gains": 1.3}

    selection = choose(list(gains), lambda names: timed(math.prod(gains[name] for name in names)))

    assert (selection.kept, selection.result.speedup) == (["gains"], 1.3)
    assert selection.dropped["loses_a_fusion"] == "the model is 1.17x with it, and 1.30x without"
    assert "changes_nothing" in selection.dropped


def test_neighbours_that_gain_only_together_are_kept():
    assert choose(["a", "b"], lambda names: timed(1.2 if len(names) == 2 else 0.9)).kept == ["a", "b"]


def test_kernels_that_spoil_the_outputs_or_crash_do_not_take_the_others_with_them():
    def measure(names):
        if "crashes" in names:
            return ModelTiming(stock=ModelRun(), tuned=ModelRun(problem="it died of SIGSEGV"))
        return timed(2 ** len(names), error=0.5 if "wrong" in names else 0)

    assert flawed(["sound", "wrong", "crashes"], measure, FINE.flaw) == {
        "wrong": "with it, the model's outputs are off by 5.0e-01, and 1.0e-03 is allowed",
        "crashes": "with it, the model does not run: it died of SIGSEGV",
    }


def test_of_two_kernels_that_are_wrong_only_together_the_more_promising_stays():
    found = flawed(["small", "large"], lambda names: timed(2, error=len(names) - 1), FINE.flaw)

    assert list(found) == ["small"]


@pytest.mark.parametrize(
    ("again", "inconclusive"),
    [
        (timed(1.005, margin=0), False),
        (timed(2, error=1, noisy=True), False),
        (timed(1.3, margin=0.35), True),
        (timed(0.98, noisy=True), True),
    ],
)
def test_a_gain_counts_only_if_a_fresh_timing_bears_it_out_and_a_rough_one_settles_nothing(again, inconclusive):
    selection = choose(["lucky"], lambda _: timed(1.2), lambda _: again)

    assert (selection.kept, list(selection.dropped), selection.inconclusive) == ((), ["lucky"], inconclusive)


def test_a_clear_gain_stands_on_a_busy_device():
    assert choose(["sure"], lambda _: timed(1.5, margin=0.3, noisy=True)).kept == ["sure"]


@pytest.mark.parametrize(
    ("rounding", "stock", "tuned", "passes"),
    [
        (FINE, (0, 1), (9e-4, 1), True),
        (FINE, (0.12, 0.999996), (0.121, 0.999996), True),
        (FINE, (0.12, 0.999996), (0.2, 0.999996), False),
        (FINE, (math.inf, 0.999996), (math.inf, 0.9), False),
        (FINE, (3, 0.5), (1e-5, 1), True),
        (COARSE, (0.03, 0.9999), (0.05, 0.9998), True),
        (COARSE, (0.03, 0.9999), (0.1, 0.9998), False),
    ],
)
def test_a_tuned_model_may_be_as_far_off_as_the_stock_one_and_no_further(rounding, stock, tuned, passes):
    before, after = (ModelRun(error=error, cosine=cosine) for error, cosine in (stock, tuned))

    assert (rounding.flaw(ModelTiming(stock=before, tuned=after)) is None) == passes


def test_a_few_elements_that_are_far_off_are_rounding_only_at_low_precision():
    in_places, as_a_whole = ModelRun(error=1.5, cosine=0.995), ModelRun(error=1.5, cosine=0.5)

    assert [FINE.is_far_off(in_places), COARSE.is_far_off(in_places)] == [True, False]
    assert COARSE.is_far_off(as_a_whole)


def test_a_stall_is_a_loss_without_flush_to_zero_that_the_shortest_times_show_too():
    def run(us, shortest):
        return ModelRun(us=us, operators=[OperatorTime(name="y", type="Softmax", us=shortest)])

    assert [stall_of(run(10, 9), other) for other in (run(20, 19), run(20, 9), run(11, 10))] == [2, None, None]


def test_a_setting_that_beats_the_kernels_is_named_with_its_price():
    speedups = {(1, "fp32"): 1, (1, "low"): 1.6, (2, "fp32"): 1.8, (2, "low"): 2.9, (4, "fp32"): 1.7}
    same = {"flush_to_zero": True, "us": 1, "error": 0.02, "problem": None}
    settings = [
        StockSetting(threads=threads, precision=precision, speedup=speedup, **same)
        for (threads, precision), speedup in speedups.items()
    ]

    phone = Device(arch="arm64", model="phone", features=("asimdhp",))
    assert advice_on(settings, "MNN", phone, 1, 1.2) == [
        "Stock MNN on 2 threads is 1.80x as fast, which beats the kernels' 1.20x; "
        "tune on top of that with --threads 2.",
        "Stock MNN at low precision is 1.60x as fast, which beats the kernels' 1.20x; "
        "its outputs are off by up to 2.0e-02.",
    ]
    assert advice_on(settings, "MNN", phone, 1, 3) == []
    assert advice_on(settings, "MNN", Device(arch="x86_64", model="pc", features=()), 1, None) == [
        "Stock MNN on 2 threads is 1.80x as fast."
    ]
