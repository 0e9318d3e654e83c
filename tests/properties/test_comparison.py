from fractions import Fraction
from functools import partial

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from mkb.judge import compare as comparing
from mkb.tasks.elements import ELEMENT_TYPES
from mkb.tasks.tolerance import Tolerance, typical_size

SHAPES = array_shapes(min_dims=0, max_dims=3, max_side=5)
FINITE = st.floats(width=32, allow_nan=False, allow_infinity=False)
OUTPUTS = arrays(np.float32, SHAPES) | arrays(np.int32, SHAPES)
compare = partial(comparing.compare, tolerance=Tolerance())
wrong_elements = partial(comparing.wrong_elements, tolerance=Tolerance())


def place_in(array):
    return st.tuples(*(st.integers(0, extent - 1) for extent in array.shape))


@given(want=FINITE, scale=st.floats(0, 2.0**127, width=32), error=st.floats(-3, 3))
def test_the_tolerance_is_the_documented_one_in_exact_arithmetic(want, scale, error):
    allowed = (abs(Fraction(want)) + Fraction(scale)) / 10_000
    with np.errstate(over="ignore"):
        got = np.float32(want + error * float(allowed))
    assume(np.isfinite(got) and allowed > 1e-35)
    share = abs(Fraction(float(got)) - Fraction(want)) / allowed
    assume(abs(share - 1) > 1e-5)

    assert (compare(0, np.array(got), np.array(want, np.float32), scale) is None) == (share < 1)


@given(OUTPUTS, st.data())
def test_one_element_left_unwritten_is_found_wherever_it_is_and_whatever_was_wanted(want, data):
    index, got = data.draw(place_in(want)), want.copy()
    assume(want.view(np.uint32)[index] != ELEMENT_TYPES["float32"].unwritten)
    got.view(np.uint32)[index] = ELEMENT_TYPES["float32"].unwritten

    mismatch = compare(0, got, want, typical_size([want]))

    assert (mismatch.index, mismatch.wrong, mismatch.unwritten) == (index, 1, 1)


@given(arrays(np.float32, 12), arrays(np.float32, 12), st.permutations(range(12)), st.floats(0, 1e6))
def test_each_element_is_judged_by_itself(got, want, order, scale):
    assert (wrong_elements(got, want, scale)[order] == wrong_elements(got[order], want[order], scale)).all()


@given(arrays(np.float32, 9, elements=st.floats(1, 2, width=32)), st.lists(st.floats(width=32), max_size=8))
def test_no_minority_of_values_sways_the_typical_size(ordinary, others):
    assert 1 <= typical_size([ordinary, np.array(others, np.float32)]) <= 2
