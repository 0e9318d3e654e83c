import numpy as np
import pytest

from mkb import MkbError
from mkb.tasks.elements import left_unwritten, stored
from mkb.tasks.task import Task
from mkb.tasks.tolerance import Tolerance
from tests.support import relu_kernel, relu_task


@pytest.mark.parametrize("dtype", ["float64", "int16"])
def test_a_type_outside_the_table_is_refused_and_never_cut_to_an_integer(dtype):
    with pytest.raises(MkbError, match=f"not {dtype}"):
        stored(np.array([1.5], dtype))


def test_a_kernel_sees_wide_integers_saturated_and_booleans_as_integers():
    assert stored(np.array([2**40, -(2**40), 7])).tolist() == [2**31 - 1, -(2**31), 7]
    assert stored(np.array([True, False])).dtype == np.int32


def test_the_tolerance_travels_with_the_task(evaluator):
    strict = relu_task().model_copy(update={"other_cases": ()})
    loose = strict.model_copy(update={"case": strict.case.model_copy(update={"tolerance": Tolerance(relative=1e-2)})})
    rough = relu_kernel("for (int64_t i = 0; i < n; ++i) y[i] = x[i] > 0 ? x[i] * 1.001f : 0;")

    assert Task.model_validate_json(loose.model_dump_json()).hash == loose.hash != strict.hash
    assert [evaluator.evaluate(task, rough).status for task in (strict, loose)] == ["wrong_result", "correct"]


def test_a_byte_that_happens_to_equal_the_mark_is_not_called_unwritten():
    assert not left_unwritten(np.uint8([0xA5, 3])).any()
    assert left_unwritten(np.uint8([0xA5, 0xA5])).all()
