import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkb.judge import clocks
from mkb.judge.timing import estimate, measure
from mkb.targets import sampling
from mkb.targets.observation import Repetition, Side, Timing

WAKE = 15_000
NS = st.integers(100, 10**9)
CALLS = st.lists(NS, min_size=1, max_size=5)
# The true times of both sides' calls, repetition by repetition.
REPETITIONS = st.lists(st.tuples(CALLS, CALLS), min_size=2, max_size=sampling.MAX_REPETITIONS)


def side(repetitions, claim=lambda ns: ns):
    def repetition(calls):
        timings = [Timing(claim(ns), ns + WAKE) for ns in calls]
        return Repetition(idle=[Timing(0, WAKE)], prepare=Timing(0, WAKE), calls=timings)

    return Side.model_construct(repetitions=list(map(repetition, repetitions)), profiles=(), counts=())


def times(repetitions):
    return [clocks.inside(side(each)) for each in zip(*repetitions, strict=True)]


@given(REPETITIONS)
def test_the_figures_of_a_measurement_agree_with_each_other(repetitions):
    kernel, baseline = zip(*repetitions, strict=True)

    result = measure(side(kernel), side(baseline), precise=False)

    low, high = result["speedup_interval"]
    assert 0 < low < result["speedup"] < high
    assert result["speedup"] == pytest.approx(result["baseline_us"] / result["kernel_us"])
    for name in ("kernel", "baseline"):
        quantiles = result[f"{name}_quantiles_us"]
        assert (len(quantiles), list(quantiles)) == (21, sorted(quantiles))
        assert quantiles[0] - 1e-3 <= result[f"{name}_us"] <= quantiles[-1] + 1e-3
        assert quantiles[0] - 1e-3 <= result[f"{name}_mean_us"] <= quantiles[-1] + 1e-3


@given(REPETITIONS)
def test_swapping_the_sides_inverts_the_speedup(repetitions):
    kernel, baseline = times(repetitions)
    forth, back = estimate(kernel, baseline), estimate(baseline, kernel)

    assert (forth.speedup * back.speedup, forth.margin) == pytest.approx((1, back.margin))


@given(REPETITIONS, st.floats(0.01, 100), st.randoms())
def test_a_kernel_that_is_slower_by_a_factor_measures_so_whatever_the_machines_speed(repetitions, factor, random):
    kernel, baseline = times(repetitions)
    drift = [random.uniform(0.5, 2) for _ in repetitions]
    drifting = [[calls * speed for calls, speed in zip(each, drift, strict=True)] for each in (kernel, baseline)]

    steady, slower = estimate(kernel, baseline), estimate([factor * calls for calls in drifting[0]], drifting[1])

    assert (slower.speedup * factor, slower.margin) == pytest.approx((steady.speedup, steady.margin))


UNSTALLED = st.lists(st.integers(20_000, 40_000), min_size=1, max_size=5)


@given(
    st.lists(st.tuples(UNSTALLED, CALLS), min_size=2, max_size=8),
    st.lists(st.integers(-(2**63), 2**63 - 1) | NS, min_size=1),
)
def test_whatever_a_kernel_claims_it_hides_no_more_than_the_slack(repetitions, claims):
    kernel, baseline = zip(*repetitions, strict=True)
    lies = (claims[number % len(claims)] for number in range(10**6))
    slack_ns = 0.04 * WAKE
    at_best = estimate([np.maximum(1, np.array(calls) - slack_ns) / 1000 for calls in kernel], times(repetitions)[1])

    result = measure(side(kernel, lambda _: next(lies)), side(baseline), precise=False)

    assert result["speedup"] <= at_best.speedup * (1 + 1e-9)
