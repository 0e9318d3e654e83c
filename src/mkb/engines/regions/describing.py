"""Encodes a region for native/regions/description.hpp."""

from collections.abc import Mapping, Sequence

from mkb.engines.engine import Region
from mkb.targets.plan import encode_operation
from mkb.targets.wire import blob, integers, sequence
from mkb.tasks.task import Tensor

_OMITTED, _EDGE, _CONSTANT = range(3)


def describe(region: Region, constants: Mapping[str, int]) -> bytes:
    """`constants` has the place where the engine keeps each constant."""

    def port(tensor: Tensor | None, edges: Sequence[str]) -> bytes:
        if not tensor:
            return integers(_OMITTED, 0, 0, 0) + sequence([])
        if tensor.name in constants:
            role, place, size = _CONSTANT, constants[tensor.name], tensor.byte_count
        else:
            role, place, size = _EDGE, edges.index(region.name_of(tensor)), 0
        return integers(role, tensor.element.kernel_type, place, size) + sequence(map(integers, tensor.shape))

    reads, writes = list(region.reads), list(region.writes)
    names = [[tensor.name for tensor in side if tensor and region.nodes] for side in (region.inputs, region.outputs)]
    return b"".join(
        [
            blob(region.kernel_name) + integers(region.resizable),
            sequence(map(blob, reads)) + sequence(map(blob, writes)),
            sequence(port(tensor, reads) for tensor in region.inputs),
            sequence(port(tensor, writes) for tensor in region.outputs),
            encode_operation(region.attributes, region.nodes, names),
        ]
    )
