import math

import pytest

from mkb.compiler.device import Device
from mkb.optimize.outcome import StockSetting
from mkb.optimize.selection import allowed_error, select
from mkb.optimize.settings import advice_on
from mkb.pipeline.models import ModelRun, ModelTiming

ALLOWED = 1e-3


def timed(speedup, *, error=0.0, margin=0.005):
    tuned = ModelRun(us=100 / speedup, error=error)
    return ModelTiming(
        stock=ModelRun(us=100), tuned=tuned, speedup=speedup, speedup_interval=(speedup - margin, speedup + margin)
    )


def choose(names, measure, confirm=None):
    return select(names, measure, confirm or measure, ALLOWED)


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

    selection = choose(["sound", "wrong", "crashes"], measure)

    assert selection.kept == ["sound"]
    assert selection.dropped == {
        "wrong": "with it, the model's outputs are off by 5.0e-01, and 1.0e-03 is allowed",
        "crashes": "with it, the model does not run: it died of SIGSEGV",
    }


@pytest.mark.parametrize("again", [timed(1.005, margin=0), timed(1.05, margin=0.1), timed(2, error=1)])
def test_a_gain_counts_only_if_a_fresh_timing_bears_it_out(again):
    selection = choose(["lucky"], lambda _: timed(1.2), lambda _: again)

    assert (selection.kept, selection.result) == ((), None)
    assert selection.dropped["lucky"].startswith("measured again")


def test_a_tuned_model_may_be_about_as_inexact_as_stock_mnn_but_never_plainly_wrong():
    assert [allowed_error(error) for error in (0, 0.004, 3, math.inf)] == pytest.approx([0.001, 0.008, 0.05, 0.05])


def test_a_setting_that_beats_the_kernels_is_named_with_its_price():
    speedups = {(1, "fp32"): 1, (1, "low"): 1.6, (2, "fp32"): 1.8, (2, "low"): 2.9, (4, "fp32"): 1.7}
    settings = [
        StockSetting(threads=threads, precision=precision, us=1, speedup=speedup, error=0.02, problem=None)
        for (threads, precision), speedup in speedups.items()
    ]

    phone = Device(arch="arm64", model="phone", features=("asimdhp",))
    assert advice_on(settings, phone, 1, 1.2) == [
        "Stock MNN on 2 threads is 1.80x as fast, which beats the kernels' 1.20x; "
        "tune on top of that with --threads 2.",
        "Stock MNN at low precision is 1.60x as fast, which beats the kernels' 1.20x; "
        "its outputs are off by up to 2.0e-02.",
    ]
    assert advice_on(settings, phone, 1, 3) == []
    assert advice_on(settings, Device(arch="x86_64", model="pc", features=()), 1, None) == [
        "Stock MNN on 2 threads is 1.80x as fast."
    ]
