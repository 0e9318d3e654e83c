"""The registry of engines. Each engine is named by its module, since importing an engine can be slow."""

import pkgutil
from functools import cache
from typing import TYPE_CHECKING

from mkb.errors import MkbError

if TYPE_CHECKING:
    from mkb.engines.engine import Engine, KernelHost

ENGINES = {
    "mnn": "mkb.engines.mnn.engine:Mnn",
    "onnxruntime": "mkb.engines.onnxruntime.engine:OnnxRuntime",
    "ncnn": "mkb.engines.ncnn.engine:Ncnn",
}


@cache
def engine_named(name: str) -> "Engine":
    engine: Engine = pkgutil.resolve_name(ENGINES[name])()
    return engine


def host_of(name: str) -> "KernelHost":
    """Returns the part of an engine that runs kernels inside it. Raises MkbError if it has none."""
    if host := engine_named(name).host:
        return host
    able = " or ".join(f"--engine {other}" for other in ENGINES if engine_named(other).host)
    raise MkbError(
        "bad_option",
        f"{engine_named(name).title} is only a baseline, and runs no kernel; "
        f"the mnn form, `mkb export` and `mkb optimize` need {able}",
    )
