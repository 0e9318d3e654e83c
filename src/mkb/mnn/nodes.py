"""A task's ONNX nodes and the MNN operators that they become, in one format, so that the two can be compared."""

import json
import re
from typing import Any

from mkb.frozen import Frozen

_LONGEST_LIST = 12
_MOST_NODES = 40


class Node(Frozen):
    type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, str]

    def __str__(self) -> str:
        attributes = ", ".join(f"{name}={value}" for name, value in self.attributes.items())
        return f"{', '.join(self.outputs)} = {self.type}({', '.join(self.inputs)})" + (
            f" {{{attributes}}}" if attributes else ""
        )


def onnx_nodes(model: bytes) -> tuple[Node, ...]:
    from onnx import helper, load_from_string

    return tuple(
        Node(
            type=node.op_type,
            inputs=tuple(name or "_" for name in node.input),
            outputs=tuple(name or "_" for name in node.output),
            attributes={attribute.name: _brief(helper.get_attribute_value(attribute)) for attribute in node.attribute},
        )
        for node in load_from_string(model).graph.node[:_MOST_NODES]
    )


def mnn_nodes(dump: str, most: int | None = _MOST_NODES) -> tuple[Node, ...]:
    """`dump` is the converter's JSON, which spells infinity and NaN as C does."""
    net = json.loads(re.sub(r"(?<=[\s\[,:])(-?inf|-?nan)(?=[\s,\]}])", r'"\1"', dump))
    names = net.get("tensorName", [])
    return tuple(
        Node(
            type=op.get("type", "AbsVal"),  # The dump leaves out a field that has its default.
            inputs=tuple(names[index] for index in op.get("inputIndexes", [])),
            outputs=tuple(names[index] for index in op.get("outputIndexes", [])),
            attributes=_flat(op.get("main", {})),
        )
        for op in net.get("oplists", [])
        if op.get("type") != "Input"
    )[:most]


def _flat(table: dict[str, Any]) -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in table.items():
        flat |= _flat(value) if isinstance(value, dict) else {name: _brief(value)}
    return flat


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value))}]" if len(value) <= _LONGEST_LIST else f"<{len(value)} values>"
    if isinstance(value, dict):
        return "{...}"
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return f"{value:g}" if isinstance(value, float) else str(value)
