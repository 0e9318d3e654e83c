"""Tuned models in ONNX Runtime: from Python, in the judge and in an app."""

import ctypes
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from mkb import Kernel, LocalEvaluator
from mkb.compiler.runtime import host_sandbox
from mkb.engines.engine import Region
from mkb.engines.onnxruntime.releases import library
from mkb.engines.registry import host_of
from mkb.pipeline.models import ModelJob
from mkb.pipeline.user_model import sample_of
from mkb.system.sandbox import ALL_GUARDS
from mkb.targets.cpu import host_device
from tests.engines.mnn.regions.models import INTERPRETER, MOST_ROWS, RELU, Model, encoder, floats, in_parts, tokens
from tests.support import DATA, RELU_TASK, mkb_json, program, relu_task, wait_until

HERE = Path(__file__).parent
HOST = host_of("onnxruntime")
ENCODER = encoder()
WHOLE = ENCODER.region(0, 3)
INTEGERS = Model(
    ["twice = Add x x", "positive = Greater x zero", "kept = And positive wanted"],
    {"x": np.arange(-4, 4), "wanted": np.arange(8) % 3 > 0},
    {"zero": np.array(0)},
    ("twice", "kept"),
)
DOUBLING = Region(
    "doubling",
    Kernel.load(HERE / "doubling.cpp"),
    tuple(map(INTEGERS.tensor, INTEGERS.inputs)),
    tuple(map(INTEGERS.tensor, INTEGERS.outputs)),
)


def tuned(model, *regions):
    return HOST.tuned_model(model.onnx, regions, host_sandbox(ALL_GUARDS)).model


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


class Operators:
    """An export's library, in this process."""

    def __init__(self, folder):
        self.folder, self._path = folder, str(folder / "lib/libmkb_operators.so")
        self._library = ctypes.CDLL(self._path)
        self._library.mkb_last_fallback.restype = ctypes.c_char_p

    def session(self, model, threads=1):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.register_custom_ops_library(self._path)
        return onnxruntime.InferenceSession(model, options)

    def check(self, session, model, inputs):
        """Compares a run with the stock model's, and returns how many regions the kernels computed."""
        before = self._library.mkb_kernel_runs()
        for got, want in zip(session.run(None, inputs), model.run(inputs).values(), strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            np.testing.assert_allclose(got, want, rtol=1e-5 * (got.dtype.kind == "f"), atol=1e-5)
        return self._library.mkb_kernel_runs() - before

    @property
    def last_fallback(self):
        return self._library.mkb_last_fallback().decode()


@pytest.fixture(scope="module")
def operators(tmp_path_factory):
    return Operators(write(tmp_path_factory.mktemp("export"), HOST.app_folder([WHOLE, DOUBLING], host_device())))


def test_the_kernel_takes_the_shapes_that_it_can_and_onnxruntime_the_rest(operators):
    session = operators.session(tuned(ENCODER, WHOLE))

    shapes = [(1, 6), (2, 9), (1, MOST_ROWS + 1), (1, 6), (9, 9), (1, 1)]
    assert [operators.check(session, ENCODER, {"ids": tokens(*shape)}) for shape in shapes] == [1, 1, 0, 1, 0, 1]
    assert "too many rows" in operators.last_fallback


def test_weights_are_stored_once_even_if_a_node_outside_reads_them(operators):
    weights = {"w": floats(96, 96), "b": floats(96)}
    tied = Model(["p = MatMul x w", "q = Add p b", "r = Tanh q", "y = MatMul r w"], {"x": floats(2, 96)}, weights)

    for model, region in ((ENCODER, WHOLE), (tied, tied.region(0, 1))):
        assert len(tuned(model, region)) < 1.05 * len(model.onnx)
    session = operators.session(tuned(tied, tied.region(0, 1)))
    assert [operators.check(session, tied, {"x": floats(rows, 96)}) for rows in (2, 30)] == [1, 0]


def test_a_region_whose_library_is_missing_falls_back_alone(operators):
    model = encoder("y = MatMul bent w2")

    assert operators.check(operators.session(tuned(model, *in_parts(model))), model, model.inputs) == 2
    assert "libmkb_relu.so" in operators.last_fallback


@pytest.mark.parametrize(
    ("x", "why"), [([3, -1] * 4, None), ([1 << 40] * 8, "32 bits"), ([13] * 8, "unlucky"), ([1] * 5, "other shapes")]
)
def test_int64_and_bool_are_converted_and_what_a_kernel_cannot_do_is_still_right(operators, x, why):
    session = operators.session(tuned(INTEGERS, DOUBLING), threads=2)

    assert operators.check(session, INTEGERS, {"x": np.array(x), "wanted": np.arange(len(x)) % 3 > 0}) == (not why)
    assert not why or why in operators.last_fallback


@pytest.mark.parametrize("threads", [1, 3])
def test_a_kernel_gets_the_sessions_threads(operators, capfd, threads):
    def has_them_all():  # On a busy machine, a thread may turn up late.
        operators.session(tuned(INTEGERS, DOUBLING), threads).run(None, INTEGERS.inputs)
        count = int(capfd.readouterr().out.split()[0])
        assert count <= threads
        return count == threads

    wait_until(has_them_all)


def test_concurrent_runs_of_one_session_are_right(operators):
    session = operators.session(tuned(ENCODER, WHOLE), threads=2)
    inputs = [{"ids": tokens(1, length)} for length in (3, 6, 17, MOST_ROWS + 5)]

    with ThreadPoolExecutor(4) as pool:
        got = list(pool.map(lambda each: session.run(None, each)[0], inputs * 50))

    for first, each in enumerate(inputs):
        np.testing.assert_allclose(got[first::4], [ENCODER.run(each)["y"]] * 50, atol=1e-5)


def test_without_the_library_the_error_names_it():
    with pytest.raises(Exception, match=r"MobileKernelBench, so register libmkb_operators\.so as a custom ops library"):
        onnxruntime.InferenceSession(tuned(ENCODER, WHOLE))


@pytest.fixture(scope="module")
def judge():
    evaluator = LocalEvaluator(engine="onnxruntime", threads=2)

    def run(model, regions, *others, **options):
        first, *rest = (sample_of(inputs, model.run(inputs)) for inputs in (model.inputs, *others))
        fields = {"kernels": {each.kernel_name: each.kernel for each in regions}, "other_samples": rest} | options
        job = ModelJob(stock=model.onnx, tuned=tuned(model, *regions), sample=first, seconds=0, **fields)
        return evaluator.time_model(job)

    return run


def test_the_judge_times_the_file_and_checks_it_where_it_falls_back_too(judge):
    model = encoder("y = MatMul bent w2")

    result = judge(model, in_parts(model), {"ids": tokens(2, 9)}, {"ids": tokens(9, 9)}, profile=True)

    assert result.tuned.us, result.tuned.problem
    assert len(result.tuned.errors) == 3
    assert result.tuned.error < 1e-4
    assert {"rows", "bent", "y"} <= {each.name for each in result.stock.operators}
    assert [each.name for each in result.tuned.operators] == ["linear", "active", "bent", "y"]


def test_a_fallback_is_never_timed_as_ours_unless_no_kernel_was_asked_for(judge):
    regions = in_parts(model := encoder("y = MatMul bent w2"))
    regions = (replace(regions[0], attributes={"most_rows": 0}), *regions[1:])

    assert "own operators ran in place of graph" in judge(model, regions).tuned.problem
    assert judge(model, regions, kernels={}).tuned.error < 1e-4


def test_the_judge_sees_a_tuned_models_int64_and_bool(judge):
    assert judge(INTEGERS, [DOUBLING]).tuned.error == 0


def test_an_input_may_be_an_output_too(judge):
    model = Model(["y = Relu x"], {"x": floats(4, 8)}, {}, ("y", "x"))
    relu = Region("relu", RELU, (model.tensor("x"),), (model.tensor("y"),))

    result = judge(model, [relu], kernels={"graph": INTERPRETER, "relu": RELU})

    assert (result.stock.error, result.tuned.error) == (0, 0)


def test_export_writes_a_task_as_a_model_that_python_runs(tmp_path):
    mkb_json("export", RELU_TASK, DATA / "real_relu.cpp", "--engine", "onnxruntime", "--out", tmp_path)
    (given,) = relu_task().case.variables
    model, (file,) = Model([f"y = Relu {given.name}"], {given.name: floats(*given.shape)}, {}), tmp_path.glob("*.onnx")

    operators = Operators(tmp_path)
    assert operators.check(operators.session(file), model, model.inputs) == 1


@pytest.mark.system
def test_an_app_builds_the_folder_and_runs_without_the_kernel_on_a_cpu_that_lacks_a_feature(tmp_path):
    export = write(tmp_path / "export", HOST.app_folder([WHOLE], host_device()) | {"m.onnx": tuned(ENCODER, WHOLE)})
    cmake, build, lengths = program("cmake"), tmp_path / "build", (6, 11, MOST_ROWS + 1)

    def run():
        subprocess.run([cmake, "-S", HERE, "-B", build, f"-DEXPORT={export}"], check=True)
        subprocess.run([cmake, "--build", build], check=True)
        command = [build / "app", library(host_device().platform), export / "m.onnx", *map(str, lengths)]
        lines = subprocess.check_output(command, text=True, env={"ORT_DISABLE_TELEMETRY": "1"}).splitlines()
        for line, length in zip((line for line in lines if line.startswith("y")), lengths, strict=True):
            want = ENCODER.run({"ids": np.arange(length)[None]})["y"]
            np.testing.assert_allclose(np.array(line.split()[1:], float), want.ravel(), atol=1e-5)
        return lines[-1]

    assert run().startswith("2 by the kernel")
    recipe = export / "CMakeLists.txt"
    recipe.write_text(recipe.read_text().replace('FEATURES=\\"', 'FEATURES=\\"avx9000 '))
    status = run()
    assert status.startswith("0 by the kernel")
    assert status.endswith("this CPU lacks avx9000")
