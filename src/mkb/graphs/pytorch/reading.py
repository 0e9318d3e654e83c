"""Reads a KernelBench-style PyTorch file. Reading runs the file, so it is never done for an untrusted file."""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from mkb.errors import MkbError
from mkb.graphs.feeds import AnyArray, read_samples
from mkb.graphs.reading import read_model
from mkb.system.files import check_room
from mkb.system.home import scratch
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.reference import Reference, agree
from mkb.tasks.task import MAX_INPUT_BYTES, OPSET, Case, Constant, Distribution, Shape, Task, Variable

_CHILD = Path(__file__).with_name("child.py")
_SECONDS = 300
_TRIALS = 3


def export_to_onnx(
    path: Path, shapes: Mapping[str, Shape], *, fused: bool
) -> tuple[onnx.ModelProto, dict[str, AnyArray]]:
    """Returns the file's model as ONNX, and the array that get_inputs() gave for each of the model's inputs."""
    if not path.is_file():
        raise MkbError("bad_task", "the file does not exist")
    if not importlib.util.find_spec("torch"):
        raise MkbError("no_torch", "reading it needs PyTorch; run `pip install torch`")
    with scratch() as folder, (folder / "log").open("w+", errors="replace") as log:
        sizes = (f"{name}={'x'.join(map(str, shape))}" for name, shape in shapes.items())
        arguments = path.absolute(), folder, OPSET, MAX_INPUT_BYTES, int(fused), *sizes
        command = [sys.executable, "-P", "-B", str(_CHILD), *map(str, arguments)]
        environment = os.environ | {"PYTHONHASHSEED": "0"}
        try:
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            raise MkbError("bad_task", f"running it takes more than {_SECONDS} s; use smaller shapes") from None
        check_room(folder)
        if (folder / "problem.txt").exists():
            raise MkbError("bad_task", (folder / "problem.txt").read_text(errors="replace"))
        if not (folder / "model.onnx").exists():
            log.seek(0)
            raise MkbError("bad_task", f"Python ended while running it: {log.read().strip()[-500:] or 'no message'}")
        model = read_model(folder / "model.onnx")
        samples = {name.removeprefix("input "): array for name, array in read_samples(folder / "inputs.npz").items()}
    return model, {value.name: samples[value.name] for value in model.graph.input if value.name in samples}


def with_both_signs(task: Task) -> Task:
    """Adds negative edge values where they have a sound answer. On torch.rand's values alone, a copy passes as Relu."""
    case = task.case
    for name in dict.fromkeys(variable.name for variable in case.variables):
        trial = case.model_copy(update={"inputs": tuple(_mirrored(tensor, name) for tensor in case.inputs)})
        if trial != case and _is_sound(trial):
            case = trial
    return task.model_copy(update={"case": case})


def _mirrored(tensor: Constant | Variable | None, name: str) -> Constant | Variable | None:
    if not isinstance(tensor, Variable) or tensor.name != name or not tensor.is_float or tensor.ordinary.low < 0:
        return tensor
    both = Distribution(low=-tensor.ordinary.high, high=tensor.ordinary.high)
    return tensor.model_copy(update={"edges": (both, *tensor.edges)})


def _is_sound(case: Case) -> bool:
    """Returns whether the answers on the first edge values are finite, and hardly move with the inputs' last bits."""
    reference = Reference(case.onnx, case.variables)
    for key in range(_TRIALS):
        inputs = inputs_for(case, Draw(key, edge=1))
        nudged = {
            name: np.nextafter(x, np.float32(np.inf)) if x.dtype == np.float32 else x for name, x in inputs.items()
        }
        for got, want in zip(reference.outputs(nudged), reference.outputs(inputs), strict=True):
            if not (np.isfinite(want).all() and agree(got, want)):
                return False
    return True
