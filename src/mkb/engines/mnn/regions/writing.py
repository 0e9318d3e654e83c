"""Lays out a tuned model. native/mnn/regions/tuned_model.hpp reads it.

The file starts with a model that only tells stock MNN to use our loader. Then come the constants and the pieces of the
recipes, then the index, and last the index's place and a mark.
"""

from collections.abc import Callable, Sequence

import numpy as np
from onnx import NodeProto, helper

from mkb.engines.engine import Conversion, Region
from mkb.engines.mnn import tables
from mkb.engines.mnn.model_file import OpType
from mkb.engines.mnn.regions.recipes import Store, recipe_for, without_subnormals
from mkb.engines.regions.cutting import Cutter
from mkb.engines.regions.describing import describe
from mkb.errors import MkbError
from mkb.frozen import digest
from mkb.targets.wire import blob, integers, sequence
from mkb.tasks.elements import Array
from mkb.tasks.task import Constant

MARK = b"mkb.tuned.1\0\0\0\0\0"
NEEDS_RUNTIME = "a model that was tuned by MobileKernelBench: load it with mkb_kernels::load_model or load_module"

_REGION_NODE = "mkb.Region"

# Converts an ONNX model, and is told whether the model has custom nodes.
Converter = Callable[[bytes, bool], Conversion]


def write_tuned(onnx: bytes, regions: Sequence[Region], convert: Converter) -> Conversion:
    cutter = Cutter(onnx)
    cutter.check(regions)
    store = Store(_notice(cutter.inputs, cutter.outputs))
    constants = [{each.name: _stored(each, store) for each in region.constants} for region in regions]
    weights = list(dict(entry for own in constants for entry in own.values()).items())
    places = [{name: place for name, (place, _) in own.items()} for own in constants]
    described = list(map(describe, regions, places))
    # An app may load several models, whose nodes must each find their own region.
    identity = digest(onnx, *described, *store.parts)[:32]
    is_whole = len(regions) == 1 and cutter.is_whole(regions[0])

    rest = cutter.rest([(region, _node(f"{identity}/{number}", region)) for number, region in enumerate(regions)])
    recipes = []
    for number, region in enumerate((None, *regions)):
        conversion = convert(rest if not region else onnx if is_whole else cutter.part(region), number == 0)
        if not conversion.model:
            return conversion
        recipes.append(recipe_for(conversion.model, weights, store))

    graph, *stock = recipes
    index = blob(identity) + graph + integers(is_whole) + sequence(map(bytes.__add__, described, stock))
    return Conversion(model=b"".join([*store.parts, index, integers(store.size), MARK]))


def _stored(constant: Constant, store: Store) -> tuple[int, Array]:
    """Stores a constant, and returns its place and its values."""
    if constant.dtype == "float16":
        raise MkbError("bad_region", f"the constant '{constant.name}' must be float32, also for a kernel at fp16")
    data, values = constant.data, np.frombuffer(constant.data, constant.storage)
    # Subnormal weights would stall a convolution, so the converter makes them zero too.
    if constant.is_float and len(constant.shape) > 2 and (values != (flushed := without_subnormals(values))).any():
        data, values = flushed.tobytes(), flushed
    return store.add(data), values.reshape(constant.shape) if values.size == constant.size else values


def _node(key: str, region: Region) -> NodeProto:
    node = helper.make_node(_REGION_NODE, list(region.reads), list(region.writes), next(iter(region.writes)))
    node.attribute.append(helper.make_attribute("mkb.region", key))
    return node


def _notice(inputs: Sequence[str], outputs: Sequence[str]) -> bytes:
    """Returns a model with those inputs and outputs whose one operator fails, so that MNN prints its name."""
    names = list(dict.fromkeys([*inputs, *outputs]))
    # MNN guesses an unknown operator's shapes unless it has more outputs than inputs.
    names += [f"mkb.unused.{number}" for number in range(len(inputs) + 1)]
    ops = [
        tables.op(
            name,
            OpType.INPUT,
            tables.Table("Input", dims=tables.integers(1), dformat=np.int8(0)),
            inputs=(),
            output=place,
        )
        for place, name in enumerate(inputs)
    ]
    failing = tables.Table(
        "Op",
        name=NEEDS_RUNTIME,
        type=int(OpType.EXTRA),
        inputIndexes=tables.integers(*range(len(inputs))),
        outputIndexes=tables.integers(*range(len(inputs), len(names))),
    )
    return tables.Table("Net", bizCode="mkb", oplists=[*ops, failing], outputName=outputs, tensorName=names).to_bytes()
