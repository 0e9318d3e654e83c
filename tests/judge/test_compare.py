from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from mkb.judge import compare as comparing
from mkb.tasks.elements import ELEMENT_TYPES
from mkb.tasks.tolerance import Tolerance, typical_size

INF, NAN = np.inf, np.nan
compare = partial(comparing.compare, tolerance=Tolerance())
LEFT = np.array(ELEMENT_TYPES["float32"].unwritten, np.uint32).view(np.float32)[()]


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize(
    ("got", "want", "passes"),
    [
        (100.0101, 100, True),
        (100.0104, 100, False),
        (0.00019, 0, True),
        (0.00021, 0, False),
        (-0.0, 0, True),
        (NAN, NAN, True),
        (NAN, 1, False),
        (1, NAN, False),
        (LEFT, NAN, False),
        (INF, INF, True),
        (-INF, INF, False),
        (3e38, INF, False),
        (INF, 3e38, False),
    ],
)
def test_a_float_passes_within_a_ten_thousandth_of_itself_plus_the_typical_size(got, want, passes):
    assert (compare(0, floats(got), floats(want), scale=2) is None) == passes


def test_integers_must_be_exact():
    mismatch = compare(1, np.array([[7, 2**30 + 1]], np.int32), np.array([[7, 2**30]], np.int32), scale=1e9)

    assert (
        str(mismatch)
        == "output 1 is wrong in 1 of 2 elements; the worst is at [0, 1]: got 1073741825, wanted 1073741824"
    )


def test_the_typical_size_ignores_zeros_and_is_not_swayed_by_a_huge_value():
    assert typical_size([floats(0, 0, 0, 0, -1, INF), floats(2, 1e30, NAN)]) == 2
    assert typical_size([floats(0)]) == 0


def test_the_typical_size_of_the_largest_floats_is_finite():
    assert typical_size([floats(-3.4e38, -3.4e38)]) == pytest.approx(3.4e38)


def test_a_scalar_output_can_be_wrong():
    assert compare(0, np.array(1, np.float32), np.array(2, np.float32), scale=2).index == ()


@given(arrays(np.float32, (2, 3, 4)), arrays(np.float32, (2, 3, 4)))
def test_any_two_arrays_can_be_compared_and_the_result_stored(got, want):
    scale = typical_size([want])
    assert compare(0, want, want, scale) is None
    if mismatch := compare(0, got, want, scale):
        assert str(type(mismatch).model_validate_json(mismatch.model_dump_json())) == str(mismatch)


WANT = np.random.default_rng(0).uniform(1, 2, (4, 20, 20)).astype(np.float32)


def spoiled(where, value=9):
    got = WANT.copy()
    got[where] = value + got[where] ** 2
    return got


def bordered():
    got = spoiled(...)
    got[:, 1:-1, 1:-1] = WANT[:, 1:-1, 1:-1]
    return got


@pytest.mark.parametrize(
    ("got", "says"),
    [
        (spoiled(np.s_[3, 19, 17:]), "only the tail is wrong: the last 3 of 1,600"),
        (spoiled(np.s_[:, :, 16:]), "on axis 2 (of 20), only indices 16 to 19 are wrong (the tail of that axis)"),
        (spoiled(np.s_[1]), "on axis 0 (of 4), only index 1 is wrong"),
        (WANT.swapaxes(1, 2).copy(), "axes 1 and 2 transposed"),
        (WANT.swapaxes(0, 2).reshape(WANT.shape), "axes 0 and 2 transposed"),
        (spoiled(np.s_[2], NAN), "all NaN"),
        (bordered(), "only a border of 1"),
        (WANT * 2, "the right ones times 2"),
        (WANT - 0.5, "too large by -0.5"),
        (WANT.astype(np.float16).astype(np.float32), "the errors are small"),
    ],
)
def test_a_mismatch_says_what_the_wrong_elements_have_in_common(got, says):
    assert says in compare(0, got, WANT, scale=1.5).pattern


def test_scattered_errors_are_given_no_pattern():
    assert compare(0, spoiled(([0, 2, 3], [5, 1, 9], [7, 7, 2])), WANT, scale=1.5).pattern is None
