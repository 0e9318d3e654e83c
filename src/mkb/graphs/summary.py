"""A graph's nodes in a short form that is the same for ONNX and for an engine, so that the two can be compared."""

from typing import Any

from mkb.frozen import Frozen
from mkb.tasks.task import exactly
from mkb.tasks.untrusted import reads_onnx

_LONGEST_LIST = 12


MOST_NODES = 40


class NodeSummary(Frozen):
    type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, str]

    def __str__(self) -> str:
        attributes = ", ".join(f"{name}={value}" for name, value in self.attributes.items())
        return f"{', '.join(self.outputs)} = {self.type}({', '.join(self.inputs)})" + (
            f" {{{attributes}}}" if attributes else ""
        )


@reads_onnx
def onnx_nodes(model: bytes) -> tuple[NodeSummary, ...]:
    from onnx import helper, load_from_string

    return tuple(
        NodeSummary(
            type=node.op_type,
            inputs=tuple(name or "_" for name in node.input),
            outputs=tuple(name or "_" for name in node.output),
            attributes={
                attribute.name: shortened(helper.get_attribute_value(attribute)) for attribute in node.attribute
            },
        )
        for node in load_from_string(model).graph.node[:MOST_NODES]
    )


def shortened(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(shortened, value))}]" if len(value) <= _LONGEST_LIST else f"<{len(value)} values>"
    if isinstance(value, dict):
        return "{...}"
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return exactly(value) if isinstance(value, float) else str(value)
