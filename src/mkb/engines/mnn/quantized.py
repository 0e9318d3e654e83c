"""Makes the model that is timed for a quantized task: MNN's convolution, with the task's own integers as its weights.

MNN's converter does not lead there. It turns a QDQ layer back into floats, surrounds a dynamic product with
corrections, and cannot read int4. Its own quantizers do lead there, but start from floats and choose scales anew. So
this writes the operator as those quantizers write it.
"""

import math
import struct

import numpy as np
import onnx

from mkb.engines.engine import Conversion
from mkb.engines.mnn.model_file import OpType
from mkb.engines.mnn.tables import Table, Value, integers, op
from mkb.graphs.feeds import AnyArray
from mkb.graphs.matching import attributes_of
from mkb.graphs.quantized import QUANTIZING, Grid, QuantizedLayer, only_layer
from mkb.graphs.weights import Weights
from mkb.tasks.task import Shape, Task
from mkb.tasks.untrusted import reads_onnx

# A model's bizCode tells native/mnn/baseline/session.hpp which settings its session needs.
QUANTIZED, WITH_KLEIDIAI = "mkb-quantized", "mkb-quantized-kleidiai"

_FLOAT, _INT8 = 1, 6  # As the schema's DataType numbers them.
_FROM_ONNX = np.int8(3)
_DENSE = 1  # The coding that lists every weight.

_BLOCK_MULTIPLE, _KLEIDIAI_BLOCK = 16, 32


def is_quantized(task: Task) -> bool:
    operators = {node.operator for node in task.case.nodes} or {task.operator}
    tensors = filter(None, (*task.case.inputs, *task.case.outputs))
    return bool(operators & QUANTIZING) and any(tensor.dtype.endswith(("int8", "int4")) for tensor in tensors)


@reads_onnx
def convert_quantized(task: Task) -> Conversion:
    """Returns a model that takes and gives packed tensors of the task's own types, as a layer inside a network does."""
    layer = only_layer(onnx.load_from_string(task.onnx))
    if not layer:
        return Conversion(problem="MNN's quantized path is a baseline only for one quantized convolution or product")
    if missing := lack(layer):
        return Conversion(problem=f"MNN has no quantized operator for {missing}")
    (x,), (y,) = task.case.variables, task.case.results
    shapes = {tensor.name: _as_image(tensor.shape, layer) for tensor in (x, y)}
    kleidiai = gains_from_kleidiai(layer, rows=shapes[x.name][0])
    source = Table("Input", dims=integers(*shapes[x.name]), dtype=_INT8 if layer.grids else _FLOAT)
    convolution = Table(
        "Convolution2D",
        common=_window(layer, shapes[x.name], shapes[y.name]),
        bias=layer.bias.astype(np.float32),
        quanParameter=coded(layer.weights, asymmetric=kleidiai),  # KleidiAI takes only such blocks.
    )
    kind = OpType.CONVOLUTION_DEPTHWISE if _groups(layer) > 1 else OpType.CONVOLUTION
    net = Table(
        "Net",
        bizCode=WITH_KLEIDIAI if kleidiai else QUANTIZED,
        sourceType=_FROM_ONNX,
        tensorName=[x.name, y.name],
        outputName=[y.name],
        oplists=[
            op(x.name, OpType.INPUT, source, inputs=(), output=0),
            op(y.name, kind, convolution, inputs=(0,), output=1),
        ],
        extraTensorDescribe=[describe(0, layer.grids[0]), describe(1, layer.grids[1], layer.bounds)]
        if layer.grids
        else [],
    )
    return Conversion(model=net.to_bytes(), packed=shapes)


def lack(layer: QuantizedLayer) -> str | None:
    """Returns what it is about a layer that MNN cannot compute in integers, or None."""
    weights, groups = layer.weights, _groups(layer)
    inputs, blocks = weights.values.shape[1], weights.scales.shape[1]
    if weights.values.ndim > 4:
        return "a convolution in three dimensions"
    if groups > 1 and (groups, inputs) != (weights.outputs, 1):
        return "groups other than one channel each"
    if groups > 1 and (weights.zeros.any() or weights.bits < 8):
        return "a depthwise convolution whose weights are not symmetric and of 8 bits"
    if blocks > 1 and weights.block % _BLOCK_MULTIPLE:
        return f"blocks that are not a multiple of {_BLOCK_MULTIPLE}"
    return None


def gains_from_kleidiai(layer: QuantizedLayer, rows: int) -> bool:
    """Returns whether to turn on the KleidiAI kernels in MNN's Arm build, which are for weights of four bits.

    They are estimated to be the faster, except on one row with blocks that are longer than their least.
    """
    block = layer.weights.block
    fits = layer.weights.bits == 4 and not layer.grids and block % _KLEIDIAI_BLOCK == 0
    return fits and (rows > 1 or block == _KLEIDIAI_BLOCK)


def _groups(layer: QuantizedLayer) -> int:
    return int(attributes_of(layer.core).get("group", 1))


def _as_image(shape: Shape, layer: QuantizedLayer) -> Shape:
    """Returns a tensor's shape in four dimensions. As in MNN's converter, a product's rows become the batch."""
    return (*shape, 1)[:4] if layer.core.op_type == "Conv" else (math.prod(shape[:-1]), shape[-1], 1, 1)


def _window(layer: QuantizedLayer, source: Shape, result: Shape) -> Table:
    given = attributes_of(layer.core)
    kernel, strides, dilations = (
        (*each, 1, 1)[:2]
        for each in (layer.weights.values.shape[2:], given.get("strides", ()), given.get("dilations", ()))
    )
    pads = given.get("pads", ())
    before, after = ((*each, 0, 0)[:2] for each in (pads[: len(pads) // 2], pads[len(pads) // 2 :]))
    if (mode := given.get("auto_pad", b"")).startswith(b"SAME"):
        spans = zip(source[2:], result[2:], kernel, strides, dilations, strict=True)
        totals = [max(0, (out - 1) * stride + (taps - 1) * step + 1 - size) for size, out, taps, stride, step in spans]
        before = tuple((total + (mode == b"SAME_LOWER")) // 2 for total in totals)
        after = tuple(total - first for total, first in zip(totals, before, strict=True))
    sizes = {"kernel": kernel, "stride": strides, "dilate": dilations, "pad": before}
    return Table(
        "Convolution2DCommon",
        **{name + axis: size for name, pair in sizes.items() for axis, size in zip("YX", pair, strict=True)},
        pads=integers(*before, *after),
        group=_groups(layer),
        inputCount=source[1],
        outputCount=result[1],
    )


def coded(weights: Weights, *, asymmetric: bool) -> Table:
    """Returns the weights in MNN's coding: a shape, a table of all the values, and each weight's place in the table."""
    count, least = 1 << weights.bits, -(1 << weights.bits - 1)
    places: AnyArray = (weights.values.astype(np.int16) - least).astype(np.uint8).ravel()
    if weights.bits == 4:
        places = np.append(places, np.zeros(places.size % 2, np.uint8))
        places = places[0::2] << 4 | places[1::2]
    blocks = weights.scales.size
    head = struct.pack(f"<BIIB{count}b", 2, blocks, weights.values.size // blocks, count % 256, *range(least, -least))
    scaling: dict[str, Value] = {"alpha": weights.scales}
    if (
        asymmetric or weights.zeros.any()
    ):  # Each block then has the weight that its least value stands for, and its scale.
        lows = (least - weights.zeros.astype(np.float32)) * weights.scales
        scaling = {"alpha": np.stack([lows, weights.scales], axis=-1), "aMin": least, "readType": blocks}
    buffer = np.concatenate([np.frombuffer(head, np.uint8), places])
    return Table(
        "IDSTQuan",
        buffer=buffer,
        type=_DENSE,
        quantScale=1.0,
        aMaxOrBits=weights.bits,
        shapeInt32=np.int8(1),
        **scaling,
    )


def describe(index: int, grid: Grid, bounds: tuple[float, float] = (-np.inf, np.inf)) -> Table:
    """Returns a tensor's quantization, in the signed terms that MNN has for every tensor of 8 bits."""
    zero = float(grid.zero - (128 if grid.dtype == "uint8" else 0))
    least, most = np.clip(np.rint(np.array(bounds) / grid.scale) + zero, -128, 127).tolist()
    quantization = Table("TensorQuantInfo", scale=grid.scale, zero=zero, min=least, max=most, type=_INT8)
    return Table("TensorDescribe", index=index, quantInfo=quantization)
