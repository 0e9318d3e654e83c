import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from mkb import Kernel, load_task
from mkb.compiler.runtime import KERNEL_HEADER
from mkb.graphs.exporting.export import export
from mkb.graphs.exporting.starter import starter_source
from mkb.graphs.lookup import load_tasks
from mkb.tasks import catalog
from mkb.tasks.elements import stored
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.reference import Session
from tests.graphs.exporting.in_pytorch import built, disagreements, mismatches
from tests.graphs.models import encoder, model_of, noise, saved
from tests.support import mkb_json, program

pytestmark = pytest.mark.pytorch


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The whole catalog, exported by a Python in which torch cannot be imported."""
    folder = tmp_path_factory.mktemp("exported")
    without_torch = "import sys; sys.modules['torch'] = None; from mkb.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", without_torch, "tasks", "export", "--out", folder], check=True)
    return folder


@pytest.mark.parametrize("task_id", catalog.listings())
def test_pytorch_and_onnx_runtime_agree(exported, task_id):
    pytest.importorskip("torch").manual_seed(0)
    model, get_inputs = built((exported / task_id / "model.py").read_text())
    data, arguments = (exported / task_id / "model.onnx").read_bytes(), get_inputs()
    names = [value.name for value in onnx.load_from_string(data).graph.input]
    wanted = Session(data).run({name: tensor.numpy() for name, tensor in zip(names, arguments, strict=True)})
    assert mismatches(model, arguments, wanted) == []


@pytest.mark.parametrize("task_id", catalog.listings(catalog.QUANTIZED))
def test_they_agree_on_the_quantized_suite(task_id):
    pytest.importorskip("torch").manual_seed(0)
    task = load_task(task_id)
    model, get_inputs = built(export(task).files["model.py"].decode())
    (x,) = get_inputs()
    # A float answer gets the usual tolerance, since PyTorch rounds nothing that the graph does not.
    tolerance = None if task.case.results[0].is_float else task.case.tolerance
    assert mismatches(model, [x], Session(task.onnx).run({"x": x.numpy()}), tolerance) == []


@pytest.mark.parametrize("task_id", catalog.listings(catalog.BLOCKS))
def test_they_agree_on_the_blocks(task_id):
    pytest.importorskip("torch").manual_seed(0)
    task = load_task(task_id)
    model, get_inputs = built(export(task).files["model.py"].decode())
    arguments = get_inputs()
    feeds = {variable.name: tensor.numpy() for variable, tensor in zip(task.case.variables, arguments, strict=True)}
    assert mismatches(model, arguments, Session(task.onnx).run(feeds)) == []


@pytest.mark.parametrize("task_id", ["qconv_project_1x1", "qgemm_classifier", "dynamic_attention", "int4_prefill_up"])
def test_an_exported_quantized_pair_is_the_same_task(task_id, tmp_path):
    task = load_task(task_id)
    for name, data in export(task).files.items():
        (tmp_path / name).write_bytes(data)
    again = load_task(tmp_path / "model.py")
    assert again.hash == task.model_copy(update={"other_cases": ()}).hash


def test_get_inputs_draws_from_the_ranges_of_the_task(exported):
    pytest.importorskip("torch").manual_seed(0)
    for task in load_tasks(catalog.listings()):
        variables = {variable.name: variable for variable in task.case.variables}.values()
        for variable, tensor in zip(variables, built((exported / task.id / "model.py").read_text())[1](), strict=True):
            values, array = variable.ordinary, stored(tensor.numpy()).ravel()
            rest = array[~np.isin(array, np.array(values.values, array.dtype))]
            slack = (values.high - values.low) * 1e-6
            assert ((values.low - slack <= rest) & (rest <= values.high + slack)).all(), task.id
            assert rest.size < 1000 or np.ptp(rest) > 0.5 * (values.high - values.low), task.id


@pytest.mark.parametrize(
    "node",
    [
        'y = ConvTranspose<auto_pad = "SAME_LOWER", strides = [2], dilations = [2]>(x, filters)',
        "y = ConvTranspose<output_shape = [15], strides = [3]>(x, filters)",
        'y = Conv<auto_pad = "SAME_UPPER", strides = [3]>(x, filters)',
        "y, z = MaxPool<kernel_shape = [3], strides = [2], pads = [2, 0], ceil_mode = 1>(x)",
        'p = Constant<value = int64[6] {1, 0, -1, 2, 1, 3}>() y = Pad<mode = "reflect">(x, p)',
        'y = Einsum<equation = "...ij,...kj->...ik">(x, x)',
        "y = Cast<to = 7>(x)",
        "s = Constant<value = float[3] {0.7, 1, 1.7}>() y = Resize(x, , s)",
        's = Constant<value = int64[3] {6, 7, 3}>() y = Resize<mode = "linear", '
        'coordinate_transformation_mode = "align_corners">(x, , , s)',
        'y, z = RNN<hidden_size = 4, direction = "reverse", activations = ["LeakyRelu"], activation_alpha = [0.2]>'
        "(x, w1, r1, , lengths)",
        'y, z = LSTM<hidden_size = 1, direction = "bidirectional", clip = 0.5>(x, w2, r2, , lengths, , , peepholes)',
        'y, z = LSTM<hidden_size = 1, direction = "bidirectional", input_forget = 1>(x, w2, r2)',
        "g = Gelu(x) m = Mish(g) f = Flatten<axis = 2>(m) y = LeakyRelu(f)",
    ],
)
def test_they_agree_on_rarer_attributes(tmp_path, node):
    weights = {
        "filters": (2, 2, 3),
        "w1": (1, 4, 5),
        "r1": (1, 4, 4),
        "w2": (2, 4, 5),
        "r2": (2, 4, 1),
        "peepholes": (2, 3),
    }
    arrays = {name: noise(*shape) for name, shape in weights.items()} | {"lengths": np.array([6, 3], np.int32)}
    outputs = "float[] y, float[] z" if node.startswith("y, z") else "float[] y"
    task = load_task(saved(tmp_path, f"g (float[6, 2, 5] x) => ({outputs}) {{ {node} }}", **arrays))
    assert disagreements(task, inputs_for(task.case, Draw(1))) == []


def test_a_fused_graph_with_real_weights_needs_no_other_file(tmp_path):
    np.savez(tmp_path / "sample.npz", ids=[[3, 9, 40, 0]], mask=[[1, 1, 1, 0]])
    command = ("tasks", "import", encoder(tmp_path), "--fuse", "--inputs", tmp_path / "sample.npz")
    task = load_task(mkb_json(*command, "--out", tmp_path / "out")["tasks"][0]["file"])
    assert disagreements(task, {"ids": [[1, 2, 3, 4]], "mask": [[1, 0, 1, 1]]}) == []


def test_every_starter_compiles_without_warnings(exported, tmp_path):
    # As one file, since the header takes most of the time.
    sources = [path.read_text().replace("MKB_KERNEL", "//") for path in sorted(exported.glob("*/kernel.cpp"))]
    assert len(sources) == 190
    graphs = load_tasks([*catalog.BLOCKS.categories, *catalog.QUANTIZED.categories])
    sources += [starter_source(task).replace("MKB_KERNEL", "//") for task in graphs]
    together = "".join(f"namespace task_{index} {{\n{source}}}\n" for index, source in enumerate(sources))
    (tmp_path / "all.cpp").write_text(f"#include <mkb/kernel.hpp>\n{together}")
    flags = ["-std=c++17", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{KERNEL_HEADER.parents[1]}"]
    subprocess.run([program("g++", "clang++"), *flags, tmp_path / "all.cpp"], check=True)


def test_an_exported_pair_is_one_task_until_it_is_edited(exported, tmp_path):
    pytest.importorskip("torch")
    folder = shutil.copytree(exported / "maxpool_resnet_stem", tmp_path / "copy")
    assert load_task(folder / "model.py").hash == load_task(folder / "model.onnx").hash
    (folder / "model.py").write_text((folder / "model.py").read_text().replace("return MaxPool(", "return -MaxPool("))
    assert load_task(folder / "model.py").operator.endswith("MaxPool+Neg")


def test_names_from_a_model_stay_text(tmp_path, evaluator):
    model = model_of(
        "g (float[4] a, float[4] b) => (float[4] y) { c = Add(a, b) d = Mul(c, w) y = Sub(d, v) }",
        w=noise(4),
        v=noise(4),
    )
    names = {
        "a": "class",
        "b": 'x"""\rraise SystemExit\n#error \\',
        "c": "torch",
        "d": "ü",
        "w": "training",
        "v": "Training",
    }
    for value in (*model.graph.input, *model.graph.initializer):
        value.name = names[value.name]
    for tensors in (tensors for node in model.graph.node for tensors in (node.input, node.output)):
        tensors[:] = [names.get(name, name) for name in tensors]
    onnx.save(model, tmp_path / "odd.onnx")
    task = load_task(tmp_path / "odd.onnx")
    assert disagreements(task, inputs_for(task.case, Draw(1))) == []
    assert (
        evaluator.evaluate(task, Kernel.from_source(export(task).files["kernel.cpp"].decode())).status == "wrong_result"
    )
