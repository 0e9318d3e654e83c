import numpy as np
import pytest

from mkb import load_task
from mkb.audit.case import AuditedCase
from mkb.audit.integers import in_integers
from mkb.audit.task import probe_task
from mkb.tasks import catalog
from mkb.tasks.tolerance import Tolerance


def having(outcome, task):
    return {name for name, probe in probe_task(task).items() if probe.outcome == outcome}


def small(task_id, tolerance):
    """A task at its first other shape, with another tolerance."""
    task = load_task(task_id)
    case = task.other_cases[0].model_copy(update={"tolerance": tolerance})
    return task.model_copy(update={"case": case, "other_cases": ()})


@pytest.mark.sweep
@pytest.mark.parametrize("task_id", catalog.listings(catalog.QUANTIZED))
def test_a_quantized_task_passes(task_id):
    task = load_task(task_id)
    probes = probe_task(task)
    unsuited = {"copy", "truncated"} if task.case.results[0].is_float else {"copy", "scaled", "finite"}
    assert {
        name: probe.note for name, probe in probes.items() if probe.outcome != "pass" and name not in unsuited
    } == {}
    assert probes["copy"].outcome != "fail"


@pytest.mark.parametrize(
    ("task_id", "tolerance", "failing"),
    [
        ("qmatmul_attention", Tolerance(absolute=1), {"truncated"}),
        ("qmatmul_attention", Tolerance(absolute=3), {"truncated", "last"}),
        ("int4_prefill_up", Tolerance(absolute=1e-3), {"integers"}),
        ("dynamic_attention", Tolerance(absolute=1e-3), {"integers"}),
        ("dynamic_attention", Tolerance(absolute=1.5), {"scaled", "inputs"}),
    ],
)
def test_a_tolerance_that_is_too_wide_or_too_narrow_fails(task_id, tolerance, failing):
    assert having("fail", small(task_id, tolerance)) == failing


@pytest.mark.parametrize("task_id", ["dynamic_attention", "int4_prefill_up"])
def test_rounding_a_float_input_to_eight_bits_uses_much_of_the_tolerance_and_six_bits_fail(task_id):
    audited = AuditedCase(load_task(task_id).case)
    example = audited.ordinary[0]
    roundings = np.rint, lambda steps: 4 * np.rint(steps / 4)
    (honest,), (coarse,) = (in_integers(audited.case, each).outputs(example.inputs) for each in roundings)

    assert 0.3 < np.abs(honest - example.answer[0]).max() / audited.case.tolerance.absolute < 1
    assert not audited.accepts(example, 0, coarse)
