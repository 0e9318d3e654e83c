"""What the exports for all engines say alike."""

import re
from collections.abc import Sequence

from mkb.engines.engine import Region

PROCESSORS = {"x86_64": "x86_64|AMD64", "arm64": "aarch64|arm64"}  # As CMake names them.


def kernel_name(task_id: str) -> str:
    """Returns a task's id in a form that can name a library and a namespace."""
    return re.sub(r"\W", "_", task_id, flags=re.ASCII)[:64]


def shapes_taken(regions: Sequence[Region]) -> str:
    """Describes the shapes that the kernel of these regions takes."""
    if all(region.resizable for region in regions):
        return "Any shapes that it does not turn down"
    each = (", ".join(str(list(tensor.shape)) for tensor in region.reads.values()) for region in regions)
    return "Only " + " and ".join(dict.fromkeys(each))
