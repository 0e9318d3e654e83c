"""What an export does without MNN's tree."""

from dataclasses import replace

import pytest

from mkb import Kernel, MkbError
from mkb.compiler.device import Device
from mkb.engines.engine import Judged
from mkb.engines.mnn.export.folder import Shipped, export_files
from mkb.engines.mnn.export.shipping import ship
from mkb.pipeline.building import BuildStage
from tests.support import RELU_TASK, mkb_json, relu_kernel, relu_source, relu_task


@pytest.fixture(scope="module")
def shipped(evaluator):
    kernel = Kernel(files={"kernel.cpp": relu_source(top='#include "own.hpp"'), "own.hpp": "#pragma once"})
    return Shipped("relu", kernel, evaluator.evaluate(relu_task(), kernel), evaluator.device, any_size=True)


def test_a_portable_kernel_goes_with_its_adapter_and_its_evaluation_and_no_more(shipped):
    files = export_files([shipped], {})

    own = {name.removeprefix("kernels/relu/") for name in files if name.startswith("kernels/")}
    assert own == {"kernel.cpp", "own.hpp", "mkb_adapter.cpp", "evaluation.json"}
    assert b'SHARED "kernels/relu/kernel.cpp" "kernels/relu/mkb_adapter.cpp"' in files["CMakeLists.txt"]


@pytest.mark.parametrize(("features", "pack"), [(("ssse3",), 4), (("avx2",), 8), (("avx2", "avx512f"), 8)])
def test_the_packing_that_was_verified_is_the_wheels_and_not_the_widest_of_the_cpu(shipped, features, pack):
    assert replace(shipped, device=Device(arch="x86_64", model="pc", features=features)).pack == pack


@pytest.mark.parametrize(
    ("baseline_problem", "says"),
    [(None, "an emulator is not timed | Any sizes"), ("MNN is wrong", "there was no baseline | Only the task's")],
)
def test_the_readme_says_why_a_general_kernel_has_no_speedup_and_what_follows(shipped, baseline_problem, says):
    change = {"general": True, "speedup": None, "baseline_problem": baseline_problem}
    untimed = replace(shipped, evaluation=shipped.evaluation.model_copy(update=change))

    assert says in export_files([untimed], {})["README.md"].decode()


def test_the_evaluation_of_another_kernel_backs_no_export(shipped):
    with pytest.raises(MkbError, match="no evaluation that shows it correct"):
        export_files([Shipped("relu", relu_kernel(), shipped.evaluation, shipped.device)], {})


def test_without_the_tree_the_cure_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "k.cpp").write_text(relu_source())

    error = mkb_json("export", RELU_TASK, tmp_path / "k.cpp", "--out", tmp_path / "out", status=2)["error"]

    assert "mkb toolchain mnn-tree" in error["message"]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("other_shapes", "any_size"), [(1, True), (0, False)])
def test_a_general_kernel_is_shipped_for_any_size_only_if_other_shapes_were_tried(shipped, other_shapes, any_size):
    task = relu_task().model_copy(update={"other_cases": relu_task().other_cases[:other_shapes]})

    made, _ = ship(Judged(task, shipped.kernel, shipped.evaluation), shipped.device, BuildStage().sandbox, None)

    assert (made.evaluation.general, made.any_size) == (True, any_size)
