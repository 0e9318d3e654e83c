import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkb.errors import Fault
from mkb.targets.observation import decode_observation
from mkb.targets.wire import VERSION, integers


@given(st.lists(st.integers(-1, 3) | st.integers(-(2**63), 2**63 - 1), max_size=40))
def test_a_damaged_observation_is_a_fault_of_ours_and_nothing_worse(words):
    with contextlib.suppress(Fault):
        assert decode_observation(integers(VERSION, 20, 1, *words)).cases


def test_another_version_of_the_protocol_is_refused():
    with pytest.raises(Fault, match="another version"):
        decode_observation(integers(VERSION + 1, 0))
