import json
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import onnx
import pytest

from mkb import Kernel, MkbError, load_task
from mkb.graphs.from_onnx import task_from_onnx, task_to_onnx
from mkb.graphs.isolation import isolated
from mkb.graphs.reading import MAX_MODEL_BYTES
from tests.graphs.models import answer, attempts, encoder, imported, model_of, noise, saved
from tests.support import DATA, mkb, mkb_json, relu_task

LAYER = "g (float[2, 300] x) => (float[2, 4] y) { y = MatMul(x, w) }"
FUSED = """g (float[8, 33] x) => (float[8, 33] y) {
    sum = Add(x, bias)
    y = LeakyRelu<alpha = 0.25>(sum)
}"""


def with_external_data(folder):
    folder.mkdir(exist_ok=True)
    onnx.save(model_of(LAYER, w=noise(300, 4)), folder / "net.onnx", save_as_external_data=True, location="weights")
    return folder / "net.onnx"


@pytest.mark.parametrize("name", ["lstm_keyword_spotting", "gatherelements_relative_position", "roialign_box_head"])
def test_a_task_is_the_same_after_a_trip_through_bytes(name):
    task = load_task(name)
    loaded = task_from_onnx(task_to_onnx(task))
    assert loaded.hash == task.model_copy(update={"other_cases": ()}).hash
    assert (loaded.describe(), loaded.category) == (task.describe(), task.category)


def test_a_server_can_load_bytes_from_its_threads():
    with ThreadPoolExecutor(2) as pool:
        good, bad = (pool.submit(task_from_onnx, data) for data in (task_to_onnx(relu_task()), b"junk"))
    assert good.result().case.onnx == relu_task().onnx
    assert "not an ONNX model" in bad.exception().message


def test_threads_share_one_python_that_follows_their_folder_and_is_replaced_if_it_dies(tmp_path, monkeypatch):
    with ThreadPoolExecutor(1) as pool:

        def ask(work):
            return pool.submit(isolated, work).result()

        python = ask(os.getppid)
        monkeypatch.chdir(tmp_path)
        assert (ask(os.getppid), ask(os.getcwd)) == (python, str(tmp_path))

        os.kill(python, signal.SIGKILL)
        os.waitid(os.P_PID, python, os.WEXITED | os.WNOWAIT)
        assert ask(os.getppid) not in (python, os.getpid())


def test_a_graph_is_one_task_that_shows_its_nodes_and_takes_a_fused_kernel(tmp_path, evaluator):
    path = saved(tmp_path, FUSED, bias=noise(33))
    shown = mkb("tasks", "show", path).stdout
    assert "sum = Add(x, bias)" in shown and "y = LeakyRelu(sum, alpha=0.25)" in shown
    assert mkb_json("tasks", "show", path)["nodes"][1]["attributes"] == {"alpha": 0.25}
    assert evaluator.evaluate(load_task(path), Kernel.load(DATA / "bias_leaky_relu.cpp")).correct


def test_a_graph_of_one_operator_is_not_taken_for_that_operator(tmp_path):
    assert load_task(saved(tmp_path, "g (float[4] x) => (float[4] y) { a = Exp(x) y = Exp(a) }")).operator == "Exp+Exp"


def test_a_graph_too_large_for_one_task_points_to_the_importer(tmp_path):
    chain = " ".join(f"x{index + 1} = Neg(x{index})" for index in range(65))
    with pytest.raises(MkbError, match=r"65 nodes.*mkb tasks import"):
        load_task(saved(tmp_path, f"g (float[4] x0) => (float[4] x65) {{ {chain} }}"))


def test_external_data_goes_into_the_task(tmp_path):
    path = with_external_data(tmp_path)
    data = task_to_onnx(imported(path).found[0].task)
    (tmp_path / "weights").unlink()
    x = noise(2, 300)
    np.testing.assert_allclose(answer(task_from_onnx(data), x)[0], x @ noise(300, 4), atol=1e-4)
    with pytest.raises(MkbError, match="its data file weights does not exist"):
        imported(path)


def test_external_data_is_found_through_the_links_of_a_download_cache(tmp_path):
    with_external_data(tmp_path / "blobs")
    (tmp_path / "snapshot").mkdir()
    for name in ("net.onnx", "weights"):
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    assert imported(tmp_path / "snapshot/net.onnx").found


def test_external_data_that_is_short_or_elsewhere_is_refused(tmp_path):
    path, weights = with_external_data(tmp_path / "model"), tmp_path / "model/weights"
    os.truncate(weights, 100)
    with pytest.raises(MkbError, match="cut short"):
        imported(path)
    weights.symlink_to(weights.rename(tmp_path / "private"))
    with pytest.raises(MkbError, match="outside the model's folder"):
        imported(path)


def test_bytes_never_reach_for_external_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MkbError, match="in another file"):
        task_from_onnx(with_external_data(tmp_path).read_bytes())

    constant = model_of("g (float[2, 300] x) => (float[2, 4] y) { w = Constant<value = float {0}>() y = MatMul(x, w) }")
    constant.graph.node[0].attribute[0].t.CopyFrom(onnx.load("net.onnx", load_external_data=False).graph.initializer[0])
    with pytest.raises(MkbError, match="in another file"):
        task_from_onnx(constant.SerializeToString())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2, and this release reads 1; upgrade"),
        ({"id": "../up"}, "damaged"),
        ({"values": {"X": []}}, "damaged"),
        ({"values": {"X": [{"low": 1, "high": 0}]}}, "finite range"),
        ({"values": {"X": [{"low": 0, "high": 1, "step": 1e-30}]}}, "too wide"),
        ({"values": {"X": [{"low": 0, "high": 1e60}]}}, "cannot hold"),
        ({"values": {"X": [{"low": 0, "high": 1, "step": 1, "distinct_along": 7}]}}, "has no axis 7"),
    ],
)
def test_damaged_or_newer_metadata_is_refused(change, message):
    model = onnx.load_from_string(task_to_onnx(relu_task()))
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | change)
    with pytest.raises(MkbError, match=message):
        task_from_onnx(model.SerializeToString())


def test_files_that_are_not_whole_models_are_refused(tmp_path):
    whole, path = encoder(tmp_path).read_bytes(), tmp_path / "bad.onnx"
    for data in (b"", b"<html>Not found</html>", whole[: len(whole) // 2], whole[:-1]):
        path.write_bytes(data)
        with pytest.raises(MkbError, match=r"bad\.onnx: not an ONNX model, or not all of one"):
            imported(path)
    os.truncate(path, MAX_MODEL_BYTES + 1)
    with pytest.raises(MkbError, match="the limit is 2,048"):
        imported(path)


def test_a_damaged_model_is_a_task_or_a_refusal():
    text = """g (float[1, 2, 5, 5] x) => (float[] y) <int64[2] shape = {1, -1}> {
        a = Conv<strides = [1, 1], group = 1>(x, w)
        b = MaxPool<kernel_shape = [2, 2], strides = [1, 1]>(a)
        y = Reshape(b, shape)
    }"""
    whole, chance = model_of(text, opset=12, w=noise(1, 2, 1, 1)).SerializeToString(), random.Random(0)
    outcomes = set()
    for _ in range(60):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.choice([0, 1, 127, 255])
        try:
            outcomes.add(task_from_onnx(bytes(data)).operator)
        except MkbError as error:
            outcomes.add(error.code)
    assert outcomes == {"Conv+MaxPool+Reshape", "bad_task"}


def test_a_crash_is_an_error_and_a_contained_one_lets_the_work_go_on():
    crash = partial(signal.raise_signal, signal.SIGSEGV)
    with pytest.raises(MkbError, match="Segmentation fault"):
        isolated(crash)
    assert isolated(partial(attempts, crash, partial(abs, -2))) == ["bad_task", 2]


def test_the_time_limit_covers_all_the_steps_together():
    with pytest.raises(MkbError, match="more than 1 s"):
        isolated(partial(attempts, *[partial(time.sleep, 0.1)] * 100), seconds=1)
