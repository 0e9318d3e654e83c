"""Reads the operators of a converted model from the converter's dump."""

import json
import re
from typing import Any

from mkb.graphs.summary import MOST_NODES, NodeSummary, shortened


def mnn_nodes(dump: str, most: int | None = MOST_NODES) -> tuple[NodeSummary, ...]:
    """Returns the operators in `dump`, the converter's JSON, which spells infinity and NaN as C does."""
    net = json.loads(re.sub(r"(?<=[\s\[,:])(-?inf|-?nan)(?=[\s,\]}])", r'"\1"', dump))
    names = net.get("tensorName", [])
    return tuple(
        NodeSummary(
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
        flat |= _flat(value) if isinstance(value, dict) else {name: shortened(value)}
    return flat
