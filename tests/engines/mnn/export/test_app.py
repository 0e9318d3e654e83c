"""An exported folder, built by CMake into a program outside the project."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from mkb.compiler.device import QEMU
from mkb.solvers.mnn_form.facts import example_of
from tests.conftest import NO_TREE, USERS_TREE
from tests.engines.mnn.form.kernels import EXAMPLES, example
from tests.support import DATA, RELU, RELU_TASK, mkb, relu_source, relu_task

pytestmark = pytest.mark.system

ATOMIC, GEOMETRIC, COMPOSITE, CUSTOM = (example(kind)[0] for kind in ("atomic", "geometric", "composite", "custom"))
PORTABLE = relu_task()


def run(app, task, shape=None, **options):
    """Checks the result against ONNX Runtime's, and gives the kernel's (taken, passed, off_because)."""
    (variable,) = task.case.variables
    x = np.random.default_rng(0).uniform(-2, 2, shape or variable.shape).astype(np.float16).astype(np.float32)
    (got,) = app.run(f"exported/{task.id}.mnn", x, resized=bool(shape), **options)

    model = onnx.load_from_string(task.onnx)
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.ClearField("shape")
    (want,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {variable.name: x})
    np.testing.assert_array_equal(got, want.ravel())
    return app.status(task.id)


@pytest.fixture(scope="module")
def app(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    # Right at the task's own shape only, so that the export must keep it from any other.
    size = PORTABLE.case.variables[0].size
    (folder / "fixed.cpp").write_text(relu_source(f"if (n == {size}) {RELU}"))
    narrow = folder / "narrow"
    shutil.copytree(EXAMPLES / "geometric", narrow)
    source = narrow / "GeometryFoldBlocks.cpp"
    source.write_text(source.read_text().replace("image < input->length(0)", "image < 1"))

    pairs = [RELU_TASK, folder / "fixed.cpp", narrow / "task.yaml", narrow]
    pairs += [
        path for kind in ("atomic", "composite", "custom") for path in (EXAMPLES / kind / "task.yaml", EXAMPLES / kind)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MKB_MNN_TREE", str(USERS_TREE or pytest.skip(NO_TREE)))
        exported = mkb("export", *pairs, "--out", folder / "exported")
    assert exported.returncode == 0, exported.stdout + exported.stderr
    assert exported.stdout.count("warning: it is not general") == 2

    return project.build(folder)


def arm64_app(arm_project, tmp_path, relu, precision="fp32"):
    (atomic := tmp_path / "atomic").mkdir()
    for name, text in example_of("atomic", precision).files.items():
        (atomic / name).write_text(text)
    pairs = [RELU_TASK, relu, EXAMPLES / "atomic/task.yaml", atomic]
    exported = mkb(
        "export", *pairs, "--precision", precision, "--target", QEMU, "--timeout", 60, "--out", tmp_path / "exported"
    )
    assert exported.returncode == 0, exported.stdout + exported.stderr
    return arm_project.build(tmp_path)


def test_an_fp16_kernel_runs_only_in_a_session_at_low_precision(mnn_tree, arm_project, tmp_path):
    app = arm64_app(arm_project, tmp_path, DATA / "real_relu.cpp", "fp16")

    assert [run(app, task, LOW_PRECISION="1") for task in (PORTABLE, ATOMIC)] == [(1, 0, "")] * 2
    assert [run(app, task) for task in (PORTABLE, ATOMIC)] == [(0, 1, "")] * 2


def test_an_export_for_arm64_runs_in_mnns_arm_build(mnn_tree, arm_project, tmp_path):
    neon = f"{RELU} if (n >= 4) vst1q_f32(y, vmaxq_f32(vld1q_f32(x), vdupq_n_f32(0)));"
    (tmp_path / "neon.cpp").write_text(relu_source(neon, top="#include <arm_neon.h>"))
    app = arm64_app(arm_project, tmp_path, tmp_path / "neon.cpp")

    assert [run(app, task) for task in (PORTABLE, ATOMIC)] == [(1, 0, "")] * 2
    assert run(app, ATOMIC, (2, 3, 4, 6)) == (2, 0, "")
    assert [run(app, task, LOW_PRECISION="1") for task in (PORTABLE, ATOMIC)] == [(1, 0, ""), (0, 1, "")]


@pytest.mark.parametrize("task", [ATOMIC, GEOMETRIC, COMPOSITE, CUSTOM, PORTABLE], ids=lambda task: task.id)
def test_each_kind_runs_in_the_app_and_comes_with_its_evaluation(app, task):
    assert run(app, task) == (1, 0, "")
    evaluation = json.loads((app.folder / f"exported/kernels/{task.id}/evaluation.json").read_text())
    assert (evaluation["status"], evaluation["task_hash"]) == ("correct", task.hash)


@pytest.mark.parametrize(("task", "shape"), [(ATOMIC, (2, 3, 4, 6)), (COMPOSITE, (5, 9))], ids=["atomic", "composite"])
def test_a_general_kernel_runs_at_other_sizes_too(app, task, shape):
    assert run(app, task, shape) == (2, 0, "")


def test_at_another_rank_even_a_general_kernel_gives_way_to_mnn(app):
    assert run(app, COMPOSITE, (2, 3, 4, 6)) == (1, 1, "")


def test_a_kernel_that_is_right_on_one_thread_only_is_not_exported(mnn_tree, tmp_path):
    (tmp_path / "k.cpp").write_text(relu_source(f"if (op.threads() == 1) {RELU}"))
    result = mkb("export", RELU_TASK, tmp_path / "k.cpp", "--out", tmp_path / "out")
    assert (result.returncode, (tmp_path / "out").exists()) == (1, False)
    assert "on 3 threads" in result.stdout


@pytest.mark.parametrize("task", [GEOMETRIC, PORTABLE], ids=lambda task: task.id)
def test_at_another_shape_a_kernel_that_is_not_general_gives_way_to_mnn(app, task):
    assert run(app, task, (2, 3, 4, 6)) == (1, 1, "")


@pytest.mark.parametrize("task", [ATOMIC, COMPOSITE, PORTABLE], ids=lambda task: task.id)
def test_beside_another_release_of_mnn_the_app_gets_mnns_operators(app, task):
    assert run(app, task, POSE_AS_MNN="3.7.0") == (0, 0, "this is MNN 3.7.0, not 3.6.1")


def test_a_node_that_mnn_has_no_operator_for_fails_rather_than_be_wrong(app):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run(app, CUSTOM, (3, 5))
    assert failure.value.returncode == 1


def test_a_session_that_the_app_makes_itself_is_stock(app):
    assert run(app, ATOMIC, PLAIN_SESSION="1") == (0, 0, "")


def test_a_missing_library_turns_only_its_kernel_off(app):
    library = app.folder / f"bin/libmkb_{PORTABLE.id}.so"
    library.rename(app.folder / "aside")
    try:
        assert library.name in run(app, PORTABLE)[2]
        assert run(app, ATOMIC) == (1, 0, "")
    finally:
        (app.folder / "aside").rename(library)


def test_the_app_also_runs_where_it_was_built(app):
    """There the libraries are in the export's own build folder, and not beside the app."""
    (app.folder / "elsewhere").mkdir()
    assert run(app, PORTABLE, executable=shutil.copy(app.folder / "bin/app", app.folder / "elsewhere")) == (1, 0, "")


def test_a_module_gets_mnns_operators_and_a_portable_kernel_outlives_the_models_buffer(app):
    assert run(app, PORTABLE, MODULE="1") == (0, 0, "")
    assert run(app, PORTABLE, RELEASE_MODEL="1") == (1, 0, "")


def test_a_cpu_that_lacks_a_feature_gets_mnns_operators(app):
    """In a copy of the app, the kernels' first feature is renamed to one that no CPU has."""
    feature = (app.folder / "exported/runtime/kernels.inc").read_text().split("{")[2].split('"')[1]
    absent, copy = "q" * len(feature), Path(shutil.copy(app.folder / "bin/app", app.folder / "bin/changed"))
    copy.write_bytes(copy.read_bytes().replace(f"{feature}\0".encode(), f"{absent}\0".encode()))

    statuses = {run(app, task, executable=copy) for task in (ATOMIC, COMPOSITE, PORTABLE)}

    assert statuses == {(0, 0, f"this CPU lacks {absent}")}
