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
BEST = "best"  # Stands for every engine that is installed, of which the fastest counts.
CHOICES = (*ENGINES, BEST)


@cache
def engine_named(name: str) -> "Engine":
    engine: Engine = pkgutil.resolve_name(ENGINES[name])()
    return engine


def meant_by(choice: str) -> tuple[str, ...]:
    """Returns the engines that a value of --engine may stand for."""
    return tuple(ENGINES) if choice == BEST else (choice,)


def installed_for(platform: str) -> tuple[str, ...]:
    """Returns the engines that this machine has for a platform."""

    def is_ready(name: str) -> bool:
        try:
            engine_named(name).check_ready(platform)
        except MkbError:
            return False
        return True

    return tuple(filter(is_ready, ENGINES))


def host_of(name: str) -> "KernelHost":
    """Returns the part of an engine that runs kernels inside it. Raises MkbError if it has none."""
    if name != BEST and (host := engine_named(name).host):
        return host
    able = " or ".join(f"--engine {other}" for other in ENGINES if engine_named(other).host)
    title = f"--engine {BEST}" if name == BEST else engine_named(name).title
    raise MkbError(
        "bad_option",
        f"{title} is only a baseline, and runs no kernel; the mnn form, `mkb export` and `mkb optimize` need {able}",
    )
