import zipfile

import pytest

from mkb import LocalEvaluator, MkbError, load_task
from mkb.engines.onnxruntime.releases import ANDROID, LIBRARY, library
from mkb.kernels.library import kernel_for
from mkb.runs.folder import RunFolder
from mkb.runs.records import Manifest
from mkb.runs.settings import Settings
from mkb.solvers.replay import as_recorded
from tests.engines.alone import on_the_clock, run_baseline
from tests.graphs.quantized_models import LAYERS, task_of
from tests.support import DATA, RELU_TASK, mkb_json, relu_kernel, relu_source, relu_task


@pytest.fixture(scope="module")
def beside_ort(home):
    return LocalEvaluator(engine="onnxruntime")


def test_the_command_times_a_kernel_against_it(tmp_path):
    (tmp_path / "k.cpp").write_text(relu_source())

    result = mkb_json("eval", RELU_TASK, tmp_path / "k.cpp", "--engine", "onnxruntime")

    assert (result["status"], result["baseline_problem"]) == ("correct", None)
    assert result["speedup"] > 0 < result["baseline_us"]
    assert (result["conditions"]["engine"], result["conditions"]["timing"]) == ("onnxruntime", "measured")


@pytest.mark.parametrize("name", ["greater_score_threshold", "gatherelements_relative_position", "argmax_segmentation"])
def test_it_is_a_verified_baseline_for_bool_and_int64_too(beside_ort, name):
    task = load_task(name).model_copy(update={"other_cases": ()})
    result = beside_ort.evaluate(task, kernel_for(task))
    assert (result.status, result.baseline_problem, bool(result.speedup)) == ("correct", None, True)


def test_the_reorders_around_a_convolution_are_off_the_clock():
    assert on_the_clock(run_baseline(load_task(DATA / "small_conv.yaml"), engine="onnxruntime")) == ["Conv"]


def test_a_tasks_own_transpose_stays_on_the_clock(tmp_path):
    stated = (
        (DATA / "small_conv.yaml")
        .read_text()
        .replace("sums = Conv(x,", "t = Transpose(x, perm=[0, 1, 3, 2])\n  - sums = Conv(t,")
    )
    (tmp_path / "task.yaml").write_text(stated)

    assert on_the_clock(run_baseline(load_task(tmp_path / "task.yaml"), engine="onnxruntime"))[0] == "Transpose"


@pytest.mark.parametrize(
    ("name", "operator"),
    [
        ("conv", "QLinearConv"),
        ("conv_uint8_skewed", "QLinearConv"),
        ("dynamic", "DynamicQuantizeMatMul"),
        ("blocks_int4", "MatMulNBits"),
    ],
)
def test_a_quantized_layer_is_one_operator_on_integers(tmp_path, name, operator):
    assert on_the_clock(run_baseline(task_of(tmp_path, LAYERS[name]), engine="onnxruntime")) == [operator]


@pytest.mark.system
@pytest.mark.usefixtures("arm_onnxruntime", "counting_qemu")
def test_on_a_simulated_core_it_computes_in_halves_and_its_transposes_are_not_counted():
    baseline = run_baseline(load_task(DATA / "small_conv.yaml"), "sim:cortex-a715", "onnxruntime", precision="fp16")

    assert on_the_clock(baseline) == ["NhwcFusedConv"]
    assert any(line.startswith("fmla") and ".8h" in line for line in baseline.estimate.hot_loop.instructions)
    assert baseline.estimate.instructions == pytest.approx(baseline.profiles[0][0].ns, rel=0.05)


@pytest.mark.system
def test_a_phone_gets_the_library_of_the_android_release(phone, tmp_path):
    with pytest.raises(MkbError, match="mkb toolchain onnxruntime-android"):
        LocalEvaluator(target="android", engine="onnxruntime")
    with zipfile.ZipFile(tmp_path / "stand-in.aar", "w") as archive:
        archive.write(library("host"), f"jni/arm64-v8a/{LIBRARY}")
    ANDROID.install(tmp_path / "stand-in.aar", lambda *_: None)

    assert on_the_clock(run_baseline(load_task(DATA / "small_conv.yaml"), "android", "onnxruntime")) == ["Conv"]


def test_its_results_are_under_other_conditions_than_mnns(beside_ort, evaluator):
    assert beside_ort.conditions != evaluator.conditions
    assert "ONNX Runtime" in str(beside_ort.conditions)
    assert beside_ort.evaluate(relu_task(), relu_kernel("std::fill_n(y, n, 1);")).status == "wrong_result"


def test_it_judges_no_kernel_of_the_mnn_form_and_says_which_engine_does():
    with pytest.raises(MkbError, match="need --engine mnn"):
        LocalEvaluator(engine="onnxruntime", form="mnn")


def test_an_unknown_engine_is_refused_with_those_that_there_are():
    with pytest.raises(MkbError, match="engine should be one of mnn, onnxruntime, ncnn, best, not tflite"):
        LocalEvaluator(engine="tflite")


def test_a_replay_is_timed_against_the_engine_of_its_recording(beside_ort, tmp_path):
    with RunFolder(tmp_path).start(
        Manifest.of(Settings(solver="moka", engine="onnxruntime"), beside_ort.conditions, [])
    ):
        replay = Settings(solver="moka", model=f"replay:{tmp_path}")

    assert [as_recorded(replay, typed).engine for typed in ([], ["engine"])] == ["onnxruntime", "mnn"]
