import pytest

from mkb.compiler.device import Device
from mkb.mcp.declarations import look_up
from tests.support import program


def test_an_arm_targets_intrinsics_are_found_from_any_machine():
    program("aarch64-linux-gnu-g++")
    phone = Device(arch="arm64", model="a phone", features=("asimd",))

    assert "float32x4_t vfmaq_f32" in look_up("vfmaq_f32", "portable", phone)
    assert look_up("_mm256_add_ps", "portable", phone).startswith("Nothing that a kernel may use")


@pytest.mark.parametrize(("name", "says"), [("Execution::onExecute", "ErrorCode onExecute("), ("MNNExp", "not export")])
def test_mnns_names_are_found_in_the_mnn_form(mnn_tree, evaluator, name, says):
    assert says in look_up(name, "mnn", evaluator.device)
