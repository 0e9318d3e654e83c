"""The registry of engines. Each engine is named by its module, since importing an engine can be slow."""

import pkgutil
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from mkb.errors import MkbError

if TYPE_CHECKING:
    from mkb.engines.engine import Engine, FormHost, KernelHost
    from mkb.kernels.kernel import Form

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


def host_of(name: str, precision: str = "fp32") -> "KernelHost":
    """Returns the part of an engine that runs kernels in a model. Raises MkbError if it has none for the precision."""
    if name == BEST or not (host := engine_named(name).host):
        able = _choices(other for other in ENGINES if engine_named(other).host)
        problem = f"{_title(name)} is only a baseline, and runs no kernel"
        raise MkbError("bad_option", f"{problem}; `mkb export` and `mkb optimize` need {able}")
    if precision != "fp32" and not host.has_low_precision:
        raise MkbError("bad_option", f"kernels run in {_title(name)} only at fp32; leave --precision out")
    return host


def form_host_of(name: str) -> "FormHost":
    """Returns the part of an engine that judges kernels of the mnn form. Raises MkbError if it has none."""
    if name != BEST and (host := engine_named(name).form_host):
        return host
    able = _choices(other for other in ENGINES if engine_named(other).form_host)
    raise MkbError("bad_option", f"{_title(name)} cannot judge kernels of the mnn form; they need {able}")


def form_inside(name: str) -> "Form":
    """Returns the form in which a kernel is judged that is to run inside an engine."""
    return "mnn" if name != BEST and engine_named(name).form_host else "portable"


def _title(name: str) -> str:
    return f"--engine {BEST}" if name == BEST else engine_named(name).title


def _choices(names: Iterable[str]) -> str:
    return " or ".join(f"--engine {name}" for name in names)
