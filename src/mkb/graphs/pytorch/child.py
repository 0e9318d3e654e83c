"""Exports a KernelBench-style file to ONNX, in a process of its own.

python child.py FILE FOLDER OPSET MAX_BYTES FUSED [NAME=SHAPE...]

Leaves model.onnx and inputs.npz in FOLDER, or else problem.txt.
"""

import importlib.util
import math
import random
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

from mkb.errors import MkbError, did_you_mean
from mkb.graphs.feeds import parse_shapes
from mkb.graphs.pytorch.limit import check_forward
from mkb.graphs.pytorch.sizes import Allocations, run_file
from mkb.graphs.reading import MAX_MODEL_BYTES
from mkb.tasks.task import Shape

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


def export(file: Path, folder: Path, opset: int, max_bytes: int, fused: int, shapes: Mapping[str, Shape]) -> None:
    sys.argv = [str(file)]
    sys.path.insert(0, str(file.resolve().parent))
    seed()
    with Allocations(MAX_MODEL_BYTES, "set the variables that hold its sizes with --shape NAME=SIZE"):
        module, sizes = run_file(file, shapes)
    if missing := [name for name in ("Model", "get_inputs") if not hasattr(module, name)]:
        raise ExportProblem(
            f"it does not define {missing[0]}; a PyTorch task has Model, get_inputs() and get_init_inputs()"
        )
    of_inputs = {name: shape for name, shape in shapes.items() if name not in sizes}
    resized, planned = plan_inputs(module, of_inputs, list(sizes))
    cure = shrinking(planned, sizes)
    check_size(planned.values(), max_bytes, cure)

    seed()
    with Allocations(MAX_MODEL_BYTES, cure):
        model = module.Model(*getattr(module, "get_init_inputs", list)()).eval()
    with Allocations(MAX_MODEL_BYTES, cure, resized):
        tensors, arguments = inputs_of(module, model)
    check_size(tensors.values(), max_bytes, cure)
    # The exporter would merge a tensor that is passed twice.
    tensors = {name: tensor.detach().clone() for name, tensor in tensors.items()}
    # The inputs are saved before the model runs, since the model may change them in place.
    np.savez(folder / "inputs.npz", **{f"input {name}": tensor.numpy() for name, tensor in tensors.items()})
    wrapped = TensorsOnly(model, arguments).eval()
    check_forward(lambda: wrapped(*tensors.values()), fused=bool(fused))
    with torch.no_grad():
        write_onnx(wrapped, tensors, folder / "model.onnx", opset)


def inputs_of(module: ModuleType, model: Any) -> tuple[dict[str, Any], list[Any]]:
    """Returns the tensors of get_inputs(), by the names of forward()'s parameters, and all its arguments."""
    arguments = module.get_inputs()
    if not isinstance(arguments, list | tuple) or not any(map(torch.is_tensor, arguments)):
        raise ExportProblem("get_inputs() must return a list with at least one tensor, like [torch.randn(1, 64)]")
    named = zip(parameter_names(model, len(arguments)), arguments, strict=True)
    return {name: argument for name, argument in named if torch.is_tensor(argument)}, list(arguments)


def plan_inputs(
    module: ModuleType, shapes: Mapping[str, Shape], variables: Sequence[str]
) -> tuple[dict[int, Shape], dict[str, Any]]:
    """Returns how Allocations must resize tensors for the inputs to have `shapes`, and those inputs without data."""

    def dry_run(resized: Mapping[int, Shape]) -> tuple[dict[str, Any], Allocations]:
        allocations = Allocations(math.inf, resized=resized)
        with suppress(Exception), torch.device("meta"), allocations:  # It fails if the file's code looks at values.
            return inputs_of(module, module.Model)[0], allocations
        return {}, allocations

    stated, allocations = dry_run({})
    if not shapes:
        return {}, stated
    known = [*stated, *variables]
    if stated and (unknown := next((name for name in shapes if name not in stated), None)):
        hint = did_you_mean(unknown, known) or f"; it has {', '.join(known)}"
        raise ExportProblem(f"--shape names '{unknown}', which is neither an input nor a variable of the file{hint}")
    resized = {number: shapes[name] for name in shapes.keys() & stated for number in allocations.origins(stated[name])}
    planned, _ = dry_run(resized)
    for name, shape in shapes.items():
        if name not in planned or tuple(planned[name].shape) != shape:
            cure = f"set its variables instead: {', '.join(variables)}" if variables else "edit get_inputs()"
            raise ExportProblem(f"get_inputs() does not make '{name}' in a way that --shape can change; {cure}")
    return resized, planned


def shrinking(inputs: Mapping[str, Any], sizes: Mapping[str, int | Sequence[int]]) -> str:
    """Returns advice on making the tensors smaller, with the sizes that they have now."""
    now = {**sizes, **{name: tuple(tensor.shape) for name, tensor in inputs.items()}}
    listed = ", ".join(f"{name}={'x'.join(map(str, np.ravel(size)))}" for name, size in now.items())
    return "use smaller shapes" + f", as `mkb tasks import --shape` can for {listed}" * bool(listed)


def write_onnx(model: Any, tensors: Mapping[str, Any], path: Path, opset: int) -> None:
    """Exports with the TorchScript exporter, which keeps operators such as LSTM whole, or else with the current one."""
    arguments = tuple(tensors.values())
    names = {"input_names": list(tensors), "output_names": [] if "output" in tensors else ["output"]}
    export_with = partial(torch.onnx.export, model, arguments, str(path), opset_version=opset, **names)
    teach_exporter(opset)
    try:
        export_with(dynamo=False)
    except Exception as old_failure:
        model(*arguments)  # If the model itself fails, that is the failure to report.
        if not importlib.util.find_spec("onnxscript"):
            cure = "its current exporter may, after `pip install onnxscript`"
            raise ExportProblem(f"PyTorch cannot export it to ONNX ({summary(old_failure)}); {cure}") from None
        try:
            export_with(dynamo=True, external_data=False, verbose=False)
        except Exception:
            raise old_failure from None  # It names the operator, where the current exporter's names only a step.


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


def check_size(arguments: Iterable[Any], max_bytes: int, cure: str) -> None:
    size = sum(4 * argument.numel() for argument in arguments)
    if size > max_bytes:
        raise ExportProblem(f"the inputs take {size >> 20:,} MiB, and the limit is {max_bytes >> 20}; {cure}")


def parameter_names(model: Any, count: int) -> list[str]:
    code = getattr(getattr(model, "forward", None), "__code__", None)
    named = code.co_varnames[1 : code.co_argcount] if code else ()
    return [*named, *(f"input_{index}" for index in range(len(named), count))][:count]


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:500]}"


def explain(error: BaseException, file: Path) -> str:
    if isinstance(error, ExportProblem | MkbError):
        return str(error)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
    what = summary(error)
    if lines:
        return f"line {lines[-1]}: {what}"
    return what if isinstance(error, SyntaxError) else f"PyTorch cannot run it or export it to ONNX ({what})"


if __name__ == "__main__":
    source, out = map(Path, sys.argv[1:3])
    opset, max_bytes, fused = map(int, sys.argv[3:6])
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)  # Folded weights must not depend on the number of cores.
    try:
        export(source, out, opset, max_bytes, fused, parse_shapes(sys.argv[6:]))
    except BaseException as failure:  # The file may call sys.exit().
        (out / "problem.txt").write_text(explain(failure, source), errors="replace")
