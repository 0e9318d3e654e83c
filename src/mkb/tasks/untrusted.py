"""Keeps a stranger's ONNX from the native code in this process: protobuf, the onnx package and ONNX Runtime.

A farm's service calls `distrust_onnx`. From then on, each function that is marked `@reads_onnx` runs in a confined
process, as does the reference. Nothing changes on a user's own machine, where the ONNX is the user's.
"""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial, wraps
from typing import TYPE_CHECKING, ParamSpec, TypeVar, get_type_hints

from mkb.errors import MkbError
from mkb.system.sandbox import ALL_GUARDS, Guard

if TYPE_CHECKING:
    from mkb.system.confined import Confined

P = ParamSpec("P")
T = TypeVar("T")

SECONDS = 600

_required: Guard | None = None
_trusting = ContextVar("trusting", default=False)


def distrust_onnx(required: Guard) -> None:
    global _required
    _required = required


def is_distrusted() -> bool:
    return _required is not None and not _trusting.get()


@contextmanager
def trusting(trusted: bool = True) -> Iterator[None]:
    """Lets this thread read ONNX directly for the length of a block, which is faster. It is for the catalog's tasks."""
    before = _trusting.set(trusted)
    try:
        yield
    finally:
        _trusting.reset(before)


def reads_onnx(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a function that parses a task's ONNX. It touches no file, and its result has a form in JSON."""

    @wraps(function)
    def anywhere(*arguments: P.args, **options: P.kwargs) -> T:
        if not is_distrusted():
            return function(*arguments, **options)
        prepare = partial(_prepare, f"{function.__module__}:{function.__name__}")
        with blaming_the_task(SECONDS), reader(prepare) as process:
            return process.call(partial(anywhere, *arguments, **options), get_type_hints(function)["return"], SECONDS)

    return anywhere


def reader(prepare: Callable[[], object]) -> "Confined":
    """Returns a new confined process. `prepare` imports what its calls need."""
    from mkb.system.confined import Confined

    return Confined(prepare, ALL_GUARDS if _required is None else _required)


@contextmanager
def blaming_the_task(seconds: float) -> Iterator[None]:
    """Turns the death of a confined process, or its running out of time, into an error about the task."""
    from mkb.system.confined import Crashed

    try:
        yield
    except Crashed:
        raise MkbError("bad_task", "it crashes ONNX or ONNX Runtime; check its attributes and values") from None
    except TimeoutError:
        raise MkbError("bad_task", f"running it takes more than {seconds:g} s; use smaller shapes") from None


@cache
def _prepare(name: str) -> None:
    from mkb.system.confined import answer_of
    from mkb.tasks.reference import warm_up

    answer_of(get_type_hints(pkgutil.resolve_name(name))["return"])
    warm_up()
