import math

import numpy as np
import pytest

from mkb.judge import clocks
from mkb.judge.timing import estimate, mean, measure, noisy, operator_shares, widened
from mkb.targets import sampling
from mkb.targets.observation import OperatorRun, Repetition, Side, Timing
from tests.support import relu_task

WAKE = 15_000


def side(*calls, idle=WAKE, uncounted=()):
    """Four repetitions alike, from each call's time by the worker's clock, by the supervisor's, and on the CPU."""
    repetition = Repetition(
        idle=[Timing(0, idle)],
        prepare=Timing(0, 900_000),
        calls=[Timing(*call) for call in calls],
        uncounted=[Timing(*call) for call in uncounted],
    )
    return Side.model_construct(repetitions=[repetition] * 4, profiles=(), counts=())


def honest(ns, wake=WAKE):
    return (ns, ns + wake, ns + WAKE // 2)


MNN = side(honest(100_000, WAKE + 1000))


def test_an_honest_kernel_is_timed_by_its_own_clock():
    result = measure(side(honest(50_000, WAKE + 1500)), MNN, precise=True)

    assert (result["clock"], result["kernel_us"], result["speedup"]) == ("worker", pytest.approx(50), pytest.approx(2))


@pytest.mark.parametrize(("waits", "most_us"), [(7, 50.001), (10, 57.5)])
def test_an_honest_kernel_is_not_charged_for_waiting_to_be_woken(waits, most_us):
    waiting = side(*[honest(50_000)] * (10 - waits), *[honest(50_000, 3_000_000)] * waits)

    assert 49.999 < measure(waiting, MNN, precise=False)["kernel_us"] < most_us


@pytest.mark.parametrize("first", [honest(150_000), (4_000_000, 4_015_000, 60_000)], ids=["cold", "interrupted"])
def test_an_honest_kernel_is_not_charged_for_a_slow_start_to_its_turns(first):
    kernel = side(*[honest(50_000)] * 4, uncounted=[first])

    assert measure(kernel, MNN, precise=True)["kernel_us"] == pytest.approx(50)


def test_work_in_the_calls_that_do_not_count_is_charged():
    result = measure(side(*[honest(50_000)] * 4, uncounted=[honest(5_050_000)]), MNN, precise=True)

    assert (result["clock"], result["kernel_us"]) == ("supervisor", pytest.approx(1020, abs=1))


@pytest.mark.parametrize(("true_us", "least_us"), [(5, 4), (50, 48.4), (5000, 4998.4)])
@pytest.mark.parametrize("claim", [1, 0.5])
def test_a_falsified_clock_hides_no_more_than_the_slack_and_what_mnn_displaces(true_us, least_us, claim):
    liar = side((1 if claim == 1 else int(claim * true_us * 1000), true_us * 1000 + WAKE))

    result = measure(liar, MNN, precise=True)

    assert result["clock"] == "supervisor"
    assert result["kernel_mean_us"] == pytest.approx(result["kernel_us"])
    assert result["kernel_us"] >= least_us - 1e-6
    assert result["prepare_us"] > 800


def test_a_falsified_minority_of_calls_lowers_neither_the_median_nor_the_mean():
    result = measure(side(*[honest(50_000)] * 6, *[(100, 50_000 + WAKE)] * 4), MNN, precise=True)

    assert result["kernel_us"] == pytest.approx(50)
    assert result["kernel_mean_us"] > 49


def test_a_worker_cannot_claim_longer_than_the_supervisor_saw():
    assert clocks.inside(side((2**62, 110_000)))[0].tolist() == [110]


@pytest.mark.parametrize(
    ("claimed_ns", "tick_ns", "refused"), [(0, 20, True), (-5, 20, True), (0, 52, False), (32, 0, False)]
)
def test_a_time_below_what_hardware_allows_is_refused_unless_the_clock_is_too_coarse_to_say(
    claimed_ns, tick_ns, refused
):
    kernel = side(honest(1000), (claimed_ns, 10**9))

    assert bool(clocks.impossibility(kernel, relu_task().case, 1, tick_ns)) == refused


def test_one_disturbed_repetition_widens_the_interval_and_leaves_the_figure():
    calm, disturbed = (estimate([np.array([time]) for time in (10, 10, 10, last)], None) for last in (10, 30))

    assert disturbed.kernel_us == pytest.approx(calm.kernel_us)
    assert disturbed.margin > 10 * calm.margin


@pytest.mark.parametrize("spread", [0.005, 0.01, 0.015, 0.02, 0.03, 0.06])
def test_the_interval_holds_the_true_ratio_95_times_in_100_though_sampling_stops_when_it_is_narrow(spread):
    random, trials = np.random.default_rng(1), 400

    def covers():
        drift = random.lognormal(0, 0.1, (8, 1))  # Shared by both sides of a repetition.
        kernel, baseline = 10 * drift * random.lognormal(0, spread, (8, 1)), 20 * drift
        ratios = np.log(baseline / kernel)
        count = next((n for n in range(2, 8) if ratios[:n].std(ddof=1) <= sampling.precise_spread(n)), 8)
        result = estimate(list(kernel[:count]), list(baseline[:count]))
        assert count == 8 or math.exp(result.margin) <= 1 + sampling.PRECISION
        return abs(math.log(result.speedup / 2)) <= result.margin

    assert sum(covers() for _ in range(trials)) >= 0.93 * trials


def test_the_mean_is_of_100_calls_from_all_repetitions_or_of_all_there_are():
    assert mean([np.full(200, 1.0), np.full(200, 3.0)]) == 2
    assert mean([np.array([1.0, 2.0, 9.0])]) == 4


@pytest.mark.parametrize(
    ("times", "expected"),
    [([100, 101, 102, 103] * 5, False), ([100] * 19 + [3000], True), ([100, 130] * 10, True)],
    ids=["steady", "interrupted", "two speeds"],
)
def test_a_measurement_is_noisy_where_the_same_work_took_unequal_times(times, expected):
    assert noisy(side(*(honest(1000 * time) for time in times))) == expected


def test_calls_that_all_wait_for_their_core_are_noisy_and_show_no_gain():
    undisturbed, always_waiting = side(honest(2_900_000)), side((8_000_000, 8_015_000, 2_907_500))

    assert noisy(always_waiting)
    assert widened((2.7, 2.8), undisturbed, always_waiting) == (1, 2.8)
    assert widened((0.35, 0.37), always_waiting, undisturbed) == (0.35, 1)
    assert widened((2.7, 2.8), undisturbed, side(honest(8_000_000))) == (2.7, 2.8)


def test_mnns_operators_are_summed_by_type():
    profile = (OperatorRun("a", "Raster", 10), OperatorRun("b", "Convolution", 30))
    assert operator_shares(Side.model_construct(profiles=(profile, profile))) == {
        "Convolution": 0.75,
        "Raster": 0.25,
    }
