import pytest

from mkb import MkbError
from mkb.compiler.diagnostics import parse_diagnostics
from mkb.reports.html import render_html
from mkb.runs.history import iterations_of
from mkb.runs.settings import Settings
from mkb.solvers.mnn_form.framework import stock_framework
from mkb.solvers.mnn_form.lookup import look_up
from mkb.solvers.moka.tools.errors import names_mnn
from mkb.solvers.replay import as_recorded
from mkb.targets.cpu import host_device
from tests.scripted_model import ScriptedModel
from tests.solvers.mnn_form.operators import FILES, SOURCE, answer
from tests.solvers.moka.script import code, repair, slow, speed_up
from tests.support import RELU

LOOP = "for (int i = 0; i < n; ++i) y[i] = x[i] > 0 ? x[i] : 0;"
INVENTED = SOURCE.replace("elementSize()", "elementCount()").replace("  return NO", "  y[0] = oops;\n  return NO")
HIDDEN = SOURCE.replace(LOOP, "MNNReluWithSlope(y, x, n / 4, 0);")
NO_TAIL = SOURCE.replace("i < n;", "i < n - 3;")
# A plain Relu can reach the hardware's limit, where MoKA stops before it asks the Accelerator.
SLOW = SOURCE.replace(LOOP, slow(30))


@pytest.mark.system
def test_moka_repairs_an_invented_mnn_call(run, mnn_evaluator):
    script = [
        code(RELU),
        answer(INVENTED),
        repair("no elementCount"),
        answer(HIDDEN, header=None),
        repair("it is hidden"),
        answer(NO_TAIL, header=None),
        repair("the tail"),
        answer(SLOW, header=None),
        speed_up("nothing"),
        "no code",
    ]

    with ScriptedModel(*script) as server:
        report = run("moka", server, evaluator=mnn_evaluator, form="mnn", iterations=5)

    trials = [step.trial for step in iterations_of(report.records[0].samples[0]) if step.trial]
    assert [each.evaluation.status for each in trials] == ["compile_error", "compile_error", "wrong_result", "correct"]
    assert trials[-1].kernel.files == FILES | {"CPUFloorAtZero.cpp": SLOW}
    assert trials[-1].evaluation.conditions.form == "mnn"
    assert trials[-1].evaluation.speedup
    assert "elementCount" in render_html([report])

    _, again, invented, revise, hidden, _, wrong, _, accelerate, *_ = server.prompts
    own, cross_file = invented.split("# Errors within the kernel")[1].split("# Errors that involve other files")
    for prompt, evidence in [
        (again, ["That cannot be used: the code is not an MNN operator"]),
        (own, ["oops", "In function MNN::CPUFloorAtZero::onExecute of CPUFloorAtZero.cpp"]),
        (cross_file, ["`elementCount` is invented", "`int elementSize() const` (Tensor, MNN/Tensor.hpp)"]),
        (cross_file, ["  source/\n    backend/\n      cpu/\n        CPUBackend.hpp ("]),
        (revise, ["# The kernel, CPUFloorAtZero.hpp", "Diagnosis: no elementCount", "Answer with edits"]),
        (hidden, ["`MNNReluWithSlope` is declared in backend/cpu/compute/CommonOptFunction.h, but the stock library"]),
        (wrong, ["only the tail is wrong", "Y = Relu(X)", "Y = ReLU(X)"]),
        (accelerate, ["GB/s, of a measured peak of", "the measured peak is", "# The compiler's vectoriser"]),
    ]:
        for expected in evidence:
            assert expected in prompt
    assert not [prompt for prompt in server.prompts if "CPURelu" in prompt]


def test_portable_source_is_no_success_in_this_form_nor_in_its_replay(run, mnn_evaluator, tmp_path):
    with ScriptedModel(code(RELU)) as server:
        report = run("oneshot", server, evaluator=mnn_evaluator, form="mnn")

    assert (report.csr, report.results[0].status) == (0, "no_kernel")
    assert as_recorded(Settings(solver="oneshot", model=f"replay:{tmp_path / 'run'}"), []).form == "mnn"


@pytest.mark.parametrize("solver", ["oneshot", "moka"])
def test_with_no_tree_no_model_is_asked(run, solver):
    with ScriptedModel(answer()) as server, pytest.raises(MkbError, match="run `mkb toolchain mnn-tree`"):
        run(solver, server, form="mnn")

    assert not server.requests


@pytest.mark.parametrize(
    ("message", "status", "evidence"),
    [
        ("'const struct MNN::Op' has no member named 'main_as_Pooling'", "invented", "main_as_Pool() const"),
        ("no member named 'numel' in 'MNN::Tensor'", "invented", "(Tensor)"),
        ("'OpType_Relu' was not declared in this scope", "invented", "OpType_ReLU = "),
        ("use of undeclared identifier '_ReduceAverage'", "invented", "_ReduceMean("),
        ("'const struct MNN::CoreFunctions' has no member named 'MNNPackUnit'", "invented", "(*MNNPackCUnit)"),
        ("core/Tensor.h: No such file or directory", "invented", '#include "MNN/Tensor.hpp"'),
        ("undefined reference to `MNNExp'", "hidden", "CommonOptFunction.h"),
        ("undefined symbol: MNN::CPUBackend::multiThreadDivide(int) const", "hidden", "CPUBackend.hpp"),
        ("undefined reference to `MNN::GeometryComputerUtils::makeBinary(int, MNN::Tensor*)'", "hidden", "geometry/"),
        ("backend/cpu/CPUPool.hpp: No such file or directory", "off_limits", "source/backend/cpu/CPUPool.hpp"),
        ("'CPURelu.hpp' file not found", "off_limits", "source/backend/cpu/CPURelu.hpp"),
        ("'StrassenMatrixComputor' does not name a type", "off_limits", "compute/StrassenMatmulComputor.hpp"),
        ("'ConvolutionCommon' has not been declared", "declared", "core/ConvolutionCommon.hpp"),
        ("cpu/CPUBackend.hpp: No such file or directory", "declared", '#include "backend/cpu/CPUBackend.hpp"'),
    ],
)
def test_a_name_is_told_to_be_invented_hidden_or_off_limits(mnn_tree, message, status, evidence):
    diagnostics = parse_diagnostics(f"CPUFloorAtZero.cpp:3:1: error: {message}", FILES)

    (found,) = look_up(diagnostics, FILES, stock_framework("x86_64"), host_device())

    assert found.status == status
    assert evidence in " ".join([str(found.header), *(f"{each.text} ({each.owner})" for each in found.nearest)])
    assert status != "off_limits" or not found.nearest
    assert status != "hidden" or found.name not in [each.name for each in found.nearest]


@pytest.mark.parametrize(
    ("message", "cross_file"),
    [
        ("'class MNN::Tensor' has no member named 'numel'", True),
        ("no member named 'size' in 'MNN::CPUFloorAtZero'", False),
        ("'class MNN::{anonymous}::CPUFloorAtZero' has no member named 'size'", False),
        ("no matching function for call to 'MNN::CPUFloorAtZero::CPUFloorAtZero(MNN::Backend*&, int)'", True),
        ("expected ';' before 'return'", False),
    ],
)
def test_the_kernels_own_classes_are_not_taken_for_mnns(message, cross_file):
    assert names_mnn(message, FILES) == cross_file
