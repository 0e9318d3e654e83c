"""The node test cases of the `onnx` package for the catalog's operators, after a trip through the importer."""

import tempfile
import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from mkb import Task
from mkb.tasks import catalog
from mkb.tasks.task import Variable
from tests.graphs.models import imported


@dataclass(frozen=True)
class ImportedCase:
    source: object
    task: Task
    inputs: dict
    expected: list


@cache
def node_cases():
    """The cases that imported, and for each of the others the reason."""
    operators = {listing.operator for listing in catalog.listings().values()}
    with warnings.catch_warnings(action="ignore"):
        everything = collect_testcases()
    by_opset = defaultdict(dict)
    for case in everything:
        if [node.op_type in operators for node in case.model.graph.node] == [True]:
            by_opset[case.model.opset_import[0].version][case.name] = case

    taken, refused = [], {}
    for opset, cases in by_opset.items():
        result, samples = _import_together(opset, cases)
        outcomes = {skipped.place.name: skipped.reason for skipped in result.skipped}
        refused |= outcomes
        for found in result.found:
            for place in found.places:
                tensors = zip(found.task.case.inputs, place.inputs, strict=False)
                inputs = {tensor.name: samples[name] for tensor, name in tensors if isinstance(tensor, Variable)}
                case = outcomes[place.name] = cases[place.name]
                taken.append(ImportedCase(case, found.task, inputs, list(map(_array, case.data_sets[0][1]))))
        assert outcomes.keys() == cases.keys()
    return taken, refused


def _import_together(opset, cases):
    """Side by side in one model, which spares a process for each."""
    graph, samples = onnx.GraphProto(), {}
    for name, case in cases.items():
        part = compose.add_prefix_graph(case.model.graph, f"{name}/")
        part.node[0].name = name
        graph.MergeFrom(part)
        samples |= {value.name: _array(data) for value, data in zip(part.input, case.data_sets[0][0], strict=True)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cases.onnx"
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), path)
        return imported(path, **samples), samples


def _array(data):
    return numpy_helper.to_array(data) if isinstance(data, onnx.TensorProto) else np.asarray(data)
