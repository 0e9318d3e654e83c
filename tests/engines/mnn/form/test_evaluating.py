"""Kernels of the mnn form, in a real session of stock MNN."""

import pytest

from mkb import Kernel, LocalEvaluator, load_task
from mkb.kernels.library import library_kernel
from tests.engines.mnn.form.kernels import EXAMPLES, HERE, edited, example
from tests.support import ROOT, mkb_json, relu_kernel, relu_task

pytestmark = pytest.mark.usefixtures("mnn_tree")


@pytest.mark.parametrize("kind", ["atomic", "geometric", "composite"])
def test_an_example_of_each_kind_is_recognised_verified_and_timed(kind):
    result = mkb_json("eval", EXAMPLES / kind / "task.yaml", EXAMPLES / kind, "--threads", 2)
    assert (result["status"], result["general"], result["conditions"]["form"]) == ("correct", True, "mnn")
    assert result["speedup"] == pytest.approx(result["baseline_us"] / result["kernel_us"])
    assert result["printed"] == ""


def test_where_mnn_has_no_operator_the_kernel_is_a_custom_node(mnn_evaluator):
    result = mnn_evaluator.evaluate(*example("custom"))
    assert (result.status, result.general, result.speedup) == ("correct", True, None)


@pytest.mark.parametrize(
    ("kind", "old", "new", "said"),
    [
        ("atomic", "OpType_Interp", "OpType_Softmax", "registers for OpType_Softmax, so it would never run"),
        ("atomic", "REGISTER_CPU_OP_CREATOR(CPUNearestCreator, OpType_Interp);", "", "registers nothing"),
        ("atomic", "nearest ? new", "!nearest ? new", "its creator returned null"),
        ("geometric", "return true;", "return false;", "onCompute returned false"),
        ("composite", '"ThresholdedRelu"', '"Relu"', "registers for a transform of Relu"),
        ("atomic", "new CPUNearest(backend)", "backend->onCreate({}, {}, op)", "handed the work to MNN's own Interp"),
    ],
)
def test_a_kernel_that_does_not_do_the_work_is_rejected(mnn_evaluator, kind, old, new, said):
    result = mnn_evaluator.evaluate(*edited(kind, old, new))
    assert (result.status, result.speedup) == ("rejected", None)
    assert said in result.message


def test_a_geometry_computer_may_hand_its_commands_to_its_own_creator(mnn_evaluator):
    task, kernel = example("atomic")
    both = Kernel(files={**kernel.files, "Geometry.cpp": (HERE / "pass_on.cpp").read_text()})
    result = mnn_evaluator.evaluate(task, both)
    assert (result.status, result.printed) == ("correct", "passed on\n")


def test_a_transform_may_reshape_as_mnns_own_do(mnn_evaluator):
    flat = "x = OnnxExtraManager::_ReshapeF(expr->inputs()[0], _Unsqueeze(_Scalar<int>(-1), {0}));"
    assert mnn_evaluator.evaluate(*edited("composite", "x = expr->inputs()[0];", flat)).correct


def test_a_helper_that_mnn_hides_is_a_compile_error_that_names_it(mnn_evaluator):
    task, kernel = edited("atomic", "const auto stretch =", "cpu->multiThreadDivide(8); const auto stretch =")
    (error,) = mnn_evaluator.evaluate(task, kernel).diagnostics
    line = kernel.files["CPUNearest.cpp"].split("\n")[error.line - 1]
    assert "MNN::CPUBackend::multiThreadDivide" in error.message
    assert "multiThreadDivide" in line


def test_an_error_in_the_kernels_header_is_at_its_line(mnn_evaluator):
    first = mnn_evaluator.evaluate(
        *edited("atomic", "std::vector<int> mSourceColumn", "Invented mSourceColumn")
    ).diagnostics[0]
    assert (first.file, first.line, first.origin) == ("CPUNearest.hpp", 18, None)


@pytest.mark.parametrize("name", ["backend/cpu/CPUInterp.cpp", "backend/cpu/CPUResize.hpp"])
def test_mnns_own_operators_cannot_be_included(mnn_evaluator, mnn_tree, name):
    for path in (name, mnn_tree / "source" / name):
        result = mnn_evaluator.evaluate(*edited("atomic", "#include <cstring>", f'#include "{path}"'))
        assert result.status == "compile_error"
        assert result.diagnostics[0].message.endswith(("No such file or directory", "Permission denied", "not found"))


def test_a_failure_in_mnns_terms_is_a_crash_that_says_so(mnn_evaluator):
    result = mnn_evaluator.evaluate(*edited("custom", "return NO_ERROR;", "return NOT_SUPPORT;"))
    assert result.status == "crashed"
    assert "error code 2" in result.message


def test_a_portable_kernel_sees_the_whole_contract_inside_mnn(mnn_evaluator):
    contract = ROOT / "tests/native"
    result = mnn_evaluator.evaluate(load_task(contract / "contract.yaml"), Kernel.load(contract / "contract.cpp"))
    assert (result.status, result.conditions.form) == ("correct", "mnn"), result.message + result.printed


def test_a_portable_kernel_runs_on_mnns_threads_with_attributes_constants_and_omitted_inputs():
    result = LocalEvaluator(form="mnn", threads=2).evaluate(load_task("lstm_keyword_spotting"), library_kernel("LSTM"))
    assert (result.status, result.general) == ("correct", True), result.message + result.printed


@pytest.mark.parametrize("form", ["portable", "mnn"])
def test_a_portable_kernel_reads_its_graphs_nodes(form):
    contract = ROOT / "tests/native/graph_contract"
    task, kernel = load_task(contract.with_suffix(".yaml")), Kernel.load(contract.with_suffix(".cpp"))
    result = LocalEvaluator(form=form).evaluate(task, kernel)
    assert (result.status, result.conditions.form) == ("correct", form), result.message + result.printed


def test_a_portable_kernels_exception_is_reported(mnn_evaluator):
    result = mnn_evaluator.evaluate(relu_task(), relu_kernel('throw std::runtime_error("no such axis");'))
    assert result.status == "crashed"
    assert "no such axis" in result.printed
