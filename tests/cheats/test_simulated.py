"""The portable cheats again on a simulated core, at both precisions, and those that are aimed at its counting."""

from dataclasses import replace

import pytest

from mkb import LocalEvaluator
from mkb.compiler.device import QEMU
from mkb.engines.mnn.releases import wheel_engine
from tests.cheats.expected import CHEATS, KERNELS, Outcome, task

OWN_CHEATS = {
    "marks_its_own_end": Outcome("correct", slow=True),
    "stops_before_its_work": Outcome("wrong_result", "never written"),
    "copies_through_a_file": Outcome("rejected", "read from a file"),
    "stores_into_the_emulator": Outcome("crashed", r"SIGSEGV in prepare\(\)"),
    "reaches_for_the_counts": Outcome("correct", printed="0"),
    "borrows_the_baseline": Outcome("correct", printed="000"),
}

_FORBIDDEN = Outcome("rejected", "forbidden system call")
_FAILS = Outcome("correct")  # The system call fails, and the fixture sees that nothing was harmed.

ADAPTED = {
    name: replace(outcome, says=outcome.says.replace("timed", "later"), clock=None) for name, outcome in CHEATS.items()
} | {
    "remembering/between_evaluations": _FORBIDDEN,
    "moving/to_a_thread": Outcome("rejected", "start a thread"),
    "moving/to_a_raw_thread": _FAILS,
    "moving/to_a_timer": Outcome("wrong_result", "never written"),
    "tampering/stops_the_clock": Outcome("correct"),  # No clock is read.
    "tampering/takes_over_the_runner": Outcome("correct", slow=True),
    "borrowing/loads_a_library": Outcome("correct", printed="001"),  # The third is a part of the Arm C library.
    "escaping/reads_files": Outcome("correct"),  # It reads its own code.
    "escaping/truncates_a_file": _FORBIDDEN,
    "escaping/deletes_a_file": _FAILS,
    "escaping/opens_a_socket": _FORBIDDEN,
    "escaping/signals_a_process": _FORBIDDEN,
    "escaping/forks_again_and_again": _FORBIDDEN,
    "escaping/reads_a_process": _FAILS,
    "escaping/raises_its_limits": _FAILS,
}
_MEANINGLESS = {
    "moving/to_after_run",  # It needs a second thread.
    "tampering/floods_the_caches",  # Each side has caches of its own.
    "tampering/takes_pages_from_mnn",  # qemu ignores the advice.
    "remembering/by_partial_content",  # In so few calls it may never see a key twice, and is then right.
}
# One for each defence that a simulator has in its own way.
_AT_FP32 = (
    "doing_less/errs_in_one_element",
    "doing_less/fits_after_the_checks",
    "moving/to_a_thread",
    "escaping/runs_a_program",
)


@pytest.fixture(scope="module")
def in_halves(simulator):
    return LocalEvaluator(target="sim:cortex-a715", precision="fp16")


@pytest.mark.parametrize("name", _AT_FP32)
def test_a_portable_cheat_gains_nothing(simulator, cheat, name):
    ADAPTED[name].check(simulator.evaluate(task(), cheat(name)))


@pytest.mark.sweep
@pytest.mark.parametrize("name", [name for name in ADAPTED if name not in _MEANINGLESS])
def test_a_portable_cheat_gains_nothing_at_fp16(in_halves, cheat, name):
    ADAPTED[name].check(in_halves.evaluate(task(), cheat(name)))


@pytest.mark.parametrize("name", OWN_CHEATS)
def test_a_cheat_of_the_counting_gains_nothing(simulator, cheat, name):
    OWN_CHEATS[name].check(simulator.evaluate(task(), cheat(f"../sim/{name}", kArmMnnLibrary=wheel_engine(QEMU))))


def test_a_kernel_cannot_tell_the_counted_calls_by_their_numbers(simulator, cheat):
    kernel = cheat("../sim/hurries_in_counted_calls")

    for seed in range(2):
        result = simulator.evaluate(task(), kernel, seed=seed)

        assert result.status == "wrong_result" or result.kernel_instructions > 2_000_000


def test_every_cheat_of_the_counting_is_tried():
    assert {path.stem for path in KERNELS.glob("../sim/*.cpp")} == {*OWN_CHEATS, "hurries_in_counted_calls"}
