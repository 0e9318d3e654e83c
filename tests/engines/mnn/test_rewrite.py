import re

import onnx
import pytest

from mkb import load_task
from mkb.audit.baseline import BaselineCheck
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import find_toolchain
from mkb.engines.mnn.convert import convert, dump_json
from mkb.engines.mnn.nodes import mnn_nodes
from mkb.engines.mnn.rewrite import for_converter
from mkb.graphs.lookup import load_tasks
from mkb.pipeline.options import Options
from mkb.tasks import catalog
from tests.support import ROOT
from tests.tasks.writing import make_task


@pytest.fixture(scope="module")
def baselines(home):
    return BaselineCheck(Options())


@pytest.mark.sweep
def test_at_least_180_tasks_have_a_baseline_and_the_docs_list_the_rest(baselines):
    problems = {task.id: baselines.of(task).problem for task in load_tasks(catalog.listings())}
    section = (ROOT / "docs/catalog.md").read_text().partition("### Tasks with no baseline")[2].partition("\n#")[0]
    listed = set(re.findall(r"`(\w+)`", section)) & set(problems)
    assert not {task: problem for task, problem in problems.items() if problem and task not in listed}
    assert len(problems) - len(listed) >= 180


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes"),
    [
        ("Conv", ["X: [1, 2, 4, 5, 6]", "W: {shape: [3, 2, 2, 2, 2], constant: true}"], ""),
        ("MaxPool", ["X: [1, 2, 4, 5, 6]"], "kernel_shape: [2, 2, 2]"),
        ("MaxPool", ["X: [1, 2, 5, 7]"], "kernel_shape: [3, 3], strides: [2, 2], auto_pad: SAME_UPPER"),
        ("Less", ["A: [5, 1]", "B: [3, 5, 11]"], ""),
    ],
)
def test_the_cures_serve_tasks_beyond_the_catalog(operator, inputs, attributes, baselines, tmp_path):
    assert baselines.of(make_task(tmp_path, operator, *inputs, attributes=attributes)).problem is None


@pytest.mark.parametrize(
    ("task_id", "own"), [("prelu_mobilefacenet", "PReLU"), ("layernorm_convnext_pixels", "LayerNorm")]
)
def test_mnn_gets_to_use_its_own_operator(task_id, own):
    sandbox = build_sandbox(find_toolchain())
    dump = dump_json(convert(load_task(task_id), sandbox).model, sandbox)
    assert own in {node.type for node in mnn_nodes(dump)}


def test_a_constant_that_another_node_reads_keeps_its_shape():
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["" : 20]>
        g (float[3, 2] x) => (float[3, 2] y, float[2] z) <float[2] s = {1, 2}> { y = PRelu(x, s) z = Neg(s) }"""
    )
    assert onnx.load_from_string(for_converter(model.SerializeToString())).graph.initializer[0].dims == [2]
