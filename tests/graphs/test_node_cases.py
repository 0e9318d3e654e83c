import numpy as np
import pytest

from mkb.judge.compare import wrong_elements
from mkb.tasks.elements import stored
from mkb.tasks.reference import Reference
from mkb.tasks.tolerance import typical_size
from tests.graphs.exporting.in_pytorch import disagreements
from tests.graphs.node_cases import node_cases

pytestmark = pytest.mark.sweep


def test_every_case_that_imports_has_the_expected_output():
    taken, _ = node_cases()
    assert [case.source.name for case in taken if not is_expected(case)] == []
    assert len(taken) >= 450
    assert len({case.task.operator for case in taken}) >= 95


def test_every_other_case_is_refused_for_a_reason_of_its_own():
    _, refused = node_cases()
    known = (
        "is of type",
        "is empty",
        "has no equal in opset 20",
        "ONNX Runtime cannot run",
        "disagree",
        "never varies",
    )
    assert {name: reason for name, reason in refused.items() if not any(text in reason for text in known)} == {}


@pytest.mark.pytorch
def test_the_exported_pytorch_form_of_every_case_agrees_with_onnx_runtime():
    # torch has no greatest of no elements.
    cases = [case for case in node_cases()[0] if all(array.size for array in case.inputs.values())]
    found = {case.source.name: disagreements(case.task, case.inputs) for case in cases}
    assert {name: problems for name, problems in found.items() if problems} == {}


def is_expected(case):
    """An element may be within the case's tolerance or the judge's: some cases have four digits, some ask for more."""
    outputs = Reference(case.task.onnx, case.task.case.variables).outputs(case.inputs)
    for got, want in zip(outputs, map(stored, case.expected), strict=True):
        if got.shape != want.shape:
            return False
        close = np.isclose(got, want, case.source.rtol, case.source.atol) & (want.dtype.kind == "f")
        if (wrong_elements(got, want, typical_size([want]), case.task.case.tolerance) & ~close).any():
            return False
    return True
