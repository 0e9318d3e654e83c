"""Each kernel does a known kind of work beside its Relu, and the estimate must show that work."""

import pytest

from mkb import LocalEvaluator, MkbError
from tests.engines.mnn.form.kernels import example
from tests.support import RELU, RELU_TASK, mkb_json, relu_kernel, relu_source, relu_task

ROUNDS = 20_000


def loop(*instructions, rounds=ROUNDS):
    text = "; ".join([f"mov x9, #{rounds}", "1:", *instructions, "subs x9, x9, #1", "b.ne 1b"])
    return f'asm volatile("{text}" ::: "x9", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "cc");'


def walk(kib):
    """Reads a byte in each line of a buffer, and 4 MiB of lines in all."""
    lines = f'_Pragma("GCC unroll 8") for (int i = 0; i < {kib} << 10; i += 64) data[i];'
    return f"static volatile char data[{kib} << 10]; for (int pass = 0; pass < {4096 // kib}; ++pass) {{ {lines} }}"


DEPENDENT = ["fmul v0.4s, v0.4s, v0.4s"] * 8
INDEPENDENT = [f"fmul v{number}.4s, v{number}.4s, v{number}.4s" for number in range(8)]


@pytest.fixture(scope="module")
def estimate(simulator):
    known = {}

    def of(work):
        if work not in known:
            result = simulator.evaluate(relu_task(), relu_kernel(RELU + work), seed=0)
            assert result.correct, result.message
            known[work] = result.kernel_estimate
        return known[work]

    return of


def test_an_evaluation_gives_cycles_and_no_time_and_repeats(simulator, tmp_path):
    (tmp_path / "relu.cpp").write_text(relu_source())

    result = mkb_json("eval", RELU_TASK, tmp_path / "relu.cpp", "--target", "sim:cortex-a715")

    assert (result["status"], result["general"], result["conditions"]["timing"]) == ("correct", True, "estimated")
    assert (result["kernel_us"], result["baseline_us"]) == (None, None)
    assert result["speedup"] == pytest.approx(result["baseline_cycles"] / result["kernel_cycles"], rel=1e-3)
    assert min(result["kernel_instructions"], result["baseline_instructions"]) > 4096 / 4
    assert "an estimated" in result["message"]
    assert result["sandbox"] == ["landlock", "seccomp"]
    assert result["baseline_estimate"]["hot_loop"] is None
    again = simulator.evaluate(relu_task(), relu_kernel(), seed=result["seed"]).model_dump(mode="json")
    for name in ("kernel_estimate", "baseline_estimate"):
        assert again[name] == result[name]


def test_twice_the_work_costs_twice_as_much(estimate):
    once, twice = estimate(loop(*INDEPENDENT)), estimate(loop(*INDEPENDENT, rounds=2 * ROUNDS))

    assert twice.instructions - once.instructions == pytest.approx(ROUNDS * 10, abs=5)
    assert twice.cycles / once.cycles == pytest.approx(2, rel=0.05)


def test_a_chain_costs_its_latencies_and_independent_instructions_only_their_units(estimate):
    chain, free = estimate(loop(*DEPENDENT)), estimate(loop(*INDEPENDENT))

    # By Arm's guide to the core, a multiplication takes three cycles, and there are two units for it.
    assert chain.cycles / ROUNDS == pytest.approx(8 * 3, rel=0.1)
    assert free.cycles / ROUNDS == pytest.approx(8 / 2, rel=0.1)
    assert "wait for each other" in chain.hot_loop.bound
    assert "execution units" in free.hot_loop.bound


def test_the_hot_loop_is_shown_whole(estimate):
    hot = estimate(loop(*INDEPENDENT)).hot_loop

    assert hot.instructions[:9] == (*INDEPENDENT, "subs x9, x9, #1")
    assert [line.split()[0] for line in hot.instructions[9:]] == ["b.ne"]
    assert hot.share > 0.9
    assert hot.cycles == pytest.approx(4, rel=0.05)


def test_a_bigger_core_takes_fewer_cycles(simulator, estimate):
    little, big = (
        LocalEvaluator(target=f"sim:{core}").evaluate(relu_task(), relu_kernel(RELU + loop(*INDEPENDENT)))
        for core in ("cortex-a510", "cortex-x3")
    )

    assert big.kernel_cycles < estimate(loop(*INDEPENDENT)).cycles <= little.kernel_cycles * 1.05


@pytest.mark.parametrize(("kib", "bound"), [(16, "pipeline"), (256, "l2"), (2048, "memory")])
def test_a_working_set_is_bound_by_the_cache_that_holds_it(estimate, kib, bound):
    assert estimate(walk(kib)).bound == bound


def test_only_branches_that_follow_random_data_cost_mispredictions(estimate):
    on_data, in_turn = (
        estimate(f'for (int64_t i = 0; i < n; ++i) if ({condition}) asm volatile("nop");')
        for condition in ("x[i] > 0", "i % 3 == 0")
    )

    assert on_data.misprediction_cycles == pytest.approx(4096 / 2 * 11, rel=0.2)
    assert in_turn.misprediction_cycles < on_data.misprediction_cycles / 20


def test_an_optional_extension_is_priced_too(estimate):
    rounds_of_aes = [".arch_extension aes", *["aese v0.16b, v1.16b"] * 8]

    assert estimate(loop(*rounds_of_aes)).cycles / ROUNDS > 8


@pytest.mark.sweep
@pytest.mark.parametrize("kind", ["atomic", "geometric", "composite", "custom"])
def test_each_kind_of_the_mnn_form_is_estimated(simulator, mnn_tree, kind):
    result = simulator.evaluate(*example(kind))

    assert (result.status, result.conditions.form) == ("correct", "mnn"), result.message
    assert result.kernel_cycles > 0
    assert result.speedup or "MNN" in result.baseline_problem


def test_more_than_one_thread_is_refused_with_the_reason(simulator):
    with pytest.raises(MkbError, match="runs one thread, since"):
        LocalEvaluator(target="sim:cortex-a715", threads=2)
    with pytest.raises(MkbError, match="runs one thread, since"):
        simulator.on_threads(2)


@pytest.mark.parametrize("target", ["sim", "sim:", "sim:cortex-a76"])
def test_an_unknown_core_is_refused_with_the_known_ones(target):
    with pytest.raises(MkbError, match="sim:cortex-a510, sim:cortex-a715, sim:cortex-x3"):
        LocalEvaluator(target=target)
