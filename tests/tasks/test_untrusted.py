"""A service that distrusts ONNX gets the same answers, and never parses a task's ONNX itself."""

import numpy as np
import onnx
import onnxruntime
import pytest

from mkb import MkbError, load_task
from mkb.compiler.runtime import host_sandbox
from mkb.engines.mnn.custom import as_custom_node
from mkb.engines.registry import engine_named
from mkb.graphs.summary import onnx_nodes
from mkb.system.sandbox import ALL_GUARDS
from mkb.tasks import untrusted
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.precision import at_precision
from mkb.tasks.reference import Reference
from mkb.tasks.task import Task
from mkb.tasks.work import work_of
from tests.support import relu_kernel, relu_task


@pytest.fixture
def distrust(monkeypatch):
    """Returns a function after which any parsing of ONNX in this process fails the test."""

    def parse(*_, **__):
        pytest.fail("a stranger's ONNX was parsed outside the sandbox; mark the function with @reads_onnx")

    def begin():
        monkeypatch.setattr(untrusted, "_required", ALL_GUARDS)
        for name in ("ParseFromString", "MergeFromString", "FromString"):
            monkeypatch.setattr(onnx.ModelProto, name, parse, raising=False)
        monkeypatch.setattr(onnx.shape_inference, "infer_shapes", parse)
        monkeypatch.setattr(onnxruntime, "InferenceSession", parse)

    return begin


def test_a_kernel_is_built_and_judged_without_parsing_the_task_here(evaluator, distrust):
    task = relu_task()
    distrust()
    with pytest.raises(pytest.fail.Exception):
        onnx.load_from_string(task.onnx)

    assert evaluator.evaluate(task, relu_kernel()).speedup
    wrong = evaluator.evaluate(task, relu_kernel(""))
    assert wrong.status == "wrong_result"


@pytest.mark.parametrize(
    ("name", "precision"), [(None, "fp16"), ("residual_blazeface", "fp32"), ("qconv_depthwise_5x5", "fp32")]
)
def test_all_that_a_service_derives_from_a_task_is_the_same_in_the_sandbox(distrust, name, precision):
    stated, sandbox = load_task(name) if name else relu_task(), host_sandbox(ALL_GUARDS)

    def derived():
        task = at_precision(stated, precision)
        outputs = Reference(task.onnx, task.case.variables).outputs(inputs_for(task.case, Draw(1)))
        engines = ("mnn", "onnxruntime", *["ncnn"] * (not name))
        return (
            task.model_dump_json(),
            [(output.dtype, output.shape, output.tobytes()) for output in outputs],
            [engine_named(engine).convert(task, sandbox) for engine in engines],
            (task.describe(), work_of(task), onnx_nodes(task.onnx), as_custom_node(task.case, "Fused")),
        )

    directly = derived()
    distrust()
    assert derived() == directly


def test_a_reference_refuses_bad_inputs_in_the_sandbox_and_goes_on(distrust):
    case = relu_task().case
    distrust()
    reference, inputs = Reference(case.onnx, case.variables), inputs_for(case, Draw(1))

    with pytest.raises(MkbError, match="ONNX Runtime cannot run this task"):
        reference.outputs({name: values.ravel()[:1] for name, values in inputs.items()})

    assert np.array_equal(reference.outputs(inputs)[0], np.maximum(*inputs.values(), 0))


def test_a_task_whose_values_do_not_fit_their_shape_never_reaches_a_device():
    fields = relu_task().model_dump()
    fields["case"]["inputs"] = [{"name": "w", "dtype": "float32", "shape": [1000], "data": b"1234"}]
    with pytest.raises(MkbError, match="do not fit its shape"):
        Task.model_validate(fields)
