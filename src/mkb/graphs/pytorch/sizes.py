"""Runs a PyTorch file at other sizes than it states, so that the tensors of one for a GPU are never allocated."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from mkb.errors import MkbError
from mkb.tasks.task import Shape

# The functions that make a tensor of a given size.
_FACTORIES = (torch.empty, torch.full, torch.normal, torch.ones, torch.rand, torch.randint, torch.randn, torch.zeros)


class Variables(dict[str, Any]):
    """A file's top-level names. A size that the user gave replaces each value that the file assigns to its name."""

    def __init__(self, module: ModuleType, given: Mapping[str, Shape]) -> None:
        super().__init__(vars(module))
        self._module, self._given = module, given
        self.sizes: dict[str, int | Sequence[int]] = {}  # The variables that hold whole numbers.

    def __setitem__(self, name: str, value: Any) -> None:
        if type(value) is int:
            if len(self._given.get(name, ())) > 1:
                raise MkbError("bad_option", f"'{name}' is one dimension; give it one size")
            value = self.sizes[name] = self._given.get(name, (value,))[0]
        elif type(value) in (tuple, list) and value and all(type(each) is int for each in value):
            value = self.sizes[name] = type(value)(self._given.get(name, value))
        setattr(self._module, name, value)

    def __getitem__(self, name: str) -> Any:
        return vars(self._module)[name]

    def __delitem__(self, name: str) -> None:
        delattr(self._module, name)


def run_file(file: Path, given: Mapping[str, Shape]) -> tuple[ModuleType, Mapping[str, int | Sequence[int]]]:
    """Returns the file as a module, and the sizes in its top-level variables."""
    module = sys.modules["mkb_task"] = ModuleType("mkb_task")
    module.__file__ = str(file)
    variables = Variables(module, given)
    exec(compile(file.read_bytes(), file, "exec"), vars(module), variables)
    return module, variables.sizes


class Allocations(TorchFunctionMode):  # type: ignore[misc]
    """A mode that keeps tensors off the GPU, and raises MkbError in place of making more than `most_bytes` of them.

    The tensors that are made are numbered from 0, and `resized` gives some of them another shape.
    """

    def __init__(self, most_bytes: float, cure: str = "", resized: Mapping[int, Shape] | None = None) -> None:
        super().__init__()
        self._most_bytes, self._cure, self._resized = most_bytes, cure, resized or {}
        self._made: list[Shape] = []
        self._origins: dict[int, tuple[Any, set[int]]] = {}  # By a tensor's id. Holding a tensor keeps its id its own.

    def origins(self, tensor: Any) -> list[int]:
        """Returns the numbers of the tensors of the same shape that this one was computed from, on the meta device."""
        return [number for number in self._numbers([tensor]) if self._made[number] == tuple(tensor.shape)]

    def __torch_function__(
        self, function: Callable[..., Any], _: object, arguments: Sequence[Any] = (), options: Any = None
    ) -> Any:
        options = {name: value for name, value in (options or {}).items() if not _is_gpu(value)}
        if function is torch.Tensor.cuda:
            return arguments[0]
        if function is torch.Tensor.to:
            arguments = [arguments[0].device if _is_gpu(each) else each for each in arguments]
        numbers = self._numbers([*arguments, *options.values()])
        if function in _FACTORIES and (shape := _size_in(arguments, options)) is not None:
            numbers = {len(self._made)}
            if len(self._made) in self._resized:
                shape = self._resized[len(self._made)]
                arguments, options = _with_size(arguments, options, shape)
            self._made.append(shape)
            if (size := 4 * sum(map(math.prod, self._made))) > self._most_bytes:
                limit = f"the limit is {int(self._most_bytes) >> 20:,}"
                raise MkbError("bad_task", f"its tensors take {size >> 20:,} MiB or more, and {limit}; {self._cure}")
        result = function(*arguments, **options)
        self._origins |= {id(tensor): (tensor, numbers) for tensor in _tensors([result]) if tensor.is_meta}
        return result

    def _numbers(self, values: Sequence[Any]) -> set[int]:
        return {
            number for each in _tensors(values) if id(each) in self._origins for number in self._origins[id(each)][1]
        }


def _tensors(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        yield from _tensors(value) if isinstance(value, list | tuple) else [value] * torch.is_tensor(value)


def _is_gpu(value: object) -> bool:
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


def _size_in(arguments: Sequence[Any], options: Mapping[str, Any]) -> Shape | None:
    """Returns the size in a factory's call, which is a keyword, a sequence among the arguments, or all of them."""
    size = options.get("size", next((each for each in arguments if isinstance(each, list | tuple)), arguments))
    return tuple(size) if all(hasattr(each, "__index__") and not torch.is_tensor(each) for each in size) else None


def _with_size(
    arguments: Sequence[Any], options: Mapping[str, Any], shape: Shape
) -> tuple[Sequence[Any], Mapping[str, Any]]:
    if "size" in options:
        return arguments, {**options, "size": shape}
    if any(isinstance(each, list | tuple) for each in arguments):
        return [shape if isinstance(each, list | tuple) else each for each in arguments], options
    return [shape], options
