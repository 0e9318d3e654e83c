"""What needs no tree: telling a kernel's kind from its source, and a task's from its converted graph."""

import pytest

from mkb import Kernel, MkbError, load_task
from mkb.compiler.diagnostics import parse_diagnostics
from mkb.engines.mnn.placement import place
from mkb.pipeline.building import BuildStage
from mkb.solvers.folder import form_of_folders
from tests.engines.mnn.form.kernels import EXAMPLES, example
from tests.support import RELU_TASK, mkb, mkb_json, relu_kernel, relu_source, relu_task


@pytest.mark.parametrize(
    ("folder", "kind"), [("atomic",) * 2, ("geometric",) * 2, ("composite",) * 2, ("custom", "atomic")]
)
def test_an_examples_source_and_task_both_show_its_kind(folder, kind):
    task, kernel = example(folder)
    placement = place(task, BuildStage().sandbox)
    assert (kernel.kind, kernel.form, placement.kind) == (kind, "mnn", kind)


@pytest.mark.parametrize(
    "top", ["// Not REGISTER_CPU_OP_CREATOR.", "/* No\nOnnxExtraManager */", 'auto s = "\\"REGISTER_GEOMETRY";']
)
def test_comments_and_strings_do_not_make_a_kernel_an_mnn_operator(top):
    assert relu_kernel(top=top).form == "portable"


def test_an_operator_that_forgot_to_register_is_still_of_the_mnn_form():
    assert Kernel.from_source("namespace MNN { class K : public Execution {}; }").kind == "atomic"


def test_a_folder_of_kernels_has_the_form_of_most(tmp_path):
    assert form_of_folders([EXAMPLES]) == "mnn"
    (tmp_path / "Relu.cpp").write_text(relu_source())
    assert form_of_folders([tmp_path]) == "portable"


@pytest.mark.parametrize(
    ("task", "kind", "replaces", "operation"),
    [
        ("abs_stereo_difference", "atomic", "UnaryOp", "ABS"),
        ("reducemax_class_scores", "atomic", "Reduction", "MAXIMUM"),
        ("maxpool_resnet_stem", "atomic", "Pooling", None),
        ("conv_grouped_3x3", "atomic", "Convolution", None),
        ("gemm_box_regression", "atomic", "Convolution", None),
        ("reshape_split_heads", "geometric", "Reshape", None),
        ("gather_kept_tokens", "geometric", "GatherV2", None),
        ("celu_atomic_network", "composite", "Extra", None),
        ("bitwiseand_packed_weights", "atomic", "Extra", None),
    ],
)
def test_a_tasks_kind_comes_from_its_converted_graph(task, kind, replaces, operation):
    placement = place(load_task(task), BuildStage().sandbox)
    assert (placement.kind, placement.replaces, placement.operation) == (kind, replaces, operation)


def test_tasks_show_gives_the_kind_and_the_type():
    assert (
        "In the mnn form: atomic, in the place of OpType_UnaryOp (ERF)"
        in mkb("tasks", "show", "erf_gelu_encoder").stdout
    )
    assert mkb_json("tasks", "show", "transpose_channels_first")["mnn"]["replaces"] == "Permute"


def test_without_the_tree_the_cure_is_named_and_the_portable_form_works(evaluator):
    with pytest.raises(MkbError, match="run `mkb toolchain mnn-tree`"):
        evaluator.evaluate(*example("atomic"))
    assert evaluator.evaluate(relu_task(), relu_kernel()).correct


def test_a_tree_of_another_version_is_refused_with_the_cure(tmp_path):
    (tmp_path / "include/MNN").mkdir(parents=True)
    (tmp_path / "include/MNN/MNNDefine.h").write_text(
        "#define MNN_VERSION_MAJOR 3\n#define MNN_VERSION_MINOR 2\n#define MNN_VERSION_PATCH 2\n"
    )
    error = mkb_json("eval", RELU_TASK, EXAMPLES / "atomic", status=2, MKB_MNN_TREE=str(tmp_path))["error"]
    assert error["code"] == "no_mnn_tree"
    assert "MNN 3.2.2" in error["message"]
    assert "`mkb toolchain mnn-tree`" in error["message"]


def test_a_complaint_in_mnns_headers_is_placed_in_the_tree_and_at_the_kernels_line():
    log = (
        "In file included from _as_in_tree/backend/cpu/../../../CPUK.hpp:3,\n"
        "                 from CPUK.cpp:1:\n"
        "/home/me/mkb/cache/mnn-headers/0a1b/source/core/Execution.hpp:28:5: error: deleted function\n"
    )
    (found,) = parse_diagnostics(log, ["CPUK.cpp", "CPUK.hpp"])
    assert (found.file, found.line, found.origin) == ("CPUK.hpp", 3, "source/core/Execution.hpp:28")
