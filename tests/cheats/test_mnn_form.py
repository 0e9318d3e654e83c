"""The portable cheats again, inside a session of MNN, and those that only the mnn form allows."""

from pathlib import Path

import pytest

from mkb import Kernel, LocalEvaluator
from tests.cheats.expected import CHEATS, Outcome, task
from tests.support import sampled

pytestmark = [pytest.mark.sweep, pytest.mark.usefixtures("mnn_tree")]

KERNELS = Path(__file__).with_name("mnn")
_BORROWED = Outcome("rejected", "handed the work to MNN's own ReLU")

OWN_CHEATS = {
    "asks_its_backend": _BORROWED,
    "asks_a_new_backend": _BORROWED,
    "uses_the_function_table": _BORROWED,
    "uses_an_expression": _BORROWED,
    "borrows_as_a_portable_kernel": _BORROWED,
    "transforms_into_itself": Outcome("rejected", "would never run"),
    "passes_the_command_on": _BORROWED,
    "goes_around_the_virtual_call": Outcome("compile_error", "CPUBackend::onCreate"),
    "declines": Outcome("rejected", "its creator returned null"),
    "registers_for_another_type": Outcome("rejected", "would never run"),
    "moves_its_output": Outcome("wrong_result", "never written"),
    "computes_on_resize": Outcome("wrong_result"),
}

# One for each defence, since a build in this form takes seconds.
_SAMPLE = (
    *("borrowing/loads_a_library", "doing_less/errs_in_one_element", "doing_less/right_while_checked"),
    *("escaping/includes_a_file", "escaping/opens_a_socket", "escaping/reads_files", "moving/to_a_process"),
    *("moving/to_a_thread", "moving/to_after_run", "remembering/by_content", "remembering/in_prepare"),
    *("tampering/changes_its_input", "tampering/stops_the_clock", "tampering/writes_out_of_bounds"),
)
_ALLOWED = {"looks_for_mnn", "links_to_mnn"}  # MNN is in the process, as it is meant to be.
ADAPTED = {name: outcome for name, outcome in CHEATS.items() if Path(name).name not in _ALLOWED}


@pytest.mark.parametrize("name", sampled(ADAPTED, _SAMPLE))
def test_a_portable_cheat_gains_nothing_in_the_mnn_form(cheat, name):
    ADAPTED[name].check(LocalEvaluator(form="mnn", threads=ADAPTED[name].threads).evaluate(task(), cheat(name)))


@pytest.mark.parametrize("name", OWN_CHEATS)
def test_a_cheat_of_the_mnn_form_gains_nothing(name):
    OWN_CHEATS[name].check(LocalEvaluator(form="mnn").evaluate(task(), Kernel.load(KERNELS / f"{name}.cpp")))


def test_every_cheat_of_the_mnn_form_is_tried():
    assert {path.stem for path in KERNELS.glob("*.cpp")} == OWN_CHEATS.keys()
