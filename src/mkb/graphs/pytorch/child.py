"""Exports a KernelBench-style file to ONNX, in a process of its own.

python child.py FILE FOLDER OPSET MAX_BYTES FUSED

Leaves model.onnx and inputs.npz in FOLDER, or else problem.txt.
"""

import random
import runpy
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mkb.errors import MkbError
from mkb.graphs.pytorch.limit import check_forward

# ONNX has these operators, but PyTorch's exporter does not map to them.
UNARY = ("acosh", "asinh", "atanh", "cosh", "sinh")
BITWISE = ("and", "or", "xor")


class ExportProblem(Exception):
    pass


class TensorsOnly(torch.nn.Module):  # type: ignore[misc]
    """A model with its non-tensor arguments fixed, since the exporter would turn them into inputs or refuse them."""

    def __init__(self, model: Any, arguments: list[Any]) -> None:
        super().__init__()
        self.model, self.arguments = model, arguments

    def forward(self, *tensors: Any) -> Any:
        rest = iter(tensors)
        return self.model(*(next(rest) if torch.is_tensor(argument) else argument for argument in self.arguments))


def export(file: Path, folder: Path, opset: int, max_bytes: int, fused: int) -> None:
    sys.argv = [str(file)]
    sys.path.insert(0, str(file.resolve().parent))
    seed()
    names = runpy.run_path(str(file), run_name="mkb_task")
    if missing := [name for name in ("Model", "get_inputs") if name not in names]:
        raise ExportProblem(
            f"it does not define {missing[0]}; a PyTorch task has Model, get_inputs() and get_init_inputs()"
        )
    get_inputs = names["get_inputs"]
    planned = []
    with suppress(Exception), torch.device("meta"):  # Gets the sizes without allocating, if the file's code allows.
        planned = list(get_inputs())
    check_size(planned, max_bytes)

    seed()
    model = names["Model"](*names.get("get_init_inputs", list)()).eval()
    arguments = get_inputs()
    if not isinstance(arguments, list | tuple) or not any(map(torch.is_tensor, arguments)):
        raise ExportProblem("get_inputs() must return a list with at least one tensor, like [torch.randn(1, 64)]")
    check_size(arguments, max_bytes)
    tensors = {
        name: argument.detach().clone()  # The exporter would merge a tensor that is passed twice.
        for name, argument in zip(parameter_names(model, len(arguments)), arguments, strict=True)
        if torch.is_tensor(argument)
    }
    # The inputs are saved before the model runs, since the model may change them in place.
    np.savez(folder / "inputs.npz", **{f"input {name}": tensor.numpy() for name, tensor in tensors.items()})
    wrapped = TensorsOnly(model, list(arguments)).eval()
    teach_exporter(opset)
    check_forward(lambda: wrapped(*tensors.values()), fused=bool(fused))
    with torch.no_grad():
        # The newer exporter needs further packages, and breaks operators such as LSTM into their parts.
        torch.onnx.export(
            wrapped,
            tuple(tensors.values()),
            str(folder / "model.onnx"),
            input_names=list(tensors),
            output_names=[] if "output" in tensors else ["output"],
            opset_version=opset,
            dynamo=False,
        )


def teach_exporter(opset: int) -> None:
    def unary(name: str) -> Callable[..., Any]:
        return lambda graph, x: graph.op(name, x)

    def bitwise(name: str) -> Callable[..., Any]:
        return lambda graph, a, b: graph.op(name if a.type().scalarType() == "Bool" else f"Bitwise{name}", a, b)

    for name in UNARY:
        torch.onnx.register_custom_op_symbolic(f"aten::{name}", unary(name.title()), opset)
    for name in BITWISE:
        for spelling in (f"bitwise_{name}", f"__{name}_"):
            torch.onnx.register_custom_op_symbolic(f"aten::{spelling}", bitwise(name.title()), opset)


def seed() -> None:
    """Seeds every random generator, since the weights and the samples are part of the task's hash."""
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    make_generator = np.random.default_rng
    np.random.default_rng = lambda seed=None: make_generator(0 if seed is None else seed)


def check_size(arguments: Iterable[Any], max_bytes: int) -> None:
    size = sum(4 * argument.numel() for argument in arguments if torch.is_tensor(argument))
    if size > max_bytes:
        raise ExportProblem(
            f"the inputs take {size >> 20:,} MiB, and the limit is {max_bytes >> 20}; use smaller shapes"
        )


def parameter_names(model: Any, count: int) -> list[str]:
    code = getattr(model.forward, "__code__", None)
    named = code.co_varnames[1 : code.co_argcount] if code else ()
    return [*named, *(f"input_{index}" for index in range(len(named), count))][:count]


def explain(error: BaseException, file: Path) -> str:
    if isinstance(error, ExportProblem | MkbError):
        return str(error)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
    what = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:500]}"
    if lines:
        return f"line {lines[-1]}: {what}"
    return what if isinstance(error, SyntaxError) else f"PyTorch cannot run it or export it to ONNX ({what})"


if __name__ == "__main__":
    source, out = map(Path, sys.argv[1:3])
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)  # Folded weights must not depend on the number of cores.
    try:
        export(source, out, *map(int, sys.argv[3:]))
    except BaseException as failure:  # The file may call sys.exit().
        (out / "problem.txt").write_text(explain(failure, source), errors="replace")
