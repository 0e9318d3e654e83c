"""Runs an exported model.py, and compares it with ONNX Runtime."""

import numpy as np
import pytest

from mkb.graphs.pytorch.model_py import model_source
from mkb.judge.compare import compare
from mkb.tasks.elements import stored
from mkb.tasks.reference import Session
from mkb.tasks.tolerance import Tolerance, typical_size


def built(source):
    """Runs the source as KernelBench does, as text with no file beside it."""
    names = {}
    exec(source, names)
    return names["Model"](*names["get_init_inputs"]()), names["get_inputs"]


def mismatches(model, arguments, wanted, tolerance=None):
    results = model(*arguments)
    gots = [result.numpy() for result in (results if isinstance(results, tuple | list) else [results])]
    assert [(got.dtype, got.shape) for got in gots] == [(want.dtype, want.shape) for want in wanted]
    pairs = enumerate(zip(map(stored, gots), map(stored, wanted), strict=True))
    found = (compare(index, got, want, typical_size([want]), tolerance or Tolerance()) for index, (got, want) in pairs)
    return list(map(str, filter(None, found)))


def disagreements(task, inputs):
    torch = pytest.importorskip("torch")
    model, _ = built(model_source(task))
    arrays = {variable.name: np.array(inputs[variable.name], variable.dtype) for variable in task.case.variables}
    return mismatches(model, map(torch.from_numpy, arrays.values()), Session(task.onnx).run(arrays))
