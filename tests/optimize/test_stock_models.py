"""Stock MNN runs what people export, and gives ONNX Runtime's outputs."""

import numpy as np
import onnx
import pytest

from mkb import MkbError
from mkb.compiler.runtime import host_sandbox
from mkb.engines.mnn.convert import convert_model
from mkb.engines.mnn.model_file import OpType, floats_of, read_outline
from mkb.engines.mnn.tables import Table, integers, op
from mkb.graphs.feeds import Given, parse_shapes
from mkb.pipeline.divergence import first_wrong_node
from mkb.pipeline.models import ModelJob
from mkb.pipeline.user_model import load_model
from mkb.system.sandbox import ALL_GUARDS
from tests.graphs.models import model_of, noise
from tests.graphs.quantized_models import LAYERS, levels, scales
from tests.optimize.models import HOST, in_mnn


@pytest.fixture
def load(tmp_path):
    def loaded(model, *shapes, **samples):
        onnx.save(model, tmp_path / "net.onnx")
        return load_model(tmp_path / "net.onnx", Given(parse_shapes(shapes), samples), HOST)

    return loaded


def job_of(model, stock=None):
    stock = stock or in_mnn(model)
    return ModelJob(stock=stock, sample=model.sample, other_samples=model.other_samples, api=model.api, seconds=0)


def constants(dtype=np.float32, **values):
    return {name: np.array(value, dtype) for name, value in values.items()}


def attention(masked):
    text = """g (float[1, n, 8] x, int64[1, n] mask) => (float[1, n, 8] y) {
        keys = Transpose<perm = [0, 2, 1]>(x)
        scores = MatMul(x, keys)
        seen = Cast<to = 9>(mask)
        bias = Where(seen, zero, masked)
        biased = Add(scores, bias)
        shares = Softmax(biased)
        undefined = IsNaN(shares)
        guarded = Where(undefined, zero, shares)
        y = MatMul(guarded, x)
    }"""
    return model_of(text, **constants(zero=0, masked=masked))


def by_rate():
    text = """g (float[1, 12] x, int64 rate) => (float[] y) {
        is_wide = Equal(rate, wide)
        y = If(is_wide) <
            then_branch = a () => (float[] picked) { picked = Gather<axis = 1>(x, inside) },
            else_branch = b () => (float[] missed) { missed = Gather<axis = 1>(x, outside) }
        >
    }"""
    return model_of(text, **constants(np.int64, wide=16000, inside=[3], outside=[20]))


HALVES = model_of(
    """g (float16[1, 3, 8, 8] x) => (float[] y) { c = Conv(x, w)  s = Sigmoid(c)  y = Cast<to = 1>(s) }""",
    w=noise(4, 3, 3, 3).astype(np.float16),
)
BYTE_IMAGE = model_of(
    """g (uint8[1, 8, 8, 3] x) => (float[] y) { f = Cast<to = 1>(x)  t = Transpose<perm = [0, 3, 1, 2]>(f)
                                                 y = Conv(t, w) }""",
    w=noise(4, 3, 3, 3),
)
HANDED_BACK = model_of("g (float[4, 8] x, float[1, 16] state) => (float[] y, float[1, 16] state) { y = Erf(x) }")
CACHED = model_of(
    "g (float[2, past, 8] old, float[2, 3, 8] x) => (float[] y) { all = Concat<axis = 1>(old, x)  y = Softmax(all) }"
)
ONE_NAME_TWO_SIZES = model_of("g (float[n, 4] a, float[n, 4] b) => (float[] y) { y = Concat<axis = 0>(a, b) }")
BOXES_BY_CENTRES = model_of(
    """g (float[1, 40, 4] x, float[1, 2, 40] scores) => (float[] y) {
        boxes = Sigmoid(x)
        kept = NonMaxSuppression<center_point_box = 1>(boxes, scores, most, overlap)
        places = Gather<axis = 1>(kept, last)
        y = Gather<axis = 1>(boxes, places)
    }""",
    **constants(overlap=[0.3]),
    **constants(np.int64, most=[40], last=2),
)
LOOP = model_of(
    """g (float[6] x) => (float[] y) {
        y = Loop(times, go, x) <body = b (int64 i, bool more, float[6] old) => (bool again, float[6] new) {
            again = Identity(more)  new = Tanh(old) }>
    }""",
    times=np.array(3),
    go=np.array(True),
)
# MNN's Less is wrong on negative floats, and its MaxPool needs strides. In this opset a Softmax's axis is 1.
OLD_OPSET = model_of(
    """g (float[n, 2, 6, 6] x) => (float[] y) {
        p = MaxPool<kernel_shape = [1, 1]>(x)
        below = Less(p, limit)
        chosen = Where(below, limit, p)
        rows = Flatten(chosen)
        y = Softmax(rows)
    }""",
    opset=11,
    **constants(limit=-0.5),
)
BYTE_TABLE = model_of(
    """g (int64[1, 12] ids) => (float[] y) {
        rows = Gather(table, ids)  words = DequantizeLinear(rows, step, zero)  y = Tanh(words)
    }""",
    table=levels(20, 8, dtype=np.uint8),
    step=np.array(0.01, np.float32),
    zero=np.array(117, np.uint8),
)

EXPORTS = {
    "halves": (HALVES, [], "session"),
    "byte image": (BYTE_IMAGE, [], "session"),
    "input that is an output": (HANDED_BACK, [], "module"),
    "empty cache": (CACHED, ["past=0"], "session"),
    "one name for two sizes": (ONE_NAME_TWO_SIZES, ["a=2x4", "b=3x4"], "session"),
    "boxes by centres": (BOXES_BY_CENTRES, [], "module"),
    "loop": (LOOP, [], "module"),
    "old opset": (OLD_OPSET, ["n=1"], "session"),
    "table of bytes": (BYTE_TABLE, [], "session"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_stock_mnn_gives_the_right_outputs_on_every_sample(evaluator, load, name):
    onnx_model, shapes, api = EXPORTS[name]
    model = load(onnx_model, *shapes)

    run = evaluator.time_model(job_of(model)).stock

    assert (model.api, run.problem) == (api, None)
    assert len(run.errors) == 1 + len(model.other_samples) > 1
    assert run.error < 1e-3


@pytest.mark.parametrize(("masked", "is_kept"), [(np.finfo(np.float32).min, False), (-np.inf, True)])
def test_a_guard_against_nan_is_kept_only_where_it_can_act_and_the_model_runs_at_other_lengths(
    evaluator, load, masked, is_kept
):
    model = load(attention(masked), "n=16")

    run = evaluator.time_model(job_of(model)).stock

    assert (b"IsNaN" in model.content) == is_kept
    assert [sample.inputs[0].shape[1] for sample in model.other_samples] == [16, 8]
    assert len(run.errors) == 3
    assert run.error < 1e-3


def test_is_nan_finds_nan(evaluator, load):
    text = "g (float[3] x) => (float[] y) { undefined = IsNaN(x)  y = Where(undefined, zero, x) }"
    model = load(model_of(text, **constants(zero=0)), x=np.array([1, np.nan, -2]))

    assert evaluator.time_model(job_of(model)).stock.error == 0


def test_made_up_values_are_named_as_the_reason_that_a_model_fails_and_real_ones_run(evaluator, load):
    with pytest.raises(MkbError, match=r"made up for 'x', 'rate'; give real values with --inputs"):
        load(by_rate())

    assert evaluator.time_model(job_of(load(by_rate(), rate=np.array(16000)))).stock.error == 0


def test_a_model_with_noise_needs_inputs_that_turn_it_off(load):
    text = "g (float[9] x, float k) => (float[] y) { n = RandomNormalLike(x)  s = Mul(n, k)  y = Add(x, s) }"

    with pytest.raises(MkbError, match="its outputs are random"):
        load(model_of(text))
    assert load(model_of(text), k=np.array(0)).other_samples


def two_quantized_convolutions():
    """As ONNX Runtime's quantizer writes them: the first one's Relu is left to a grid that starts at zero."""
    text = """g (float[1, 8, 6, 6] x) => (float[] y) {
        xq = QuantizeLinear(x, step, middle)  xf = DequantizeLinear(xq, step, middle)
        w = DequantizeLinear(w_levels, w_step, middle)
        a = Conv<pads = [1, 1, 1, 1]>(xf, w)
        aq = QuantizeLinear(a, step, least)  af = DequantizeLinear(aq, step, least)
        v = DequantizeLinear<axis = 0>(v_levels, v_steps)
        b = Conv(af, v)
        bq = QuantizeLinear(b, step, middle)  y = DequantizeLinear(bq, step, middle)
    }"""
    weights = {"w_levels": levels(8, 8, 3, 3), "v_levels": levels(5, 8, 1, 1), "v_steps": scales(5, about=0.004)}
    return model_of(text, **weights, **constants(step=0.02, w_step=0.002), **constants(np.int8, middle=0, least=-128))


QUANTIZED = {"two convolutions": two_quantized_convolutions()} | {
    name: LAYERS[name] for name in ("depthwise_clip", "matmul_add", "dynamic_uint8_skewed", "n_bits_skewed_bias")
}


@pytest.mark.parametrize("name", QUANTIZED)
def test_a_quantized_model_keeps_its_integer_weights_in_mnn(evaluator, load, name):
    job = job_of(load(QUANTIZED[name]))
    kinds = (OpType.CONVOLUTION, OpType.CONVOLUTION_DEPTHWISE)

    run = evaluator.time_model(job).stock

    assert {floats_of(job.stock, each)[0] for each in read_outline(job.stock).ops if each.type in kinds} == {b""}
    assert run.cosine > 0.999


def test_an_mnn_file_with_a_packed_input_of_three_channels_is_profiled(evaluator, tmp_path):
    relu = Table("Op", name="y", type=69, inputIndexes=integers(0), outputIndexes=integers(1))
    source = op("x", OpType.INPUT, Table("Input", dims=integers(1, 3, 240, 320)), inputs=(), output=0)
    (tmp_path / "net.mnn").write_bytes(Table("Net", oplists=[source, relu], tensorName=["x", "y"]).to_bytes())
    model = load_model(tmp_path / "net.mnn", Given(), HOST)

    run = evaluator.time_model(job_of(model, model.content).model_copy(update={"profile": True})).stock

    assert "ReLU" in [each.type for each in run.operators]


def test_the_first_node_that_mnn_gets_wrong_is_named(evaluator, load):
    """Left to itself, the converter takes the table's bytes for signed ones. Sixty right nodes lie around that."""
    before = " ".join(f"a{i + 1} = Sin(a{i})" for i in range(30))
    after = " ".join(f"b{i + 1} = Sin(b{i})" for i in range(30))
    text = f"""g (int64[1, 12] ids, float[1, 12, 8] a0) => (float[] b30) {{
        {before}  rows = Gather(table, ids)  words = DequantizeLinear(rows, step, zero)  b0 = Add(words, a30)  {after}
    }}"""
    onnx_model = model_of(text)
    onnx_model.graph.initializer.extend(BYTE_TABLE.graph.initializer)
    model = load(onnx_model)
    wrong = job_of(model, convert_model(model.content, host_sandbox(ALL_GUARDS), keep=False).model)

    assert first_wrong_node(model, wrong, HOST, evaluator.time_model, 0.01).startswith("DequantizeLinear node 'words'")
    assert first_wrong_node(model, job_of(model), HOST, evaluator.time_model, 0.01) is None


@pytest.mark.parametrize("flush", [True, False])
def test_subnormals_are_flushed_on_every_thread_of_both_engines_or_on_none(evaluator, load, flush):
    text = "g (float[64, 4096] x) => (float[] y) { tiny = Mul(x, x)  y = Mul(tiny, large) }"
    model = load(model_of(text, **constants(large=1e30)), x=np.full((64, 4096), 1e-20))
    job = job_of(model).model_copy(update={"flush_to_zero": flush, "onnx": model.content})

    timing = evaluator.on_threads(2).time_model(job)

    assert [timing.stock.cosine, timing.onnxruntime.cosine] == pytest.approx([0, 0] if flush else [1, 1])
    assert timing.onnxruntime.us > 0


def test_peak_memory_follows_the_size_of_the_weights(evaluator, load):
    def peak_bytes(columns):
        model = load(model_of("g (float[1, 1024] x) => (float[] y) { y = MatMul(x, w) }", w=noise(1024, columns)))
        run = evaluator.time_model(job_of(model)).stock
        assert run.load_us > 0
        return run.peak_bytes

    assert 8 << 20 < peak_bytes(2048) - peak_bytes(4) < 40 << 20
