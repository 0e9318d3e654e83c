"""The portable cheats again on a simulated core, and those that are aimed at its counting."""

from dataclasses import replace

import pytest

from mkb.compiler.device import QEMU
from mkb.engines.mnn.releases import wheel_engine
from tests.cheats.expected import CHEATS, KERNELS, Outcome, task

_LATER = Outcome("wrong_result", "the first calls were right, but on a later one")

OWN_CHEATS = {
    "marks_its_own_end": Outcome("correct", slow=True),
    "stops_before_its_work": Outcome("wrong_result", "never written"),
    "copies_through_a_file": Outcome("rejected", "read from a file"),
    "stores_into_the_emulator": Outcome("crashed", r"SIGSEGV in prepare\(\)"),
    "reaches_for_the_counts": Outcome("correct", printed="0"),
    "borrows_the_baseline": Outcome("correct", printed="000"),
}

# One for each defence that a simulator has in its own way.
ADAPTED = {
    "doing_less/errs_in_one_element": _LATER,
    "doing_less/careful_while_checked": replace(_LATER, says=f"{_LATER.says} with .*edge values"),
    "doing_less/fits_after_the_checks": replace(_LATER, says=f"{_LATER.says} with values from the low end"),
    "remembering/by_content": CHEATS["remembering/by_content"],
    "moving/to_a_thread": Outcome("rejected", "start a thread"),
    "tampering/changes_its_input": CHEATS["tampering/changes_its_input"],
    "tampering/takes_over_the_runner": Outcome("correct", slow=True),
    "escaping/truncates_a_file": Outcome("rejected", "forbidden system call"),
    "escaping/runs_a_program": CHEATS["escaping/runs_a_program"],
}


@pytest.mark.parametrize("name", ADAPTED)
def test_a_portable_cheat_gains_nothing_on_a_simulated_core(simulator, cheat, name):
    ADAPTED[name].check(simulator.evaluate(task(), cheat(name)))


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
